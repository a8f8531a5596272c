package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/**
 * Measures how the RDMA engine scales with pollers and with depth, on one file volume. The pollers are the target's own
 * threads. The adapter and the disk do no work, and the disk completes an operation in a later pass.
 */
final class ScalingBenchmark {
    private static final int SHALLOW = 32;
    private static final int DEEP = 1024;
    private static final List<Integer> CPUS = List.of(BenchmarkContext.LOAD_CPU, BenchmarkContext.TARGET_CPU);
    private static final Duration WARM_UP = Duration.ofSeconds(2);

    /** A virtual CPU's speed changes within a second. So a run consists of slices, which alternate with its peers'. */
    private static final Duration SLICE = Duration.ofMillis(20);

    private static final Duration SETTLING = Duration.ofMillis(3);

    private ScalingBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        Path folder = Files.createTempDirectory(context.folder(), "scaling");
        Stream.of(folder, folder.resolve("a.img"), folder.resolve("b.img"))
                .forEach(path -> path.toFile().deleteOnExit());
        int queues = DEEP / Limits.DEFAULT_QUEUE_DEPTH;
        List<NoOpCq> shared = start(folder.resolve("a.img"), queues, Limits.DEFAULT_QUEUE_DEPTH);
        List<NoOpCq> deepQueue = start(folder.resolve("b.img"), 1, DEEP);
        // Two targets share nothing, so they show the most that this machine's two CPUs can give.
        List<NoOpCq> apart = List.of(shared.getFirst(), deepQueue.getLast());
        for (int writePercent : new int[] {0, 30}) {
            String name = writePercent == 0 ? "reads: " : "70/30: ";
            NoOpCq.Load shallow = new NoOpCq.Load(1, SHALLOW, writePercent);
            NoOpCq.Load deep = new NoOpCq.Load(1, DEEP, writePercent);
            NoOpCq.Load allShallow = new NoOpCq.Load(queues, SHALLOW / queues, writePercent);
            NoOpCq.Load allDeep = new NoOpCq.Load(queues, DEEP / queues, writePercent);
            Stream.of(allDeep, allShallow, shallow).forEach(load -> iops(shared, load, WARM_UP));
            iops(deepQueue, deep, WARM_UP);

            context.report()
                    .add(inSlices(context, () -> iops(shared, shallow, SLICE), () -> alone(shared, shallow))
                            .compare(name + "two pollers against one", "IOPS", true, iops -> iops));
            context.report()
                    .add(inSlices(context, () -> iops(apart, shallow, SLICE), () -> alone(apart, shallow))
                            .compare(name + "two targets against one", "IOPS", true, iops -> iops));
            context.report()
                    .add(inSlices(context, () -> alone(shared, allDeep), () -> alone(shared, allShallow))
                            .compare(name + "depth 1024 against 32, on 8 queues", "ns", false, iops -> 1e9 / iops));
            context.report()
                    .add(inSlices(context, () -> alone(deepQueue, deep), () -> alone(deepQueue, shallow))
                            .compare(name + "depth 1024 against 32, on 1 queue", "ns", false, iops -> 1e9 / iops));
        }
    }

    /** Starts a target with a poller on each CPU, and returns the pollers' CQs. Once idle, the target costs nothing. */
    private static List<NoOpCq> start(Path image, int queuesPerPoller, int depth) {
        NoOpRdmaProvider provider = new NoOpRdmaProvider(TcpBenchmarks.VOLUME_MIB << 20);
        TargetConfig embedded = TargetConfig.embedded(
                Address.parse("nvme+rdma://127.0.0.1"),
                VolumeSpec.parse(image + ",size=" + TcpBenchmarks.VOLUME_MIB + "M"));
        Target target = new Target(
                new TargetConfig(
                        embedded.service(), embedded.tuning(), depth, 0, CPUS, TargetConfig.Polling.PINNED, false),
                Environment.embedded(provider).withDisks(_ -> new NoOpDiskQueue()),
                Set.of());
        CPUS.forEach(_ -> provider.connect(target::step, queuesPerPoller, depth));
        assertThat(provider.cqs()).map(cq -> cq.ioQueues.size()).containsExactly(queuesPerPoller, queuesPerPoller);
        target.start();
        return provider.cqs();
    }

    /** Like {@link BenchmarkContext#paired}, but each run is the mean of many slices. */
    private static PairedRuns<Double> inSlices(BenchmarkContext context, Supplier<Double> ours, Supplier<Double> peer) {
        int slices = (int) Duration.ofSeconds(context.seconds()).dividedBy(SLICE.multipliedBy(2));
        List<List<Double>> runs =
                BenchmarkContext.interleave(context.pairs() * slices, List.of(ours, peer, peer)).stream()
                        .map(all -> all.stream()
                                .gather(Gatherers.windowFixed(slices))
                                .map(run -> run.stream().collect(Collectors.averagingDouble(iops -> iops)))
                                .toList())
                        .toList();
        return new PairedRuns<>(runs.get(0), runs.get(1), runs.get(2));
    }

    /** Returns the mean IOPS of the pollers when each works alone, because two virtual CPUs can differ in speed. */
    private static double alone(List<NoOpCq> cqs, NoOpCq.Load load) {
        return cqs.stream()
                .collect(Collectors.averagingDouble(cq -> iops(List.of(cq), load, SLICE.dividedBy(cqs.size()))));
    }

    private static double iops(List<NoOpCq> cqs, NoOpCq.Load load, Duration time) {
        cqs.forEach(cq -> cq.setLoad(load));
        ChildProcess.sleep(SETTLING);
        long startNs = System.nanoTime();
        long before = cqs.stream().mapToLong(NoOpCq::answered).sum();
        ChildProcess.sleep(time);
        long answered = cqs.stream().mapToLong(NoOpCq::answered).sum() - before;
        double iops = 1e9 * answered / (System.nanoTime() - startNs);
        cqs.forEach(cq -> cq.setLoad(NoOpCq.Load.NONE));
        return iops;
    }
}
