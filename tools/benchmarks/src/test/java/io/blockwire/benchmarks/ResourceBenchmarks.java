package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.PolledQueue;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * The benchmarks {@code idle}, {@code start}, {@code memory} and {@code crowd}, which measure the target's idle CPU,
 * start-up time and memory. Stateless.
 */
final class ResourceBenchmarks {
    private static final int IDLE_HOSTS = 8;
    private static final int IDLE_SECONDS = 20;
    private static final int LOAD_MINUTES = 10;

    private ResourceBenchmarks() {}

    static void idle(BenchmarkContext context) throws DeviceException {
        try (Closer servers = new Closer()) {
            TargetProcess ours = servers.add(TargetProcess.startBlockwire(context, TcpBenchmarks.RAM));
            context.generator().run(ours, LoadSpec.SINGLE_READS, 8);
            measureIdle(context, ours);
            ours.freeze();
            if (context.spdk() != null) {
                measureIdle(
                        context,
                        servers.add(
                                context.spdk().serve(context, Spdk.PLAIN, Spdk.Bdev.ram(TcpBenchmarks.VOLUME_MIB))));
            }
        }
    }

    /**
     * Measures the target's CPU use with idle hosts (which still send keep-alives) and at 1,000 IOPS. Also measures the
     * latency of the first read after a pause.
     */
    private static void measureIdle(BenchmarkContext context, TargetProcess server) throws DeviceException {
        try (Initiator initiator = Initiator.builder().build();
                Closer hosts = new Closer()) {
            PolledQueue queue = null;
            for (int i = 0; i < IDLE_HOSTS; i++) {
                BlockDevice device = initiator.open(server.uri());
                hosts.defer(device::close);
                queue = device.openQueue(1, Memory.PAGE);
                hosts.defer(queue::close);
            }
            PolledQueue last = queue;
            boolean _ = Numa.pin(BenchmarkContext.LOAD_CPU);
            pacedReads(last, 50_000, Duration.ZERO);
            double idle = server.process().cpusDuring(() -> ChildProcess.sleep(Duration.ofSeconds(IDLE_SECONDS)));
            double lightLoad = server.process().cpusDuring(() -> pacedReads(last, 10_000, Duration.ofMillis(1)));
            context.report()
                    .note(
                            "%s: %.2f%% of a core with %d idle hosts, %.1f%% at 1,000 IOPS;"
                                    + " the first read after a second's rest takes %s us",
                            server.name(),
                            100 * idle,
                            IDLE_HOSTS,
                            100 * lightLoad,
                            pacedReads(last, context.pairs(), Duration.ofSeconds(1)));
        }
    }

    /** Reads at fixed intervals, busy-polling for each completion, and returns the latencies in microseconds. */
    private static Quartiles pacedReads(PolledQueue queue, int count, Duration interval) {
        long beganNs = System.nanoTime();
        return Quartiles.of(IntStream.rangeClosed(1, count).mapToDouble(i -> {
            LockSupport.parkNanos(beganNs + i * interval.toNanos() - System.nanoTime());
            long startNs = System.nanoTime();
            queue.read(0, 0, Memory.PAGE, 0);
            while (queue.poll((_, status) -> assertThat(status).isZero()) == 0) {
                Thread.onSpinWait();
            }
            return (System.nanoTime() - startNs) / 1e3;
        }));
    }

    /**
     * Compares Blockwire's start-up time with SPDK's. The volume's file has been served before, as after a reboot or an
     * upgrade.
     */
    static void start(BenchmarkContext context) throws IOException {
        try (Closer files = new Closer()) {
            Path file = DiskBenchmarks.image(context, "volume.img", files);
            TargetProcess.clearState(context);
            Supplier<Double> ours =
                    () -> millisToStart(() -> TargetProcess.startBlockwire(context, List.of(), file.toString()));
            context.report().note("The first start, which records the volume, took %.0f ms", ours.get());
            Spdk spdk = context.spdk();
            if (spdk != null) {
                PairedRuns<Double> paired = context.paired(
                        ours,
                        () -> millisToStart(() -> spdk.serve(context, Spdk.DEFAULTS, Spdk.Bdev.file("aio", file))));
                context.report().add(paired.compare("time to ready", "ms", false, Double::doubleValue));
            }
        }
    }

    private static double millisToStart(Supplier<TargetProcess> start) {
        long startNs = System.nanoTime();
        try (TargetProcess _ = start.get()) {
            return (System.nanoTime() - startNs) / 1e6;
        }
    }

    /**
     * Measures memory use and garbage collections under alternating minutes of writes and reads, with a new host each
     * minute.
     */
    static void memory(BenchmarkContext context) {
        Path collections = context.folder().resolve("gc.log");
        TargetProcess.clearState(context);
        try (TargetProcess server =
                TargetProcess.startBlockwire(context, List.of("-Xlog:gc:file=" + collections), TcpBenchmarks.RAM)) {
            LongSupplier pauses = () -> ChildProcess.read(collections)
                    .lines()
                    .filter(line -> line.contains("Pause"))
                    .count();
            long before = pauses.getAsLong();
            List<Long> resident = new ArrayList<>();
            for (int minute = 0; minute < LOAD_MINUTES; minute++) {
                context.generator().run(server, minute % 2 == 0 ? LoadSpec.WRITES : LoadSpec.READS, 60);
                resident.add(Math.round(server.process().residentMibOutsideHugeMappings()));
            }
            context.report()
                    .note("MiB beside the pool and the RAM volume, after each minute of full load: %s", resident);
            context.report().note("Collections in those %d minutes: %d", LOAD_MINUTES, pauses.getAsLong() - before);
        }
    }
}
