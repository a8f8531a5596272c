package io.blockwire.benchmarks;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * The benchmarks {@code ram}, {@code file}, {@code initiator} and {@code connections}, which run over NVMe/TCP on
 * loopback. Stateless.
 */
final class TcpBenchmarks {
    static final int VOLUME_MIB = 512;
    static final String RAM = "ram:" + VOLUME_MIB + "M";

    private static final int MANY = 256;
    private static final int TRIAL_ROUNDS = 3;

    /**
     * How long each load runs before it is measured. The JIT compilers share the target's one CPU, and need this long
     * to finish compiling.
     */
    static final int WARM_UP_SECONDS = 6;

    private TcpBenchmarks() {}

    static void ram(BenchmarkContext context) {
        try (Closer servers = new Closer()) {
            TargetProcess ours =
                    servers.add(TargetProcess.startBlockwire(context, RAM)).freeze();
            List<TargetProcess> peers = peers(context, servers, Spdk.FOR_RAM, List.of(Spdk.Bdev.ram(VOLUME_MIB)));
            compare(
                    context,
                    ours,
                    peers,
                    List.of(
                            LoadSpec.READS,
                            LoadSpec.WRITES,
                            LoadSpec.SINGLE_READS,
                            LoadSpec.LARGE_READS,
                            LoadSpec.LARGE_WRITES));
        }
    }

    static void file(BenchmarkContext context) throws IOException {
        Path file = filledFile(context);
        try (Closer servers = new Closer()) {
            TargetProcess ours = servers.add(TargetProcess.startBlockwire(context, file.toString()))
                    .freeze();
            context.report()
                    .note(
                            "%s",
                            ours.process()
                                    .output()
                                    .lines()
                                    .filter(line -> line.startsWith("namespace"))
                                    .findFirst()
                                    .orElseThrow());
            List<TargetProcess> peers = peers(
                    context,
                    servers,
                    Spdk.FOR_FILES,
                    List.of(Spdk.Bdev.file("aio", file), Spdk.Bdev.file("uring", file)));
            compare(context, ours, peers, List.of(LoadSpec.READS, LoadSpec.WRITES, LoadSpec.SINGLE_READS));
        } finally {
            Files.delete(file);
        }
    }

    /** Compares large reads of a file at the default settings with those from a pool that never limits them. */
    static void buffers(BenchmarkContext context) throws IOException {
        LoadSpec load = new LoadSpec("read", 1024, 32, 1);
        List<Path> files = List.of(filledFile(context), fill(context.folder().resolve("second.img")));
        BenchmarkContext second = context.inSubfolder("ample"); // a daemon needs a state folder of its own
        try (TargetProcess ours = TargetProcess.startBlockwire(
                                context, files.get(0).toString())
                        .freeze();
                TargetProcess ample = TargetProcess.startBlockwire(
                                second, "--pool-size=4G", files.get(1).toString())
                        .freeze()) {
            Function<TargetProcess, Supplier<LoadGenerator.Run>> runOn = each ->
                    () -> each.whileRunning(server -> context.generator().run(server, load, context.seconds()));
            Stream.of(ours, ample)
                    .forEach(each ->
                            each.whileRunning(server -> context.generator().run(server, load, WARM_UP_SECONDS)));
            context.report()
                    .add(context.paired(runOn.apply(ours), runOn.apply(ample))
                            .compare("1 MiB reads, against a 4 GiB pool", "IOPS", true, LoadGenerator.Run::iops));
        } finally {
            files.forEach(file -> file.toFile().delete());
        }
    }

    /** Creates the file that all targets serve in turn. It has no holes, so every read goes to the disk. */
    static Path filledFile(BenchmarkContext context) throws IOException {
        return fill(context.folder().resolve("volume.img"));
    }

    static Path fill(Path file) throws IOException {
        byte[] piece = RdmaProviderFixture.randomBytes(1 << 20, 1);
        try (FileOutputStream out = new FileOutputStream(file.toFile())) {
            for (int i = 0; i < VOLUME_MIB; i++) {
                out.write(piece);
            }
            out.getFD().sync();
        }
        return file;
    }

    private static List<TargetProcess> peers(
            BenchmarkContext context, Closer servers, List<Spdk.Network> networks, List<Spdk.Bdev> volumes) {
        Spdk spdk = context.spdk();
        return spdk == null
                ? List.of()
                : networks.stream()
                        .flatMap(network -> volumes.stream()
                                .map(volume -> servers.add(spdk.serve(context, network, volume))
                                        .freeze()))
                        .toList();
    }

