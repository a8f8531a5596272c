package io.blockwire.tools.doctor;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.MemlockLimit;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.daemon.Cli;
import io.blockwire.target.daemon.StateOption;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.target.transport.rdma.RdmaTransport;
import io.blockwire.tools.host.RdmaPathOptions;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire doctor} command, which checks the machine's RDMA ports, memory limits and disks. It also checks
 * a running daemon, and prints each {@link Finding}. It runs on the main thread.
 */
@CommandLine.Command(
        name = "doctor",
        description = "Check this machine, and say how to fix what is wrong. Exits 1 if it finds a problem.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false)
public final class DoctorCommand implements Callable<Integer> {
    static final Path SERVICE_CONFIG = Path.of("/etc/blockwire/blockwire.toml");
    static final String SERVICE_USER = "blockwire";
    private static final Path SYS = Path.of("/sys");

    @Spec
    private CommandSpec spec;

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "Also check this configuration and its disks. Default: the system service's, if installed.")
    private @Nullable Path file;

    @Option(
            names = "--user",
            paramLabel = "NAME",
            description = "The user who must be able to open the configuration and disks. Default: the system"
                    + " service's user for the service's configuration, otherwise you.")
    private @Nullable String user;

    @Option(
            names = "--pool-size",
            paramLabel = "SIZE",
            description = "The --pool-size that serve will be given. Default: none.")
    private @Nullable String poolSize;

    @Mixin
    private StateOption state;

    @Option(
            names = "--self-test",
            paramLabel = "ADDRESS",
            description = "Instead, run verified loads through the RDMA device that has this IP address, and print a"
                    + " report. The --rdma options apply to it.")
    private @Nullable String selfTestAddress;

    @Mixin
    private RdmaPathOptions rdmaPath;

    private final List<Finding> findings = new ArrayList<>();
    /**
     * The configuration's main file, additional files (fragments) and secret files. Empty if no valid configuration was
     * read.
     */
    private final Set<Path> configFiles = new LinkedHashSet<>();

    @Override
    public Integer call() throws IOException {
        Platform.check();
        if (selfTestAddress != null && (file != null || user != null || poolSize != null)) {
            throw new InputException("--self-test takes no --config, --user or --pool-size");
        } else if (selfTestAddress != null) {
            return selfTest(SelfTest.parseAddress(selfTestAddress));
        } else if (!rdmaPath.settings().equals(PathSettings.DEFAULT)) {
            throw new InputException("the --rdma options of doctor apply only to --self-test ADDRESS");
        }
        long pool = MemoryPlan.parsePool(poolSize);
        if (user != null && !DiskChecks.succeeds(List.of("id", "--", user))) {
            throw new InputException("there is no user " + SafeText.quoted(user));
        }
        Optional<ServiceConfig> service = readConfiguration(pool);
        RdmaPortChecks ports = new RdmaPortChecks(SYS);
        boolean hasDevice = !ports.devices().isEmpty();
        boolean needsRdma =
                service.stream().flatMap(each -> each.addresses().stream()).anyMatch(Address::needsRdma);
        findings.addAll(ports.run(needsRdma));
        if (hasDevice) {
            findings.addAll(new RoceChecks(SYS).run());
            QueuePairChecks.run(ports).forEach(finding -> findings.add(finding.asAdviceUnless(needsRdma)));
        }
        SizingChecks sizing = SizingChecks.of(service, pool, ProcessLimits.current(), rdmaNodes(ports, service));
        findings.addAll(sizing.run());
        MemoryChecks memory = new MemoryChecks(SYS, Path.of("/proc"), sizing.poolBytes());
        List<String> ioUringErrors = new ArrayList<>();
        DiskQueue.open(Runnable::run, ioUringErrors::add).close();
        findings.addAll(List.of(
                memory.memlock(
                        MemlockLimit.raiseLimit(),
                        hasDevice && !System.getProperty("user.name").equals("root")),
                memory.hugePages(),
                memory.ioUring(ioUringErrors.stream().findFirst())));
        checkDisks(
                ports,
                service.stream()
                        .flatMap(ServiceConfig::volumes)
                        .filter(volume -> volume.path() != null)
                        .toList());
        findings.addAll(DaemonChecks.run(state.directory()));

        PrintWriter out = spec.commandLine().getOut();
        for (Finding finding : findings) {
            out.printf("%-8s %s%n", EnumNames.name(finding.level()), SafeText.printable(finding.text()));
            if (!finding.remedy().isEmpty()) {
                out.println("         $ " + finding.remedy());
            }
        }
        out.flush();
        return findings.stream().anyMatch(finding -> finding.level() == Finding.Level.PROBLEM) ? Cli.FAILED : 0;
    }

    /** Returns the NUMA nodes of the configuration's RDMA devices, or without a configuration those of all devices. */
    private static Map<String, Integer> rdmaNodes(RdmaPortChecks ports, Optional<ServiceConfig> service) {
        if (ports.devices().isEmpty()) {
            return Map.of();
        }
        List<Address> addresses =
                service.map(ServiceConfig::addresses).orElse(List.of(Address.parse("nvme+rdma://0.0.0.0")));
        return RdmaTransport.nodesOfDevices(RdmaProviderKind.VERBS::open, addresses);
    }

    private int selfTest(InetAddress address) throws IOException {
        PathSettings path = rdmaPath.settings();
        if (new RdmaPortChecks(SYS).devices().isEmpty()) {
            throw new FabricException(
                    "this machine has no RDMA device to test; `blockwire doctor` says how to add one");
        }
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn"); // hides connects and disconnects
        try (RdmaProvider provider = RdmaProviderKind.VERBS.open()) {
            return new SelfTest(provider, address, spec.commandLine().getOut()).run(SYS, path) ? 0 : Cli.FAILED;
        }
    }

    private Optional<ServiceConfig> readConfiguration(long pool) {
        Path path = file != null ? file.toAbsolutePath() : SERVICE_CONFIG;
        if (file == null && Files.notExists(path)) {
            return Optional.empty();
        } else if (file == null && !Files.isReadable(path)) {
            findings.add(Finding.advice(
                    "only root can check the service's configuration and disks", "sudo blockwire doctor"));
            return Optional.empty();
        }
        ConfigLoader loader = new ConfigLoader(path, MemoryPlan.forVolumes(pool));
        if (!loader.problems().isEmpty()) {
            findings.add(Finding.problem(
                    loader.problems().getFirst().toString(),
                    "blockwire check-config " + SafeText.shellWord(path.toString())));
            return Optional.empty();
        }
        configFiles.addAll(loader.sources());
        return Optional.of(loader.service());
    }

    private void checkDisks(RdmaPortChecks ports, List<VolumeSpec> volumes) {
        String currentUser = System.getProperty("user.name");
        DiskChecks disks = new DiskChecks(
                SYS,
                user != null
                        ? user
                        : file == null || file.toAbsolutePath().equals(SERVICE_CONFIG) ? SERVICE_USER : currentUser);
        if (configFiles.isEmpty() || disks.user().equals(currentUser) || currentUser.equals("root")) {
            findings.addAll(disks.access(volumes));
            findings.addAll(disks.readable(configFiles));
        } else {
            findings.add(Finding.advice(
                    "only root can check what " + disks.user() + " may open",
                    "sudo blockwire "
                            + spec.commandLine().getParseResult().originalArgs().stream()
                                    .map(SafeText::shellWord)
                                    .collect(Collectors.joining(" "))));
        }
        findings.addAll(DiskChecks.freeSpace(volumes));
        Map<Integer, Integer> nodes = Numa.nodesByCpu();
        findings.addAll(disks.placement(
                ports.devices(),
                volumes,
                Numa.allowedCpus().stream()
                        .map(cpu -> nodes.getOrDefault(cpu, 0))
                        .collect(Collectors.toSet())));
    }
}
