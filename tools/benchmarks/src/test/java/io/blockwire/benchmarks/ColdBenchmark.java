package io.blockwire.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** The benchmark {@code cold}: the first seconds of a mixed load on a target that has just started. Stateless. */
final class ColdBenchmark {
    /** The time from {@code ready} to the load. A host takes about this long to find that its target is back. */
    private static final Duration PAUSE = Duration.ofSeconds(3);

    private interface Starter {
        TargetProcess start() throws IOException;
    }

    private ColdBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        Spdk spdk = context.spdk();
        Starter ours = () -> TargetProcess.startBlockwire(context, TcpBenchmarks.RAM);
        if (spdk != null) {
            Starter peer = () -> spdk.serve(context, Spdk.PLAIN, Spdk.Bdev.ram(TcpBenchmarks.VOLUME_MIB));
            report(
                    context,
                    "NVMe/TCP against SPDK",
                    firstRun(context, context.generator(), ours, PAUSE),
                    firstRun(context, context.generator(), peer, PAUSE));
        }
        Release release = Release.build(context);
        Starter earlier = () -> release.serve(context, TargetProcess.NVME_TCP, TcpBenchmarks.RAM);
        report(
                context,
                "at once, against the release",
                firstRun(context, context.generator(), ours, Duration.ZERO),
                firstRun(context, context.generator(), earlier, Duration.ZERO));
        compareWithWarm(context, "nvme+rdma", InProcessLoad.NVME);
        compareWithWarm(context, "iscsi", InProcessLoad.ISCSI);
    }

    private static void compareWithWarm(BenchmarkContext context, String scheme, LoadGenerator generator)
            throws IOException {
        try (TargetProcess warm = start(context.inSubfolder("warm"), scheme)) {
            for (int i = 0; i < 3; i++) {
                warm.whileRunning(server -> generator.run(server, LoadSpec.MIXED, Lineup.WARM_UP_SECONDS));
            }
            report(
                    context,
                    scheme + " against itself, warm",
                    firstRun(context, generator, () -> start(context, scheme), PAUSE),
                    () -> warm.whileRunning(server -> generator.run(server, LoadSpec.MIXED, context.seconds())));
        }
    }

    private static TargetProcess start(BenchmarkContext context, String scheme) {
        TargetProcess.clearState(context);
        return TargetProcess.startBlockwire(context, scheme, List.of(), "--rdma-provider=soft", TcpBenchmarks.RAM);
    }

    private static Supplier<LoadGenerator.Run> firstRun(
            BenchmarkContext context, LoadGenerator generator, Starter starter, Duration pause) {
        return () -> {
            try (TargetProcess server = starter.start()) {
                ChildProcess.sleep(pause);
                return generator.run(server, LoadSpec.MIXED, context.seconds());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        };
    }

    private static void report(
            BenchmarkContext context, String name, Supplier<LoadGenerator.Run> ours, Supplier<LoadGenerator.Run> peer) {
        PairedRuns<LoadGenerator.Run> paired = context.paired(ours, peer);
        context.report().add(paired.compare(name, "IOPS", true, LoadGenerator.Run::iops));
        context.report().add(paired.compare(name + ", p99.9", "us", false, LoadGenerator.Run::tailUs));
    }
}
