package io.blockwire.tools.demo;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.daemon.Cli;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.bench.BenchRunner;
import io.blockwire.tools.bench.job.IoDirection;
import io.blockwire.tools.bench.result.IoStats;
import io.blockwire.tools.bench.result.JobResult;
import io.blockwire.tools.text.Table;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.ToLongFunction;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire demo} command. It starts an NVMe/RDMA target with a RAM volume, writes and verifies data through
 * an initiator in the same process, and prints performance figures and RDMA counters. It runs on the main thread.
 */
@CommandLine.Command(
        name = "demo",
        description = "Start a target and run verified loads through its RDMA path: on a"
                + " device if there is one, else in software.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class)
public final class DemoCommand implements Callable<Integer> {
    private static final long VOLUME_BYTES = 64L << 20;

    @Spec
    private CommandSpec spec;

    private record Load(int blockSize, int depth) {}

    @Override
    public Integer call() throws DeviceException {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn"); // hides connects and disconnects
        PrintWriter out = spec.commandLine().getOut();
        HostOptions host = HostOptions.defaults().withNqn(Nqn.ofUuid(UUID.randomUUID()));
        Export export =
                new Export(Export.DEFAULT_NQN, List.of(VolumeSpec.ram(VOLUME_BYTES)), Set.of(host.nqn()), false);
        try (Closer resources = new Closer()) {
            DemoFabric fabric = DemoFabric.choose();
            RdmaProvider provider = resources.add(fabric.provider());
            Target target = resources.add(
                    Target.start(TargetConfig.embedded(fabric.address()).withExports(List.of(export)), provider));
            Host initiator = new Host(host, () -> provider, false);
            resources.defer(initiator::close);
            VolumeUri uri = new VolumeUri(target.ports().getFirst().address(), export.nqn(), 1);
            out.println("Provider: " + provider.name() + " (" + fabric.explanation() + ")");
            out.println("Target:   a " + Sizes.format(VOLUME_BYTES) + " RAM volume at " + uri);
            Table speeds = new Table("LOAD", "IOPS", "BANDWIDTH", "P50 us", "P99 us");
            Table rdmaWork = new Table("BLOCK", "BLOCKS VERIFIED", "RDMA READS", "RDMA WRITES", "WRS PER DOORBELL");
            for (Load load : List.of(new Load(4 << 10, 64), new Load(128 << 10, 16))) {
                String size = Sizes.format(load.blockSize);
                out.println(
                        "Writing " + size + " blocks at random, at depth " + load.depth + ", and reading them back...");
                out.flush();
                CounterTableSnapshot before = target.counters();
                JobResult result = BenchRunner.run(
                                initiator,
                                "--filename=" + uri,
                                "--rw=randwrite",
                                "--bs=" + load.blockSize,
                                "--iodepth=" + load.depth,
                                "--runtime=2",
                                "--time_based",
                                "--verify=crc32c")
                        .getFirst();
                CounterTableSnapshot after = target.counters();
                ToLongFunction<Counter> delta = counter ->
                        after.total(CounterSubject.DEVICE, counter) - before.total(CounterSubject.DEVICE, counter);
                addSpeed(speeds, size + " write", result.stats(IoDirection.WRITE));
                addSpeed(speeds, size + " read", result.stats(IoDirection.READ));
                rdmaWork.add(
                        size,
                        result.verified(),
                        delta.applyAsLong(Counter.RDMA_READS),
                        delta.applyAsLong(Counter.RDMA_WRITES),
                        (double) delta.applyAsLong(Counter.WORK_REQUESTS) / delta.applyAsLong(Counter.DOORBELLS));
            }
            for (Table table : List.of(speeds, rdmaWork)) {
                out.println();
                table.print(out);
            }
        }
        out.println();
        out.println(
                "Every block read back as written. The target fetches a host's writes with RDMA Reads, unless they");
        out.println("fit in the command's capsule, as 4 KiB does, and delivers its reads with RDMA Writes.");
        out.flush();
        return 0;
    }

    private static void addSpeed(Table table, String load, IoStats stats) {
        table.add(
                load,
                Math.round(stats.iops()),
                Sizes.format(stats.bytesPerSecond()) + "/s",
                stats.percentileNs(50) / 1000.0,
                stats.percentileNs(99) / 1000.0);
    }
}
