package io.blockwire.target.daemon;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ManagementConfig;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.config.toml.ConfigWarnings;
import io.blockwire.target.metrics.MetricsServer;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.SecretFile;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.CpuList;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire serve} command, which turns its options into a {@link TargetConfig} and runs a {@link Daemon}.
 * It is also the main class of the target's own jar. It runs on the main thread.
 */
@CommandLine.Command(
        name = "serve",
        description = "Serve volumes to NVMe and iSCSI hosts until stopped.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false,
        abbreviateSynopsis = true)
public final class ServeCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "VOLUME",
            description = "A file or block device, rbd:POOL/IMAGE, ram:SIZE or null:SIZE;"
                    + " then ,size=SIZE to create a file or grow a file or image,"
                    + " ,block=4096 or ,ro. The volumes become namespaces 1, 2... of "
                    + Export.DEFAULT_NQN + ", and LUNs 0, 1... of " + Export.DEFAULT_IQN + ".")
    private List<String> volumes = new ArrayList<>();

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description = "Take listeners, exports, hosts and storages from this TOML file.")
    private @Nullable Path file;

    @Option(
            names = "--storage",
            paramLabel = "DIR|rbd:POOL",
            description = "Make volumes on demand in this folder or Ceph pool, with `blockwire volume`."
                    + " It is the storage named default.")
    private @Nullable String storage;

    @Option(
            names = "--listen",
            paramLabel = "ADDRESS",
            description =
                    "nvme+tcp://, nvme+rdma://, iscsi://, iser:// or srp://, then HOST[:PORT]. Repeatable. Default: "
                            + Address.LOOPBACK + ".")
    private List<Address> listen = new ArrayList<>();

    @Option(
            names = "--allow-host",
            paramLabel = "HOST",
            description = "Admit the host with this NQN, IQN or SRP port id. Repeatable.")
    private List<String> hosts = new ArrayList<>();

    @Option(names = "--allow-any-host", description = "Admit every host that can reach a listener.")
    private boolean anyHost;

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description = "Require the allowed hosts to authenticate with the secret in this file.")
    private @Nullable String secretFile;

    @Option(
            names = "--target-secret-file",
            paramLabel = "FILE",
            description = "Authenticate the target to the allowed hosts with the secret in this file.")
    private @Nullable String targetSecretFile;

    @Option(
            names = "--tls-key-file",
            paramLabel = "FILE",
            description = "Require TLS on all listeners. The allowed hosts must have one of the keys in this file.")
    private @Nullable String tlsKeyFile;

    @Option(
            names = "--rdma-provider",
            paramLabel = "NAME",
            description = "verbs (default), or soft: iWARP over TCP, with no adapter.")
    private RdmaProviderKind provider = RdmaProviderKind.VERBS;

    @Option(
            names = "--cpus",
            paramLabel = "LIST",
            description = "Run one poller thread on each of these CPUs. Default: half of the physical cores of"
                    + " the adapters' NUMA nodes.")
    private @Nullable String cpus;

    @Option(
            names = "--poll-always",
            description = "Keep the pollers polling when idle, at the cost of their whole CPUs.")
    private boolean pollsAlways;

    @Option(names = "--queue-depth", paramLabel = "N", description = "Commands in one I/O queue. Default: 128.")
    private int queueDepth = Limits.DEFAULT_QUEUE_DEPTH;

    @Option(
            names = "--pool-size",
            paramLabel = "SIZE",
            description = "A fixed size for each NUMA node's buffer pool. Default: sized by the pollers and the"
                    + " machine, and growing as hosts connect.")
    private @Nullable String poolSize;

    @Option(
            names = "--metrics",
            paramLabel = "HOST:PORT",
            description = "Serve Prometheus metrics at /metrics on this address. Default: off.")
    private @Nullable String metrics;

    @Option(
            names = "--await-addresses",
            description = "Start even if a listener's address or device is missing, and listen once it appears.")
    private boolean awaitsAddresses;

    @Option(
            names = "--no-warm-up",
            description = "Do not spend the first seconds on compiling the I/O path, as for a daemon in a test.")
    private boolean skipsWarmUp;

    @Mixin
    private AcceptOption accept;

    @Mixin
    private StateOption state;

    @Mixin
    private TuningOptions tuning;

    public static void main(String[] args) {
        System.exit(Cli.of(new ServeCommand()).execute(args));
    }

    @Override
    public Integer call() {
        Platform.check();
        Supplier<ServiceConfig> configSource = configSource();
        TargetConfig config = config(configSource.get());
        PrintWriter err = spec.commandLine().getErr();
        config.service().warnings().forEach(warning -> err.println("blockwire: warning: " + warning));
        err.flush();
        return new Daemon(
                        provider,
                        state.directoryToServeFrom(),
                        spec.commandLine().getOut())
                .run(new Daemon.Options(
                        config,
                        configSource,
                        file == null,
                        accept.volumes(),
                        metrics == null ? null : MetricsServer.parseAddress(metrics),
                        !skipsWarmUp));
    }

    /** Checks the options, and returns the supplier of the service configuration for start-up and for each reload. */
    private Supplier<ServiceConfig> configSource() {
        if (tlsKeyFile != null) {
            checkTlsOptions();
        }
        if ((secretFile != null && hosts.isEmpty()) || (targetSecretFile != null && secretFile == null)) {
            throw new InputException(
                    file != null
                            ? "with --config, secrets belong in the file"
                            : "--secret-file needs --allow-host, and --target-secret-file needs both of those");
        } else if (file != null) {
            if (!volumes.isEmpty() || !listen.isEmpty() || !hosts.isEmpty() || anyHost) {
                throw new InputException("with --config, volumes, listeners and hosts belong in the file");
            } else if (storage != null) {
                throw new InputException("with --config, storages belong in the file, as [storage.NAME] tables");
            }
            Path absolute = file.toAbsolutePath();
            return () -> new ConfigLoader(absolute, MemoryPlan.forVolumes(MemoryPlan.parsePool(poolSize))).service();
        } else if (volumes.isEmpty() && storage == null) {
            throw new InputException(
                    "name at least one volume, such as ram:1G or disk.img,size=1G, or give --storage or --config");
        } else if (volumes.isEmpty() && (anyHost || !hosts.isEmpty())) {
            throw new InputException(
                    "--allow-host and --allow-any-host apply only to a VOLUME named here; use `blockwire"
                            + " volume allow`");
        } else if (listen.isEmpty()) {
            listen.add(Address.parse(Address.LOOPBACK));
        }
        List<Export> exports = volumes.isEmpty() ? List.of() : List.of(export());
        Set<String> allowed = exports.isEmpty() ? Set.of() : exports.getFirst().hosts();
        ManagementConfig management = storage == null
                ? ManagementConfig.NONE
                : new ManagementConfig(
                        List.of(StorageConfig.parse(
                                StorageConfig.DEFAULT_NAME,
                                storage,
                                Path.of("").toAbsolutePath(),
                                CephSettings.DEFAULT,
                                0)),
                        Map.of(),
                        Map.of(),
                        null);
        TlsMode tls = tlsKeyFile == null ? TlsMode.OPTIONAL : TlsMode.REQUIRED;
        List<ListenerConfig> listeners = listen.stream()
                .distinct()
                .map(address -> new ListenerConfig(address, PathState.OPTIMIZED, ListenerConfig.DEFAULT_DOMAIN, tls))
                .toList();
        return () -> new ServiceConfig(listeners, exports, hostSettingsFor(allowed), List.of(), warnings(), management);
    }

    private void checkTlsOptions() {
        if (file != null) {
            throw new InputException("with --config, TLS keys belong in the file");
        } else if (hosts.isEmpty() || !hosts.stream().map(String::strip).allMatch(Nqn::isValid)) {
            throw new InputException(
                    "--tls-key-file needs --allow-host with each host's NQN; on Linux that is in /etc/nvme/hostnqn");
        }
        for (Address address : listen) {
            if (address.scheme() != Address.Scheme.NVME_TCP) {
                throw new InputException(address
                        + " cannot carry TLS; to let a host with a TLS key use it,"
                        + " set 'allow-plain-text' in a configuration file");
            }
        }
    }

    /** Returns the warnings for the command-line options. A configuration file gets the same checks. */
    private List<String> warnings() {
        Stream<String> hostWarnings = hosts.stream()
                .flatMap(host -> ConfigWarnings.forHostName(host).stream())
                .map(warning -> "--allow-host: " + warning);
        Stream<String> secretWarnings = Stream.of(secretFile, targetSecretFile, tlsKeyFile)
                .filter(Objects::nonNull)
                .flatMap(name -> ConfigWarnings.forSecretFile(SecretFile.parsePath(name)).stream());
        return Stream.concat(hostWarnings, secretWarnings).toList();
    }

    private Map<String, HostSettings> hostSettingsFor(Set<String> names) {
        if (secretFile != null && names.stream().anyMatch(SrpPortId::isValid)) {
            throw new InputException("--secret-file applies to every --allow-host, and SRP has no authentication; to"
                    + " give only some hosts a secret, use a configuration file");
        }
        Credentials credentials = secretFile == null
                ? null
                : Credentials.read(
                        SecretFile.parsePath(secretFile),
                        targetSecretFile == null ? null : SecretFile.parsePath(targetSecretFile),
                        names.stream().anyMatch(Nqn::isValid));
        HostSecurity security = new HostSecurity(
                credentials,
                tlsKeyFile == null ? List.of() : TlsKey.read(SecretFile.parsePath(tlsKeyFile)),
                Set.of(),
                List.of());
        return names.stream()
                .collect(Collectors.toMap(
                        name -> name,
                        name -> HostSettings.defaults(Set.of(name)).with(security)));
    }

    private TargetConfig config(ServiceConfig service) {
        return new TargetConfig(
                service,
                tuning.tuning(),
                queueDepth,
                MemoryPlan.parsePool(poolSize),
                cpus == null ? List.of() : CpuList.parse(cpus),
                pollsAlways ? TargetConfig.Polling.ALWAYS : TargetConfig.Polling.PINNED,
                awaitsAddresses);
    }

    private static String parseHostName(String text) {
        return Export.parseHostName(text)
                .orElseThrow(() -> new InputException(
                        SafeText.quoted(text) + " is not an NQN, an IQN or an SRP port id (0x and 32 hex digits);"
                                + " write one such as nqn.2026-12.com.example:web1, of at most 223 bytes"));
    }

    private Export export() {
        if (anyHost && !hosts.isEmpty()) {
            throw new InputException("--allow-host and --allow-any-host contradict each other; give one of them");
        }
        for (Address address : listen) {
            if (hosts.isEmpty()
                    && !anyHost
                    && !SocketAddresses.resolve(address).getAddress().isLoopbackAddress()) {
                throw new InputException("other machines can reach " + address
                        + "; say who may connect with --allow-host HOST, or give --allow-any-host");
            }
        }
        return new Export(
                Export.DEFAULT_NQN,
                volumes.stream().map(VolumeSpec::parse).toList(),
                hosts.stream().map(ServeCommand::parseHostName).collect(Collectors.toSet()),
                hosts.isEmpty());
    }
}
