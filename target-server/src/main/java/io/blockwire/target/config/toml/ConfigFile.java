package io.blockwire.target.config.toml;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.target.config.ApiConfig;
import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.auth.SecretFile;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The contents of one configuration file, either the main file or a fragment (an additional file). {@link ConfigLoader}
 * then resolves its host and listener names across all files. The thread that loads the configuration owns it.
 */
final class ConfigFile {

    final Path path;
    private final Path folder;
    final List<ConfigProblem> problems = new ArrayList<>();
    final List<ConfigProblem> warnings = new ArrayList<>();
    final List<ListenerConfig> listeners = new ArrayList<>();
    /** The {@code [host.NAME]} tables, by NAME. */
    final Map<String, LocatedValue<HostSettings>> hosts = new LinkedHashMap<>();

    final List<UnresolvedExport> exports = new ArrayList<>();
    /** The security that each host table names, by each of the host's names, whether or not the table is valid. */
    final Map<String, Set<HostSecurity.Part>> namedSecurity = new HashMap<>();

    final List<Path> secretFiles = new ArrayList<>();
    final List<StorageConfig> storages = new ArrayList<>();
    private CephSettings ceph;
    private @Nullable ApiConfig api;

    /** An {@code [export.NAME]} table whose hosts and listeners have not been looked up yet. */
    record UnresolvedExport(
            String name,
            int line,
            String nqn,
            String iqn,
            SortedMap<Integer, LocatedValue<VolumeSpec>> volumes,
            Map<Integer, Rate> rates,
            List<LocatedValue<String>> hosts,
            List<LocatedValue<String>> readOnlyHosts,
            boolean anyHost,
            List<LocatedValue<Address>> listeners,
            ModelAndSerial modelAndSerial) {}

    /**
     * Reads the file. {@code main} is the main file if this file is a fragment (an additional file), and otherwise
     * null.
     */
    ConfigFile(Path path, @Nullable ConfigFile main) {
        this.path = path;
        ceph = main == null ? CephSettings.DEFAULT : main.ceph;
        folder = realFolderOf(path);
        ConfigText.read(path, problems).flatMap(this::parse).ifPresent(root -> read(root, main != null));
    }

    /**
     * Returns the file's folder without symbolic links, so that relative volume paths resolve to the same result by
     * whichever path the file was named.
     */
    private static Path realFolderOf(Path file) {
        Path folder = Objects.requireNonNullElse(file.toAbsolutePath().getParent(), file);
        try {
            return folder.toRealPath();
        } catch (IOException e) {
            return folder; // reading the file will fail too, and report the cause
        }
    }

    /** Returns the {@code [api]} table's settings, or null if the file has none. */
    @Nullable
    ApiConfig api() {
        return api;
    }

    void addProblem(int line, String cause) {
        problems.add(new ConfigProblem(path, line, cause));
    }

    private void addWarning(int line, Optional<String> cause) {
        cause.ifPresent(text -> warnings.add(new ConfigProblem(path, line, text)));
    }

    /** Parses the text. Only the first syntax error is reported, because the text after it cannot be interpreted. */
    private Optional<TomlSection> parse(String text) {
        if (text.isBlank()) {
            addProblem(
                    0, "the file is empty, which may be due to a failed write; if it should be empty, add a comment");
        }
        try {
            return Optional.of(new TomlSection(path, TomlReader.read(text), 1, problems));
        } catch (TomlException e) {
            addProblem(e.line(), String.valueOf(e.getMessage()));
            return Optional.empty();
        }
    }

