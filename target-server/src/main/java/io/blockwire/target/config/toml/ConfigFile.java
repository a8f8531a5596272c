package io.blockwire.target.config.toml;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostRules;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one file says, before the names in it are looked up among all files. */
final class ConfigFile {
    private static final Pattern NAME =
            Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0," + (Limits.NAME_LENGTH - 1) + "}");

    final Path path;
    private final Path folder;
    final List<ConfigProblem> problems = new ArrayList<>();
    final List<ConfigProblem> warnings = new ArrayList<>();
    final List<ListenerConfig> listeners = new ArrayList<>();
    final Map<String, TomlSection.At<HostRules>> hosts = new LinkedHashMap<>();
    final List<Draft> exports = new ArrayList<>();
    final List<Path> secretFiles = new ArrayList<>();
    private CephSettings ceph;

    /** An export whose hosts and listeners are still as they were written. */
    record Draft(
            String name,
            int line,
            String nqn,
            String iqn,
            SortedMap<Integer, TomlSection.At<VolumeSpec>> volumes,
            Map<Integer, Rate> rates,
            List<TomlSection.At<String>> hosts,
            List<TomlSection.At<String>> readOnlyHosts,
            boolean anyHost,
            List<TomlSection.At<Address>> listeners,
            ModelAndSerial modelAndSerial) {}

    /** {@code main} is null unless this is one of its fragments. */
    ConfigFile(Path path, @Nullable ConfigFile main) {
        this.path = path;
        ceph = main == null ? CephSettings.DEFAULT : main.ceph;
        folder = realFolderOf(path);
        ConfigText.read(path, problems).flatMap(this::parse).ifPresent(top -> read(top, main != null));
    }

    /** So that a volume's path is the same, whichever way the file was named. */
    private static Path realFolderOf(Path file) {
        Path folder = Objects.requireNonNullElse(file.toAbsolutePath().getParent(), file);
        try {
            return folder.toRealPath();
        } catch (IOException e) {
            return folder; // reading the file fails too, and says why
        }
    }

    void complain(int line, String cause) {
        problems.add(new ConfigProblem(path, line, cause));
    }

    private void warn(int line, Optional<String> cause) {
        cause.ifPresent(text -> warnings.add(new ConfigProblem(path, line, text)));
    }

    /** Only the first syntax error is reported, since what follows it could only be guessed at. */
    private Optional<TomlSection> parse(String text) {
        if (text.isBlank()) {
            complain(0, "it is empty, as a write that failed would leave it; if that is meant, put a comment in it");
        }
        try {
            return Optional.of(new TomlSection(path, TomlReader.read(text), 1, problems));
        } catch (TomlException e) {
            complain(e.line(), String.valueOf(e.getMessage()));
            return Optional.empty();
        }
    }

    private void read(TomlSection top, boolean fragment) {
        top.allowOnly("listen", "export", "host", "ceph");
        if (!top.has("listen")) {
            listeners.addAll(ListenerConfig.of(List.of(Address.parse(Address.LOOPBACK))));
        } else if (fragment) {
            complain(
                    top.lineOf("listen"),
                    "a fragment has only exports, hosts and [ceph]; listeners belong in the main file");
        } else {
            top.members("listen").forEach(member -> readListener(top, member));
        }
        top.table("ceph").ifPresent(this::readCeph);
        top.tables("host", "[host.NAME]").forEach(this::readHost);
        top.tables("export", "[export.NAME]").forEach(this::readExport);
    }

    private void readCeph(TomlSection section) {
        String inherited = ceph.keyring();
        ceph = CephSectionReader.read(section, folder, ceph);
        if (!ceph.keyring().equals(inherited)) {
            warn(section.lineOf("keyring"), ConfigWarnings.ofSecretFile(Path.of(ceph.keyring())));
        }
    }

    private void readListener(TomlSection top, TomlSection.At<?> member) {
        Optional<ListenerConfig> listener;
        if (member.value() instanceof TomlTable table) {
            TomlSection section = top.child(table, member.line());
            if (section.allowOnly("address", "ana", "domain") && !section.has("address")) {
                complain(member.line(), "this listener has no 'address'");
            }
            PathState state = section.value("ana", text -> EnumNames.parse(PathState.class, text.replace('_', '-')))
                    .orElse(PathState.OPTIMIZED);
            String domain = section.value("domain", text -> text.toLowerCase(Locale.ROOT))
                    .filter(name -> checkName(name, section))
                    .orElse(ListenerConfig.DEFAULT_DOMAIN);
            listener =
                    section.value("address", Address::parse).map(address -> new ListenerConfig(address, state, domain));
        } else {
            listener = top.scalar("listen", member, Address::parse)
                    .map(address -> new ListenerConfig(address, PathState.OPTIMIZED));
        }
        listener.ifPresent(added -> {
            if (listeners.size() == Limits.LISTENERS) {
                complain(member.line(), "there may be at most " + Limits.LISTENERS + " listeners");
            } else if (listeners.stream().anyMatch(other -> other.address().equals(added.address()))) {
                complain(member.line(), added.address() + " is listed twice");
            } else if (Stream.concat(listeners.stream(), Stream.of(added))
                            .map(ListenerConfig::domain)
                            .distinct()
                            .count()
                    > Limits.TRUST_DOMAINS) {
                complain(member.line(), "there may be at most " + Limits.TRUST_DOMAINS + " domains");
            } else {
                listeners.add(added);
            }
        });
    }

    private boolean checkName(String name, TomlSection section) {
        boolean valid = NAME.matcher(name).matches();
        if (!valid) {
            complain(
                    section.line(),
                    SafeText.quoted(name) + " is not a name; use up to " + Limits.NAME_LENGTH
                            + " letters, digits, '.', '-' and '_'");
        }
        return valid;
    }

    private void readHost(String name, TomlSection section) {
        checkName(name, section);
        HostRules rules = HostTable.read(name, section, this::secretFile);
        hosts.put(name, new TomlSection.At<>(rules, section.line()));
        for (String each : rules.names()) {
            warn(section.lineOf(Nqn.isValid(each) ? "nqn" : "iqn"), ConfigWarnings.ofHostName(each));
        }
    }

    private Path secretFile(String name, int line) {
        secretFiles.add(folder.resolve(Secret.parsePath(name)));
        warn(line, ConfigWarnings.ofSecretFile(secretFiles.getLast()));
        return secretFiles.getLast();
    }

    private void readExport(String name, TomlSection section) {
        String heading = "[export." + (checkName(name, section) ? name : "NAME") + ".volume.1]";
        section.allowOnly(
                "hosts", "read-only-hosts", "allow-any-host", "listen", "nqn", "iqn", "model", "serial", "volume");
        String nqn = section.value("nqn", Nqn::checked).orElse(Export.NQN_PREFIX + name);
        List<TomlSection.At<String>> allowed = section.values("hosts", text -> text);
        boolean anyHost = section.flag("allow-any-host");
        if (nqn.equals(Nqn.DISCOVERY)) {
            complain(section.lineOf("nqn"), "that NQN is the discovery service's");
        }
        if (anyHost && !allowed.isEmpty()) {
            complain(
                    section.lineOf("allow-any-host"),
                    "'hosts' and 'allow-any-host' contradict each other; keep one of them");
        }
        if (section.has("listen") && section.members("listen").isEmpty()) {
            complain(section.lineOf("listen"), "name at least one listener, or leave 'listen' out for all");
        }
        SortedMap<Integer, TomlSection.At<VolumeSpec>> volumes = new TreeMap<>();
        Map<Integer, Rate> rates = new HashMap<>();
        section.tables("volume", heading).forEach((number, volume) -> {
            if (!number.matches("[1-9]\\d{0,3}") || Integer.parseInt(number) > Limits.VOLUMES) {
                complain(
                        volume.line(),
                        SafeText.quoted(number) + " is not a volume's number; use 1 to " + Limits.VOLUMES);
            } else {
                rates.put(Integer.valueOf(number), volume.rate());
                readVolume(volume)
                        .ifPresent(spec -> volumes.put(
                                Integer.valueOf(number), new TomlSection.At<>(spec, volume.lineOf("source"))));
            }
        });
        List<TomlSection.At<String>> readers = section.values("read-only-hosts", text -> text);
        Stream.concat(allowed.stream(), readers.stream())
                .forEach(host -> warn(host.line(), Export.hostName(host.value()).flatMap(ConfigWarnings::ofHostName)));
        exports.add(new Draft(
                name,
                section.line(),
                nqn,
                section.value("iqn", Iqn::checked).orElse(Export.iqnFor(name)),
                volumes,
                rates,
                allowed,
                readers,
                anyHost,
                section.values("listen", Address::parse),
                IdentifierReader.readModelAndSerial(section)));
    }

    private Optional<VolumeSpec> readVolume(TomlSection section) {
        int before = problems.size();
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
            complain(section.line(), "this volume has no 'source', such as \"file:disk.img\"");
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

        return problems.size() > before
                ? Optional.empty()
                : section.value(
                        "source",
                        text -> VolumeSpec.parse(text, folder, ceph, size, block, readOnly)
                                .with(identifiers));
    }
}
