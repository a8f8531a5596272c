package io.blockwire.benchmarks;

import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.HostFleet;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RdmaHostFleet;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.TargetFixture;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Measures the target's memory with thousands of queues that each do verified I/O, at the default settings. */
final class CrowdBenchmark {
    private static final int VOLUME_BYTES = 64 << 20;
    private static final String ONE_EXPORT = TargetFixture.export("default", "ram:64M");
    private static final double MIB = 1 << 20;

    /** The writes, and later the reads, that each queue has in flight at once. */
    private static final int COMMANDS = 16;

    private CrowdBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        measure(
                context,
                "1,000 NVMe/TCP hosts",
                "nvme+tcp",
                ONE_EXPORT,
                (hosts, address) ->
                        IntStream.range(0, 1000).forEach(i -> hosts.attachNvme(address, "default", Capsule.HOST + i)));
        measure(
                context,
                "2,000 iSCSI sessions",
                "iscsi",
                ONE_EXPORT,
                (hosts, address) -> IntStream.range(0, 2000)
                        .forEach(i -> hosts.attachIscsi(address, "default", ScsiHost.NAME + i)));
        String exports = IntStream.range(0, 1000)
                .mapToObj(i ->
                        TargetFixture.export("e" + i, context.folder().resolve("crowd-" + i + ".img") + ",size=64M"))
                .collect(Collectors.joining());
        try {
            measure(
                    context,
                    "One NVMe/TCP host on 1,000 exports",
                    "nvme+tcp",
                    exports,
                    (hosts, address) ->
                            IntStream.range(0, 1000).forEach(i -> hosts.attachNvme(address, "e" + i, Capsule.HOST)));
        } finally {
            IntStream.range(0, 1000)
                    .forEach(i -> context.folder()
                            .resolve("crowd-" + i + ".img")
                            .toFile()
                            .delete());
        }
        rdma(context);
    }

    private static void measure(
            BenchmarkContext context,
            String name,
            String scheme,
            String exports,
            BiConsumer<HostFleet, InetSocketAddress> attach)
            throws IOException {
        try (TargetProcess server = TargetProcess.startWithConfig(context, BenchmarkContext.ANY_CPU, scheme, exports);
                HostFleet hosts = new HostFleet(() -> {}, () -> {})) {
            long startNs = System.nanoTime();
            attach.accept(hosts, new InetSocketAddress(TargetProcess.HOST, server.port()));
            double seconds = (System.nanoTime() - startNs) / 1e9;
            double idle = server.process().peakResidentMib();
            double cpus = server.process().cpusDuring(() -> ChildProcess.sleep(Duration.ofSeconds(10)));
            hosts.runVerified(COMMANDS, VOLUME_BYTES);
            context.report()
                    .note(
                            "%s: %,d I/O queues attach in %.0f s. Idle, the daemon has %,.0f MiB and takes"
                                    + " %.1f%% of a core. Under load its peak is %,.0f MiB",
                            name,
                            hosts.queues().size(),
                            seconds,
                            idle,
                            100 * cpus,
                            server.process().peakResidentMib());
        }
    }

    /**
     * Runs RDMA hosts in this process, on the in-process fabric with a ConnectX's limits. An adapter would pin the
     * whole pool, so this reports the pool's mapped size. The heap includes the hosts' objects.
     */
    private static void rdma(BenchmarkContext context) throws IOException {
        long heapBefore = heapInUse();
        try (TargetFixture fixture = new TargetFixture(Files.createTempDirectory(context.folder(), "crowd"))) {
            fixture.withDefaultsOn(limits -> limits).serve("ram:64M");
            List<RawRdmaQueue> queues = RdmaHostFleet.attach(fixture.target, 200);
            RdmaHostFleet.runVerified(fixture.target, queues);
            context.report()
                    .note(
                            "200 NVMe/RDMA hosts, on soft: %,d I/O queues on %d PD and %d MRs. The pool has"
                                    + " %,.0f MiB, and the heap %,.0f MiB. Send queues are not counted",
                            queues.size(),
                            fixture.target.total(CounterSubject.DEVICE, Counter.PDS),
                            fixture.target.total(CounterSubject.DEVICE, Counter.MRS),
                            fixture.target.total(CounterSubject.POOL, Counter.MAPPED_BYTES) / MIB,
                            (heapInUse() - heapBefore) / MIB);
        }
    }

    private static long heapInUse() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
