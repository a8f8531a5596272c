package io.blockwire.benchmarks;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.Resource;
import io.blockwire.target.config.Export;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A target process that listens on loopback: Blockwire or a rival. All targets share one CPU. So that they do not
 * disturb each other, each is frozen with SIGSTOP except while it is measured. Immutable.
 */
record TargetProcess(String name, ChildProcess process, String scheme, int port) implements Resource {
    static final String HOST = "127.0.0.1";
    static final String NVME_TCP = "nvme+tcp";

    TargetProcess(String name, ChildProcess process, int port) {
        this(name, process, NVME_TCP, port);
    }

    /**
     * Starts Blockwire on NVMe/TCP with its default settings, and returns as soon as it is ready. The process is left
     * running, not frozen with SIGSTOP.
     */
    static TargetProcess startBlockwire(BenchmarkContext context, List<String> jvmOptions, String... arguments) {
        return startBlockwire(context, NVME_TCP, jvmOptions, arguments);
    }

    static TargetProcess startBlockwire(
            BenchmarkContext context, String scheme, List<String> jvmOptions, String... arguments) {
        int port = freePort();
        return start(
                context,
                BenchmarkContext.TARGET_CPU,
                scheme,
                port,
                jvmOptions,
                Stream.concat(Stream.of("--listen=" + scheme + "://" + HOST + ":" + port), Stream.of(arguments))
                        .toList());
    }

    /**
     * Starts Blockwire on NVMe/TCP from a configuration file. {@code tables} is the file's TOML text, without the
     * listener, which this method adds.
     */
    static TargetProcess startWithConfig(BenchmarkContext context, int cpu, String tables) throws IOException {
        return startWithConfig(context, cpu, NVME_TCP, tables);
    }

    static TargetProcess startWithConfig(BenchmarkContext context, int cpu, String scheme, String tables)
            throws IOException {
        int port = freePort();
        clearState(context);
        Path file = Files.writeString(
                context.folder().resolve("blockwire.toml"),
                "listen = ['" + scheme + "://" + HOST + ":" + port + "']\n" + tables);
        return start(context, cpu, scheme, port, List.of(), List.of("--config=" + file));
    }

    private static TargetProcess start(
            BenchmarkContext context,
            int cpu,
            String scheme,
            int port,
            List<String> jvmOptions,
            List<String> arguments) {
        String options = String.join(" ", jvmOptions) + " " + System.getenv().getOrDefault("BLOCKWIRE_JAVA_OPTS", "");
        List<String> command = new ArrayList<>(List.of(
                "env",
                "BLOCKWIRE_JAVA_OPTS=" + options,
                context.checkout().resolve("blockwire").toString(),
                "serve",
                "--state-dir=" + stateFolder(context)));
        command.addAll(arguments);
        ChildProcess process = context.start("blockwire", cpu, command);
        process.await(() -> process.output().lines().anyMatch("ready"::equals));
        return new TargetProcess("Blockwire", process, scheme, port);
    }

    /** Starts Blockwire with an empty state folder. */
    static TargetProcess startBlockwire(BenchmarkContext context, String... arguments) {
        clearState(context);
        return startBlockwire(context, List.of(), arguments);
    }

    static void clearState(BenchmarkContext context) {
        try (Stream<Path> files = Files.walk(Files.createDirectories(stateFolder(context)))) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path stateFolder(BenchmarkContext context) {
        return context.folder().resolve("state");
    }

    /** Returns the output of {@code blockwire status --json} for the running Blockwire daemon. */
    static JsonNode status(BenchmarkContext context) {
        return BlockwireBench.parse(context.start(
                        "status",
                        BenchmarkContext.LOAD_CPU,
                        List.of(BenchmarkContext.LAUNCHER, "status", "--json", "--state-dir=" + stateFolder(context)))
                .finish(Duration.ZERO));
    }

    static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static boolean isListening(int port) {
        try (Socket _ = new Socket(InetAddress.getByName(HOST), port)) {
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    String uri() {
        return uri(1);
    }

    String uri(int nsid) {
        return scheme + "://" + HOST + ":" + port + "/" + Export.DEFAULT_NQN + "/" + nsid;
    }

    TargetProcess named(String newName) {
        return new TargetProcess(newName, process, scheme, port);
    }

    TargetProcess freeze() {
        process.signal("STOP");
        return this;
    }

    /** Resumes the target, takes a measurement, and freezes the target again with SIGSTOP. */
    <T> T whileRunning(Function<TargetProcess, T> measurement) {
        process.signal("CONT");
        T result = measurement.apply(this);
        freeze();
        return result;
    }

    @Override
    public void close() {
        try (process) {
            process.signal("CONT");
        }
    }
}