    private void read(TomlSection root, boolean isFragment) {
        root.allowOnly("listen", "export", "host", "ceph", "storage", "api");
        if (!root.has("listen")) {
            listeners.addAll(ListenerConfig.of(List.of(Address.parse(Address.LOOPBACK))));
        } else if (isFragment) {
            addProblem(
                    root.lineOf("listen"),
                    "a fragment may have only exports, hosts and [ceph]; listeners belong in the main file");
        } else {
            root.members("listen").forEach(member -> readListener(root, member));
        }
        root.table("ceph").ifPresent(this::readCeph);
        if (isFragment) {
            Stream.of("storage", "api")
                    .filter(root::has)
                    .forEach(key ->
                            addProblem(root.lineOf(key), "[" + key + "] belongs in the main file, not in a fragment"));
        } else {
            storages.addAll(ManagementTableReader.readStorages(root, folder, ceph));
            api = root.table("api")
                    .flatMap(table -> ManagementTableReader.readApi(table, root, folder, this::resolveSecretFile))
                    .orElse(null);
        }
        root.tables("host", "[host.NAME]").forEach(this::readHost);
        root.tables("export", "[export.NAME]").forEach(this::readExport);
    }

    private void readCeph(TomlSection section) {
        String inherited = ceph.keyring();
        ceph = CephTableReader.read(section, folder, ceph);
        if (!ceph.keyring().equals(inherited)) {
            addWarning(section.lineOf("keyring"), ConfigWarnings.forSecretFile(Path.of(ceph.keyring())));
        }
    }

    private void readListener(TomlSection root, LocatedValue<?> member) {
        Optional<ListenerConfig> listener;
        if (member.value() instanceof TomlTable table) {
            TomlSection section = root.child(table, member.line());
            if (section.allowOnly("address", "ana", "domain", "tls") && !section.has("address")) {
                addProblem(member.line(), "this listener has no 'address'");
            }
            PathState state = section.value("ana", text -> EnumNames.parse(PathState.class, text.replace('_', '-')))
                    .orElse(PathState.OPTIMIZED);
            String domain = section.value("domain", text -> text.toLowerCase(Locale.ROOT))
                    .filter(section::checkName)
                    .orElse(ListenerConfig.DEFAULT_DOMAIN);
            TlsMode tls = section.value("tls", text -> EnumNames.parse(TlsMode.class, text))
                    .orElse(TlsMode.OPTIONAL);
            Optional<Address> address = section.value("address", Address::parse);
            Predicate<Address> takesMode = each -> !section.has("tls") || each.scheme() == Address.Scheme.NVME_TCP;
            address.filter(takesMode.negate())
                    .ifPresent(each ->
                            addProblem(section.lineOf("tls"), "tls: " + each + " cannot carry TLS; only nvme+tcp can"));
            listener = address.filter(takesMode).map(each -> new ListenerConfig(each, state, domain, tls));
        } else {
            listener = root.scalar("listen", member, Address::parse)
                    .map(address -> new ListenerConfig(address, PathState.OPTIMIZED));
        }
        listener.ifPresent(added -> {
            if (listeners.size() == Limits.LISTENERS) {
                addProblem(member.line(), "there may be at most " + Limits.LISTENERS + " listeners");
            } else if (listeners.stream().anyMatch(other -> other.address().equals(added.address()))) {
                addProblem(member.line(), added.address() + " is listed twice");
            } else if (Stream.concat(listeners.stream(), Stream.of(added))
                            .map(ListenerConfig::domain)
                            .distinct()
                            .count()
                    > Limits.TRUST_DOMAINS) {
                addProblem(member.line(), "there may be at most " + Limits.TRUST_DOMAINS + " trust domains");
            } else {
                listeners.add(added);
            }
        });
    }

    private void readHost(String name, TomlSection section) {
        section.checkName(name);
        HostSettings settings = HostTableReader.read(name, section, this::resolveSecretFile);
        hosts.put(name, new LocatedValue<>(settings, section.line()));
        HostTableReader.NAME_KEYS.stream()
                .flatMap(key -> section.members(key).stream())
                .flatMap(member -> Export.parseHostName(String.valueOf(member.value())).stream())
                .forEach(host -> namedSecurity
                        .computeIfAbsent(host, _ -> new HashSet<>())
                        .addAll(HostTableReader.partsNamedIn(section)));
        for (String each : settings.names()) {
            String key = SrpPortId.isValid(each) ? HostTableReader.SRP_PORT_ID : Nqn.isValid(each) ? "nqn" : "iqn";
            addWarning(section.lineOf(key), ConfigWarnings.forHostName(each));
        }
        addWarning(section.lineOf(HostTableReader.SRP_PORT_ID), ConfigWarnings.forSrpHost(name, settings));
    }

