package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Measures how the RDMA engine scales with pollers and with depth, on one file volume. The pollers are the target's own
 * threads. The adapter and the disk do no work, and the disk completes an operation in a later pass.
 */
final class ScalingBenchmark {
    private static final int SHALLOW = 32;
    private static final int QUEUES_PER_POLLER = 8;
    private static final Duration WARM_UP = Duration.ofSeconds(3);

    private ScalingBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        Path folder = Files.createTempDirectory(context.folder(), "scaling");
        List<Integer> cpus = List.of(BenchmarkContext.LOAD_CPU, BenchmarkContext.TARGET_CPU);
        List<NoOpCq> shared = start(folder.resolve("a.img"), cpus);
        // Two targets share nothing, so they show the most that this machine's two CPUs can give.
        List<NoOpCq> apart =
                List.of(shared.getFirst(), start(folder.resolve("b.img"), cpus).getLast());
        Duration time = Duration.ofSeconds(context.seconds());
        for (int writePercent : new int[] {0, 30}) {
            String name = writePercent == 0 ? "reads" : "70/30";
            NoOpCq.Load shallow = new NoOpCq.Load(1, SHALLOW, writePercent);
            NoOpCq.Load deep = new NoOpCq.Load(QUEUES_PER_POLLER, Limits.DEFAULT_QUEUE_DEPTH, writePercent);
            List<NoOpCq> one = shared.subList(0, 1);
            Stream.of(deep, shallow).forEach(load -> Stream.of(shared, apart).forEach(cqs -> iops(cqs, load, WARM_UP)));

            Supplier<Double> alone = () -> iops(one, shallow, time);
            context.report()
                    .add(context.paired(() -> iops(shared, shallow, time), alone)
                            .compare(name + ": two pollers against one", "IOPS", true, Double::doubleValue));
            context.report()
                    .add(context.paired(() -> iops(apart, shallow, time), alone)
                            .compare(name + ": two targets against one", "IOPS", true, Double::doubleValue));
            context.report()
                    .add(context.paired(() -> iops(one, deep, time), alone)
                            .compare(name + ": depth 1024 against 32", "ns", false, iops -> 1e9 / iops));
        }
        Stream.of(folder.resolve("a.img"), folder.resolve("b.img"), folder)
                .forEach(path -> path.toFile().delete());
    }

    /** Starts a target with a poller on each CPU, and returns the pollers' CQs. Once idle, the target costs nothing. */
    private static List<NoOpCq> start(Path image, List<Integer> cpus) {
        NoOpRdmaProvider provider = new NoOpRdmaProvider(TcpBenchmarks.VOLUME_MIB << 20);
        TargetConfig config = TargetConfig.embedded(
                Address.parse("nvme+rdma://127.0.0.1"),
                VolumeSpec.parse(image + ",size=" + TcpBenchmarks.VOLUME_MIB + "M"));
        Target target = new Target(
                TestSettings.withPolling(TestSettings.withCpus(config.withPool(0), cpus), TargetConfig.Polling.PINNED),
                Environment.embedded(provider).withDisks(_ -> new NoOpDiskQueue()),
                Set.of());
        // A controller has at most eight I/O queues, which are spread over the pollers.
        cpus.forEach(_ -> provider.connect(target::step, QUEUES_PER_POLLER));
        assertThat(provider.cqs()).map(cq -> cq.ioQueues.size()).containsExactly(QUEUES_PER_POLLER, QUEUES_PER_POLLER);
        target.start();
        return provider.cqs();
    }

    private static double iops(List<NoOpCq> cqs, NoOpCq.Load load, Duration time) {
        cqs.forEach(cq -> cq.setLoad(load));
        ChildProcess.sleep(Duration.ofMillis(50));
        long startNs = System.nanoTime();
        long before = cqs.stream().mapToLong(NoOpCq::answered).sum();
        ChildProcess.sleep(time);
        long answered = cqs.stream().mapToLong(NoOpCq::answered).sum() - before;
        double iops = 1e9 * answered / (System.nanoTime() - startNs);
        cqs.forEach(cq -> cq.setLoad(NoOpCq.Load.NONE));
        assertThat(answered).isPositive();
        return iops;
    }
}
