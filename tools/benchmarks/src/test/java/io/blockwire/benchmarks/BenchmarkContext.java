package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.wire.auth.DhchapHash;
import io.blockwire.wire.auth.TlsKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What all benchmarks share: the output folder, the SPDK build, the length and order of the runs, and the CPUs for the
 * target and the load tool. Only the main thread uses the report.
 *
 * @param checkout the source tree whose daemon is started
 */
record BenchmarkContext(
        Path checkout, Path folder, @Nullable Spdk spdk, int pairs, int seconds, BenchmarkReport report) {
    static final Path ROOT = Path.of(System.getProperty("blockwire.root", "../.."));
    static final String LAUNCHER = ROOT.resolve("blockwire").toString();

    static final String JAVA = System.getProperty("java.home") + "/bin/java";

    private static final List<Integer> CPUS = Numa.allowedCpus();

    /** The CPU for every thread of a target, including its JIT compilers and its io_uring workers in the kernel. */
    static final int TARGET_CPU = CPUS.getLast();

    static final int LOAD_CPU = CPUS.getFirst();

    static final int ANY_CPU = -1;

    /**
     * Runs all contenders in turn, {@code rounds} times, and returns a list of results for each contender. A different
     * contender goes first in each round.
     */
    static <T> List<List<T>> interleave(int rounds, List<Supplier<T>> contenders) {
        List<List<T>> results = Stream.<List<T>>generate(ArrayList::new)
                .limit(contenders.size())
                .toList();
        for (int round = 0; round < rounds; round++) {
            for (int position = 0; position < contenders.size(); position++) {
                int next = (round + position) % contenders.size();
                results.get(next).add(contenders.get(next).get());
            }
        }
        return results;
    }

    /**
     * Runs Blockwire once and the peer (the rival, such as SPDK) twice, and repeats that {@code pairs} times. The
     * peer's second run is the control, which shows the noise.
     */
    <T> PairedRuns<T> paired(Supplier<T> ours, Supplier<T> peer) {
        List<List<T>> runs = interleave(pairs, List.of(ours, peer, peer));
        return new PairedRuns<>(runs.get(0), runs.get(1), runs.get(2));
    }

    /** Starts a child process on the given CPU, or on {@link #ANY_CPU}, with its output in NAME.log. */
    ChildProcess start(String name, int cpu, List<String> command) {
        return new ChildProcess(
                new ProcessBuilder(Stream.concat(
                                cpu == ANY_CPU ? Stream.empty() : Stream.of("taskset", "-c", Integer.toString(cpu)),
                                command.stream())
                        .toList()),
                folder.resolve(name + ".log"));
    }

    /** Returns SPDK's load tool if SPDK is available, and {@code blockwire bench} otherwise. */
    LoadGenerator generator() {
        return spdk == null ? new BlockwireBench(this) : new SpdkPerf(this, spdk, 0);
    }

    BenchmarkContext inSubfolder(String name) throws IOException {
        return new BenchmarkContext(
                checkout, Files.createDirectories(folder.resolve(name)), spdk, pairs, seconds, report);
    }

    BenchmarkContext withCheckout(Path other) {
        return new BenchmarkContext(other, folder, spdk, pairs, seconds, report);
    }

    /** Returns the command that runs a main class with this JVM's options and class path, which are the daemon's. */
    static List<String> javaCommand(String... classAndArguments) {
        List<String> command = new ArrayList<>(List.of(JAVA, "-cp", System.getProperty("java.class.path")));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of(classAndArguments));
        return command;
    }

    /** Returns the file with the TLS key that all targets and loads share. SPDK takes no newline after the key. */
    Path tlsKeyFile() {
        Path file = folder.resolve("racer.psk");
        try {
            if (Files.notExists(file)) {
                Files.createFile(
                        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
                Files.writeString(file, TlsKey.generate(DhchapHash.SHA256).reveal());
            }
            return file;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
