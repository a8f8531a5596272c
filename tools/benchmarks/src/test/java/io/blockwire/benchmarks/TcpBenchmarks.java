package io.blockwire.benchmarks;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * The benchmarks {@code ram}, {@code tail}, {@code digests}, {@code tls}, {@code initiator} and {@code connections},
 * which serve memory over NVMe/TCP on loopback. Stateless.
 */
final class TcpBenchmarks {
    static final int VOLUME_MIB = 512;
    static final String RAM = "ram:" + VOLUME_MIB + "M";

    private static final int MANY = 256;

    private TcpBenchmarks() {}

    static void ram(BenchmarkContext context) throws IOException {
        try (Lineup lineup = lineup(context, Spdk.FOR_RAM)) {
            lineup.addYardstick(SocketFloor.start(context));
            context.report()
                    .noteMean(lineup.compare(
                            context.generator(),
                            LoadSpec.READS,
                            LoadSpec.WRITES,
                            LoadSpec.SINGLE_READS,
                            LoadSpec.LARGE_READS,
                            LoadSpec.LARGE_WRITES));
        }
    }

    static void tail(BenchmarkContext context) throws IOException {
        try (Lineup lineup = lineup(context, Spdk.FOR_MANY)) {
            lineup.addYardstick(SocketFloor.start(context));
            lineup.compare(context.generator(), LoadSpec.MIXED);
        }
    }

    static void digests(BenchmarkContext context) throws IOException {
        try (Lineup lineup = lineup(context, Spdk.FOR_RAM)) {
            LoadSpec[] loads = Stream.of(LoadSpec.READS, LoadSpec.WRITES, LoadSpec.LARGE_READS, LoadSpec.LARGE_WRITES)
                    .map(load -> load.with(LoadSpec.Extra.DIGESTS))
                    .toArray(LoadSpec[]::new);
            context.report().noteMean(lineup.compare(context.generator(), loads));
        }
    }

    static void tls(BenchmarkContext context) {
        if (context.spdk() == null) {
            context.report().note("It needs --spdk.");
            return;
        }
        LoadSpec[] loads = Stream.of(LoadSpec.READS, LoadSpec.WRITES, LoadSpec.LARGE_READS, LoadSpec.LARGE_WRITES)
                .map(load -> load.with(LoadSpec.Extra.TLS))
                .toArray(LoadSpec[]::new);
        try (Lineup lineup = new Lineup(
                context,
                TargetProcess.startBlockwire(
                        context,
                        "--tls-key-file=" + context.tlsKeyFile(),
                        "--allow-host=" + LoadGenerator.hostNqn(0),
                        RAM))) {
            lineup.addSpdk(Spdk.FOR_TLS, Spdk.Bdev.ram(VOLUME_MIB));
            // Some of SPDK's settings wait for a delayed ACK in each large write, and would take minutes to fill.
            lineup.fill(context.generator(), new LoadSpec("write", 4, 128, 1, LoadSpec.Extra.TLS), VOLUME_MIB);
            context.report().noteMean(lineup.compare(context.generator(), loads));
        }
    }

    /** Starts Blockwire, the release and SPDK, each with a RAM volume. */
    private static Lineup lineup(BenchmarkContext context, List<Spdk.Network> networks) throws IOException {
        Release release = Release.build(context);
        Lineup lineup = new Lineup(context, TargetProcess.startBlockwire(context, RAM));
        lineup.addYardstick(release.serve(context, TargetProcess.NVME_TCP, RAM));
        lineup.addSpdk(networks, Spdk.Bdev.ram(VOLUME_MIB));
        lineup.fill(context.generator(), LoadSpec.LARGE_WRITES, VOLUME_MIB);
        return lineup;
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
                context.generator().run(server, load, Lineup.WARM_UP_SECONDS);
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
     * Measures many shallow connections. 256 connections with two commands in flight on each have 512 commands, as many
     * as the four connections that they are compared with hold at the default queue depth.
     */
    static void connections(BenchmarkContext context) throws IOException {
        LoadSpec many = new LoadSpec("randread", 4, 2, MANY);
        try (Lineup lineup = lineup(context, Spdk.FOR_MANY)) {
            lineup.addYardstick(SocketFloor.start(context));
            lineup.compare(context.generator(), new LoadSpec("randread", 4, 1, 64), many);
            lineup.ours().process().signal("CONT");
            compareWithFourConnections(context, lineup.ours(), many);
            reportFairness(context, lineup.ours(), many);
        }
        try (TargetProcess deep = TargetProcess.startBlockwire(context, "--queue-depth=1024", "--pool-size=3G", RAM)) {
            compareWithFourConnections(context, deep, new LoadSpec("randread", 4, 16, MANY));
        }
    }

    /** Compares a load on many connections with four connections of the same total depth, on the same target. */
    private static void compareWithFourConnections(BenchmarkContext context, TargetProcess server, LoadSpec many) {
        LoadSpec few = new LoadSpec(many.pattern(), many.kib(), many.depth() * MANY / 4, 4);
        LoadGenerator generator = context.generator();
        Stream.of(LoadSpec.LARGE_WRITES, few, many)
                .forEach(load -> generator.run(server, load, Lineup.WARM_UP_SECONDS));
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
