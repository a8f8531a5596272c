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

/** The benchmark's command line. */
@CommandLine.Command(
        name = "race",
        description = "Race Blockwire against its peers, and measure what it costs. Nothing else should be running.",
        mixinStandardHelpOptions = true,
        sortOptions = false)
public final class Race implements Callable<Integer> {
    private static final int TRUSTED_PAIRS = 9;

    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "RACE",
            description = "ram, engine, file, initiator, connections, idle, start, memory, crowd, rdma, iscsi, iser,"
                    + " tenants or ceph."
                    + " Default: all.")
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
            description = "Run `rdma` and `iser` on the device with this address, as root, and not in the lab's guest.")
    private @Nullable String adapter;

    @Option(
            names = "--out",
            paramLabel = "DIR",
            description = "For the file volume, logs, results and plot. Default: target/race.")
    private Path out = Track.ROOT.resolve("target/race");

    private enum Name {
        RAM,
        ENGINE,
        FILE,
        INITIATOR,
        CONNECTIONS,
        IDLE,
        START,
        MEMORY,
        CROWD,
        RDMA,
        ISCSI,
        ISER,
        TENANTS,
        CEPH
    }

    public static void main(String[] args) {
        System.exit(Cli.of(new Race()).execute(args));
    }

    @Override
    public Integer call() throws Exception {
        InputException.checkRange("--pairs", pairs, 1, 1000);
        InputException.checkRange("--seconds", seconds, 1, 3600);
        List<Name> chosen = names.isEmpty()
                ? List.of(Name.values())
                : names.stream().map(name -> EnumNames.parse(Name.class, name)).toList();
        PrintWriter printer = spec.commandLine().getOut();
        Report report = new Report(Files.createDirectories(out), printer);
        Track track = new Track(out.toAbsolutePath(), spdk == null ? null : Spdk.at(spdk), pairs, seconds, report);
        report.say("Machine: " + MachineInfo.describe());
        if (pairs < TRUSTED_PAIRS) {
            report.say("Fewer than nine pairs: trust none of these ratios.");
        }
        if (spdk == null) {
            report.say("No --spdk: only what needs no SPDK is raced, and our own load tool drives it.");
        }
        for (Name name : chosen) {
            report.begin(EnumNames.name(name));
            run(name, track);
            report.end();
        }
        report.say("Results, logs and ratios.svg are in " + out);
        return 0;
    }

    private void run(Name name, Track track) throws Exception {
        switch (name) {
            case RAM -> TcpRaces.ram(track);
            case FILE -> TcpRaces.file(track);
            case INITIATOR -> TcpRaces.initiator(track);
            case CONNECTIONS -> TcpRaces.connections(track);
            case ENGINE -> RdmaRaces.engine(track);
            case RDMA -> RdmaRaces.nvme(track, adapter);
            case ISCSI -> IscsiRace.run(track);
            case ISER -> RdmaRaces.iser(track, adapter);
            case TENANTS -> TenantRace.run(track);
            case CEPH -> CephRace.run(track);
            case IDLE -> Costs.idle(track);
            case START -> Costs.start(track);
            case MEMORY -> Costs.memory(track);
            case CROWD -> Costs.crowd(track);
        }
    }
}
