package io.blockwire.benchmarks;

import io.blockwire.target.config.Export;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The benchmark {@code iscsi}: Blockwire against SPDK's {@code iscsi_tgt} on loopback, each with a RAM volume. The load
 * comes from an {@link InProcessLoad}, and then from libiscsi's {@code iscsi-perf}. Stateless.
 */
final class IscsiBenchmark {
    private static final Pattern AVERAGE = Pattern.compile("iops average (\\d+)");
    private static final LoadSpec READS = new LoadSpec("randread", 4, 32, 1);
    private static final LoadSpec WRITES = new LoadSpec("randwrite", 4, 32, 1);

    private IscsiBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        Release release = Release.build(context);
        TargetProcess.clearState(context);
        try (Lineup lineup =
                new Lineup(context, TargetProcess.startBlockwire(context, "iscsi", List.of(), TcpBenchmarks.RAM))) {
            lineup.addYardstick(release.serve(context, "iscsi", TcpBenchmarks.RAM));
            Spdk spdk = context.spdk();
            if (spdk != null) {
                Spdk.FOR_FILES.forEach(network ->
                        lineup.addPeer(spdk.serveIscsi(context, network, Spdk.Bdev.ram(TcpBenchmarks.VOLUME_MIB))));
            }
            // Random writes of four times the volume's size reach 98% of its blocks.
            lineup.fill(InProcessLoad.ISCSI, WRITES, 4 * TcpBenchmarks.VOLUME_MIB);
            context.report().noteMean(lineup.compare(InProcessLoad.ISCSI, READS, WRITES, LoadSpec.SINGLE_READS));
            context.report().note("With iscsi-perf:");
            lineup.compare((server, load, seconds) -> iscsiPerf(context, server, load, seconds), READS);
            reportGarbage(context, lineup.ours());
        }
    }

    private static void reportGarbage(BenchmarkContext context, TargetProcess ours) {
        ours.process().signal("CONT");
        long before = ours.process().bytesAllocatedByPollers();
        double commands =
                InProcessLoad.ISCSI.run(ours, LoadSpec.MIXED, context.seconds()).iops() * context.seconds();
        long bytes = ours.process().bytesAllocatedByPollers() - before;
        context.report().note("The poller allocated %,d bytes in a login and %,.0f commands", bytes, commands);
    }

    /** Runs random reads with {@code iscsi-perf}, which measures no latency. */
    private static LoadGenerator.Run iscsiPerf(
            BenchmarkContext context, TargetProcess server, LoadSpec load, int seconds) {
        String url = "iscsi://" + TargetProcess.HOST + ":" + server.port() + "/" + Export.DEFAULT_IQN + "/0";
        String output = context.start(
                        "iscsi-perf",
                        BenchmarkContext.LOAD_CPU,
                        List.of(
                                "iscsi-perf",
                                "-r",
                                "-b",
                                "" + 2 * load.kib(),
                                "-m",
                                "" + load.depth(),
                                "-t",
                                "" + seconds,
                                url))
                .finish(Duration.ofSeconds(seconds));
        double iops = Double.parseDouble(
                AVERAGE.matcher(output).results().toList().getLast().group(1));
        return new LoadGenerator.Run(iops, Double.NaN, Double.NaN);
    }
}