    private static void compare(
            BenchmarkContext context, TargetProcess ours, List<TargetProcess> peers, List<LoadSpec> loads) {
        LoadGenerator generator = context.generator();
        // Fill each target's volume first, so that no read finds a page that was never touched.
        Stream.concat(Stream.of(ours), peers.stream())
                .forEach(each -> each.whileRunning(server -> generator.run(server, LoadSpec.LARGE_WRITES, 2)));
        // Warm up on all loads before measuring any: on one CPU, a late JIT compilation would raise the 99.9th
        // percentile latency.
        loads.forEach(load -> ours.whileRunning(server -> generator.run(server, load, WARM_UP_SECONDS)));
        List<Comparison> throughputs = new ArrayList<>();
        for (LoadSpec load : loads) {
            Function<TargetProcess, Supplier<LoadGenerator.Run>> runOn =
                    each -> () -> each.whileRunning(server -> generator.run(server, load, context.seconds()));
            ours.whileRunning(server -> generator.run(server, load, WARM_UP_SECONDS));
            if (peers.isEmpty()) {
                List<LoadGenerator.Run> runs = BenchmarkContext.interleave(context.pairs(), List.of(runOn.apply(ours)))
                        .getFirst();
                context.report()
                        .note("%s: %s IOPS", load, Quartiles.of(runs.stream().mapToDouble(LoadGenerator.Run::iops)));
                continue;
            }
            TargetProcess peer = fastest(
                    peers,
                    each -> each.whileRunning(server -> generator.run(server, load, 1))
                            .iops());
            context.report().note("SPDK's best for %s: %s", load, peer.name());
            PairedRuns<LoadGenerator.Run> paired = context.paired(runOn.apply(ours), runOn.apply(peer));
            throughputs.add(
                    context.report().add(paired.compare(load.toString(), "IOPS", true, LoadGenerator.Run::iops)));
            context.report().add(paired.compare(load + ", p99.9", "us", false, LoadGenerator.Run::tailUs));
        }
        if (throughputs.size() > 1) {
            context.report().note("IOPS, geometric mean: %.2f", Comparison.geometricMean(throughputs));
        }
    }

    /** Runs a few interleaved trials of the rival targets, and returns the target with the best single result. */
    static TargetProcess fastest(List<TargetProcess> peers, ToDoubleFunction<TargetProcess> trial) {
        List<Double> best = BenchmarkContext.interleave(
                        TRIAL_ROUNDS,
                        peers.stream()
                                .<Supplier<Double>>map(peer -> () -> trial.applyAsDouble(peer))
                                .toList())
                .stream()
                .map(Collections::max)
                .toList();
        return peers.get(best.indexOf(Collections.max(best)));
    }

    /**
     * Compares {@code blockwire bench} with {@code spdk_nvme_perf}. The target is Blockwire, because the faster target
     * shows more of the difference between the initiators.
     */
    static void initiator(BenchmarkContext context) {
        Spdk spdk = context.spdk();
        if (spdk == null) {
            context.report().note("It needs --spdk.");
            return;
        }
        try (TargetProcess server = TargetProcess.startBlockwire(context, "null:" + VOLUME_MIB + "M")) {
            for (LoadSpec load : List.of(LoadSpec.READS, LoadSpec.WRITES)) {
                context.generator().run(server, load, WARM_UP_SECONDS);
                PairedRuns<LoadGenerator.Run> paired = context.paired(
                        () -> new BlockwireBench(context).run(server, load, context.seconds()),
                        () -> new SpdkPerf(context, spdk, 1).run(server, load, context.seconds()));
                context.report().add(paired.compare(load.toString(), "IOPS", true, LoadGenerator.Run::iops));
                context.report()
                        .add(paired.compare(load + ", CPU per I/O", "us", false, LoadGenerator.Run::cpuUsPerIo));
            }
        }
    }

    /**
     * Measures a load on 256 connections, with two commands in flight on each. That makes 512 commands, as many as the
     * four connections that it is compared with hold at the default queue depth.
     */
    static void connections(BenchmarkContext context) {
        LoadSpec many = new LoadSpec("randread", 4, 2, MANY);
        try (Closer servers = new Closer()) {
            TargetProcess ours = servers.add(TargetProcess.startBlockwire(context, RAM));
            compareWithFourConnections(context, ours, many);
            reportFairness(context, ours, many);
            ours.freeze();
            compare(
                    context,
                    ours,
                    peers(context, servers, Spdk.FOR_MANY, List.of(Spdk.Bdev.ram(VOLUME_MIB))),
                    List.of(many));
        }
        try (TargetProcess deep = TargetProcess.startBlockwire(context, "--queue-depth=1024", "--pool-size=3G", RAM)) {
            compareWithFourConnections(context, deep, new LoadSpec("randread", 4, 16, MANY));
        }
    }

    /** Compares a load on many connections with four connections of the same total depth, on the same target. */
    private static void compareWithFourConnections(BenchmarkContext context, TargetProcess server, LoadSpec many) {
        LoadSpec few = new LoadSpec(many.pattern(), many.kib(), many.depth() * MANY / 4, 4);
        LoadGenerator generator = context.generator();
        Stream.of(LoadSpec.LARGE_WRITES, few, many).forEach(load -> generator.run(server, load, WARM_UP_SECONDS));
        PairedRuns<LoadGenerator.Run> paired = context.paired(
                () -> generator.run(server, many, context.seconds()),
                () -> generator.run(server, few, context.seconds()));
        String name = MANY + " against 4, total depth " + many.depth() * MANY;
        context.report().add(paired.compare(name, "IOPS", true, LoadGenerator.Run::iops));
    }

    private static void reportFairness(BenchmarkContext context, TargetProcess server, LoadSpec load) {
        CompletableFuture<?> loading =
                CompletableFuture.runAsync(() -> context.generator().run(server, load, 12), Thread::startVirtualThread);
        ChildProcess.sleep(Duration.ofSeconds(9));
        LongSummaryStatistics served = TargetProcess.status(context)
                .get("connections")
                .valueStream()
                .filter(connection -> connection.get("qid").asInt() > 0)
                .mapToLong(connection -> connection.get("commands").asLong())
                .summaryStatistics();
        loading.join();
        context.report()
                .note(
                        "Of %d connections, the least served had %.2f of the mean, and the most %.2f",
                        served.getCount(),
                        served.getMin() / served.getAverage(),
                        served.getMax() / served.getAverage());
    }
}