    /** Returns the path of a secret file, adds it to {@link #secretFiles}, and warns if all users may read it. */
    private Path resolveSecretFile(String name, int line) {
        secretFiles.add(SecretFile.parsePath(folder, name));
        addWarning(line, ConfigWarnings.forSecretFile(secretFiles.getLast()));
        return secretFiles.getLast();
    }

    private void readExport(String name, TomlSection section) {
        String heading = "[export." + (section.checkName(name) ? name : "NAME") + ".volume.1]";
        section.allowOnly(
                "hosts", "read-only-hosts", "allow-any-host", "listen", "nqn", "iqn", "model", "serial", "volume");
        String nqn = section.value("nqn", Nqn::checked).orElse(Export.NQN_PREFIX + name);
        List<LocatedValue<String>> allowed = section.values("hosts", text -> text);
        boolean anyHost = section.flag("allow-any-host");
        if (nqn.equals(Nqn.DISCOVERY)) {
            addProblem(section.lineOf("nqn"), "that NQN is reserved for the discovery service");
        }
        if (anyHost && !allowed.isEmpty()) {
            addProblem(
                    section.lineOf("allow-any-host"),
                    "'hosts' and 'allow-any-host' contradict each other; keep one of them");
        }
        if (section.has("listen") && section.members("listen").isEmpty()) {
            addProblem(section.lineOf("listen"), "name at least one listener, or omit 'listen' to use all listeners");
        }
        SortedMap<Integer, LocatedValue<VolumeSpec>> volumes = new TreeMap<>();
        Map<Integer, Rate> rates = new HashMap<>();
        section.tables("volume", heading).forEach((number, volume) -> {
            if (!number.matches("[1-9]\\d{0,3}") || Integer.parseInt(number) > Limits.VOLUMES) {
                addProblem(
                        volume.line(), SafeText.quoted(number) + " is not a volume number; use 1 to " + Limits.VOLUMES);
            } else {
                rates.put(Integer.valueOf(number), volume.rate());
                readVolume(volume)
                        .ifPresent(spec -> volumes.put(
                                Integer.valueOf(number), new LocatedValue<>(spec, volume.lineOf("source"))));
            }
        });
        List<LocatedValue<String>> readOnlyHosts = section.values("read-only-hosts", text -> text);
        Stream.concat(allowed.stream(), readOnlyHosts.stream())
                .forEach(host -> addWarning(
                        host.line(), Export.parseHostName(host.value()).flatMap(ConfigWarnings::forHostName)));
        exports.add(new UnresolvedExport(
                name,
                section.line(),
                nqn,
                section.value("iqn", Iqn::checked).orElse(Export.iqnFor(name)),
                volumes,
                rates,
                allowed,
                readOnlyHosts,
                anyHost,
                section.values("listen", Address::parse),
                IdentifierReader.readModelAndSerial(section)));
    }

    private Optional<VolumeSpec> readVolume(TomlSection section) {
        int problemsBefore = problems.size();
        if (section.allowOnly(
                        "source",
                        "size",
                        "block",
                        "read-only",
                        "iops",
                        "bandwidth",
                        "uuid",
                        "nguid",
                        "eui64",
                        "naa",
                        "serial")
                && !section.has("source")) {
            addProblem(section.line(), "this volume has no 'source', such as \"file:disk.img\"");
        }
        int block = section.value("block", text -> VolumeSpec.checkBlockSize(Sizes.parse(text)))
                .orElse(0);
        long size = section.value(
                        "size",
                        text -> new VolumeSpec(VolumeSpec.Kind.NULL, null, VolumeSpec.parseSize(text), block, false)
                                .size())
                .orElse(0L);
        boolean readOnly = section.flag("read-only");
        VolumeIdentifiers identifiers = IdentifierReader.readVolumeIdentifiers(section);

        return problems.size() > problemsBefore
                ? Optional.empty()
                : section.value(
                        "source",
                        text -> VolumeSpec.parse(text, folder, ceph, size, block, readOnly)
                                .with(identifiers));
    }
}
