package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Numa;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What all races share: the two CPUs, the peer, and the order of the runs. */
record Track(Path folder, @Nullable Spdk spdk, int pairs, int seconds, Report report) {
    static final Path ROOT = Path.of(System.getProperty("blockwire.root", "../.."));
    static final String LAUNCHER = ROOT.resolve("blockwire").toString();

    private static final List<Integer> CPUS = Numa.allowedCpus();

    /** Every thread of a target runs there: its compilers and the kernel's workers too. */
    static final int TARGET_CPU = CPUS.getLast();

    static final int LOAD_CPU = CPUS.getFirst();

    static final int ANY_CPU = -1;

    /** Runs each entrant {@code rounds} times. They take turns, and each round begins with another. */
    static <T> List<List<T>> interleave(int rounds, List<Supplier<T>> entrants) {
        List<List<T>> results =
                Stream.<List<T>>generate(ArrayList::new).limit(entrants.size()).toList();
        for (int round = 0; round < rounds; round++) {
            for (int turn = 0; turn < entrants.size(); turn++) {
                int next = (round + turn) % entrants.size();
                results.get(next).add(entrants.get(next).get());
            }
        }
        return results;
    }

    /** Ours against the peer, and the peer against itself. */
    <T> Heat<T> heat(Supplier<T> ours, Supplier<T> peer) {
        List<List<T>> runs = interleave(pairs, List.of(ours, peer, peer));
        return new Heat<>(runs.get(0), runs.get(1), runs.get(2));
    }

    /** Starts a command on one CPU or on any, with its output in NAME.log. */
    Child start(String name, int cpu, List<String> command) {
        return new Child(
                new ProcessBuilder(Stream.concat(
                                cpu == ANY_CPU ? Stream.empty() : Stream.of("taskset", "-c", Integer.toString(cpu)),
                                command.stream())
                        .toList()),
                folder.resolve(name + ".log"));
    }

    /** SPDK's load tool if it is there, else ours. */
    Generator generator() {
        return spdk == null ? new OurBench(this) : new SpdkPerf(this, spdk, 0);
    }
}
