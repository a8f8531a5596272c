package io.blockwire.benchmarks;

import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.bench.result.MachineInfo;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The command line of {@code tools/benchmarks/race}, which runs the chosen benchmarks in turn on the main thread. */
@CommandLine.Command(
        name = "race",
        description = "Compare Blockwire with other targets, and measure its CPU and memory use."
                + " Nothing else should be running.",
        mixinStandardHelpOptions = true,
        sortOptions = false)
public final class RaceCommand implements Callable<Integer> {
    private static final int TRUSTED_PAIRS = 9;

    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "RACE",
            description =
                    "ram, tail, cold, digests, tls, engine, scaling, file, device, buffers," + " initiator, library,"
                            + " connections, idle, start, memory, crowd, rdma, iscsi, iser, srp, tenants, ceph, exports"
                            + " or volumes." + " Default: all.")
    private List<String> names = new ArrayList<>();

    @Option(names = "--spdk", paramLabel = "DIR", description = "A release build of SPDK, with RDMA and io_uring.")
    private @Nullable Path spdk;

    @Option(names = "--pairs", paramLabel = "N", description = "Interleaved pairs of each comparison. Default: 9.")
    private int pairs = TRUSTED_PAIRS;

    @Option(names = "--seconds", paramLabel = "N", description = "The length of each run. Default: 2.")
    private int seconds = 2;

    @Option(
            names = "--adapter",
            paramLabel = "ADDRESS",
            description = "Run `rdma`, `iser` and `srp` on the device with this address, as root, and not"
                    + " in the lab's guest.")
    private @Nullable String adapter;

    @Option(
            names = "--out",
            paramLabel = "DIR",
            description = "For the file volume, logs, results and plot. Default: target/race.")
    private Path out = BenchmarkContext.ROOT.resolve("target/race");

    private enum Name {
        RAM,
        TAIL,
        COLD,
        DIGESTS,
        TLS,
        ENGINE,
        SCALING,
        FILE,
        DEVICE,
        BUFFERS,
        INITIATOR,
        LIBRARY,
        CONNECTIONS,
        IDLE,
        EXPORTS,
        START,
        MEMORY,
        CROWD,
        RDMA,
        ISCSI,
        ISER,
        SRP,
        TENANTS,
        CEPH,
        VOLUMES
    }

    public static void main(String[] args) {
        System.exit(Cli.of(new RaceCommand()).execute(args));
    }

    @Override
    public Integer call() throws Exception {
        InputException.checkRange("--pairs", pairs, 1, 1000);
        InputException.checkRange("--seconds", seconds, 1, 3600);
        List<Name> chosen = names.isEmpty()
                ? List.of(Name.values())
                : names.stream().map(name -> EnumNames.parse(Name.class, name)).toList();
        PrintWriter printer = spec.commandLine().getOut();
        BenchmarkReport report = new BenchmarkReport(Files.createDirectories(out), printer);
        BenchmarkContext context = new BenchmarkContext(
                BenchmarkContext.ROOT,
                out.toAbsolutePath(),
                spdk == null ? null : Spdk.at(spdk),
                pairs,
                seconds,
                report);
        report.print("Machine: " + MachineInfo.describe());
        if (pairs < TRUSTED_PAIRS) {
            report.print("Fewer than nine pairs: trust none of these ratios.");
        }
        if (spdk == null) {
            report.print("No --spdk: comparisons with SPDK are left out, and `blockwire bench` makes the load.");
        }
        for (Name name : chosen) {
            report.begin(EnumNames.name(name));
            run(name, context);
            report.end();
        }
        report.print("Results, logs and ratios.svg are in " + out);
        return 0;
    }

    private void run(Name name, BenchmarkContext context) throws Exception {
        switch (name) {
            case RAM -> TcpBenchmarks.ram(context);
            case TAIL -> TcpBenchmarks.tail(context);
            case COLD -> ColdBenchmark.run(context);
            case DIGESTS -> TcpBenchmarks.digests(context);
            case TLS -> TcpBenchmarks.tls(context);
            case FILE -> DiskBenchmarks.file(context);
            case DEVICE -> DiskBenchmarks.device(context);
            case INITIATOR -> TcpBenchmarks.initiator(context);
            case LIBRARY -> LibraryBenchmark.run(context);
            case CONNECTIONS -> TcpBenchmarks.connections(context);
            case ENGINE -> RdmaBenchmarks.engine(context);
            case RDMA -> RdmaBenchmarks.nvme(context, adapter);
            case ISCSI -> IscsiBenchmark.run(context);
            case ISER -> RdmaBenchmarks.iser(context, adapter);
            case SRP -> RdmaBenchmarks.srp(context, adapter);
            case TENANTS -> RateLimitBenchmark.run(context);
            case CEPH -> CephBenchmark.run(context);
            case IDLE -> ResourceBenchmarks.idle(context);
            case EXPORTS -> ExportsBenchmark.run(context);
            case VOLUMES -> VolumesBenchmark.run(context);
            case START -> ResourceBenchmarks.start(context);
            case MEMORY -> ResourceBenchmarks.memory(context);
            case CROWD -> CrowdBenchmark.run(context);
            case SCALING -> ScalingBenchmark.run(context);
            case BUFFERS -> DiskBenchmarks.buffers(context);
        }
    }
}
