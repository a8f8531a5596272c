package io.blockwire.target.config;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.Choices;
import io.blockwire.wire.text.Sizes;
import io.blockwire.wire.text.Text;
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
import org.tomlj.Toml;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlTable;

/** What one file says, before the names in it are looked up among all files. */
final class ConfigFile {
    private static final Pattern NAME =
            Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0," + (Limits.NAME_LENGTH - 1) + "}");

    final Path path;
    private final Path folder;
    final List<Problem> problems = new ArrayList<>();
    final List<Listener> listeners = new ArrayList<>();
    final Map<String, Section.At<HostRules>> hosts = new LinkedHashMap<>();
    final List<Draft> exports = new ArrayList<>();
    final List<Path> secretFiles = new ArrayList<>();
    private CephSettings ceph;

    /** An export whose hosts and listeners are still as they were written. */
    record Draft(
            String name,
            int line,
            String nqn,
            String iqn,
            SortedMap<Integer, Section.At<VolumeSpec>> volumes,
            Map<Integer, Rate> rates,
            List<Section.At<String>> hosts,
            List<Section.At<String>> readOnlyHosts,
            boolean anyHost,
            List<Section.At<Address>> listeners,
            Nameplate nameplate) {}

    /** {@code main} is null unless this is one of its fragments. */
    ConfigFile(Path path, @Nullable ConfigFile main) {
        this.path = path;
        ceph = main == null ? CephSettings.USUAL : main.ceph;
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
        problems.add(new Problem(path, line, cause));
    }

    /** After a syntax error the parser only guesses, so the first is all that is reported. */
    private Optional<Section> parse(String text) {
        if (text.isBlank()) {
            complain(0, "it is empty, as a write that failed would leave it; if that is meant, put a comment in it");
        }
        TomlParseResult result;
        try {
            result = Toml.parse(text);
        } catch (StackOverflowError e) {
            complain(0, "its brackets nest too deeply");
            return Optional.empty();
        } catch (RuntimeException | AssertionError e) {
            findSyntaxError(text.lines().toList());
            return Optional.empty();
        }
        if (result.hasErrors()) {
            complain(result.errors().getFirst());
            return Optional.empty();
        }
        return Optional.of(new Section(path, result, 1, problems));
    }

    private void complain(TomlParseError error) {
        complain(
                error.position().line(),
                "not valid TOML at column " + error.position().column() + ": " + error.getMessage());
    }

    /** The parser throws on some of its own guesses, and then names no place. It is asked about fewer lines. */
    private void findSyntaxError(List<String> lines) {
        List<TomlParseError> errors = List.of();
        int taken = 0;
        int broken = lines.size();
        while (broken - taken > 1) {
            int middle = (taken + broken) / 2;
            try {
                errors = Toml.parse(String.join("\n", lines.subList(0, middle)) + "\n")
                        .errors();
                taken = middle;
            } catch (RuntimeException | AssertionError | StackOverflowError e) {
                broken = middle;
            }
        }
        if (!errors.isEmpty() && errors.getFirst().position().line() <= taken) {
            complain(errors.getFirst());
        } else {
            complain(broken, "not valid TOML: check its brackets, commas and quotes");
        }
    }

    private void read(Section top, boolean fragment) {
        top.allowOnly("listen", "export", "host", "ceph");
        if (!top.has("listen")) {
            listeners.addAll(Listener.of(List.of(Address.parse(Address.LOOPBACK))));
        } else if (fragment) {
            complain(
                    top.lineOf("listen"),
                    "a fragment has only exports, hosts and [ceph]; listeners belong in the main file");
        } else {
            top.members("listen").forEach(member -> readListener(top, member));
        }
        top.table("ceph").ifPresent(table -> ceph = RbdSource.readSettings(table, folder, ceph));
        top.tables("host", "[host.NAME]").forEach(this::readHost);
        top.tables("export", "[export.NAME]").forEach(this::readExport);
    }

    private void readListener(Section top, Section.At<?> member) {
        Optional<Listener> listener;
        if (member.value() instanceof TomlTable table) {
            Section section = top.child(table, member.line());
            if (section.allowOnly("address", "ana", "domain") && !section.has("address")) {
                complain(member.line(), "this listener has no 'address'");
            }
            PathState state = section.value("ana", text -> Choices.parse(PathState.class, text.replace('_', '-')))
                    .orElse(PathState.OPTIMIZED);
            String domain = section.value("domain", text -> text.toLowerCase(Locale.ROOT))
                    .filter(name -> checkName(name, section))
                    .orElse(Listener.DEFAULT_DOMAIN);
            listener = section.value("address", Address::parse).map(address -> new Listener(address, state, domain));
        } else {
            listener = top.scalar("listen", member, Address::parse)
                    .map(address -> new Listener(address, PathState.OPTIMIZED));
        }
        listener.ifPresent(added -> {
            if (listeners.size() == Limits.LISTENERS) {
                complain(member.line(), "there may be at most " + Limits.LISTENERS + " listeners");
            } else if (listeners.stream().anyMatch(other -> other.address().equals(added.address()))) {
                complain(member.line(), added.address() + " is listed twice");
            } else if (Stream.concat(listeners.stream(), Stream.of(added))
                            .map(Listener::domain)
                            .distinct()
                            .count()
                    > Limits.TRUST_DOMAINS) {
                complain(member.line(), "there may be at most " + Limits.TRUST_DOMAINS + " domains");
            } else {
                listeners.add(added);
            }
        });
    }

    private boolean checkName(String name, Section section) {
        boolean valid = NAME.matcher(name).matches();
        if (!valid) {
            complain(
                    section.line(),
                    Text.quoted(name) + " is not a name; use up to " + Limits.NAME_LENGTH
                            + " letters, digits, '.', '-' and '_'");
        }
        return valid;
    }

    private void readHost(String name, Section section) {
        checkName(name, section);
        hosts.put(name, new Section.At<>(HostTable.read(name, section, this::secretFile), section.line()));
    }

    private Path secretFile(String name) {
        secretFiles.add(folder.resolve(Secret.file(name)));
        return secretFiles.getLast();
    }

    private void readExport(String name, Section section) {
        checkName(name, section);
        section.allowOnly(
                "hosts", "read-only-hosts", "allow-any-host", "listen", "nqn", "iqn", "model", "serial", "volume");
        String nqn = section.value("nqn", Nqn::checked).orElse(Export.NQN_PREFIX + name);
        List<Section.At<String>> allowed = section.values("hosts", text -> text);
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
        SortedMap<Integer, Section.At<VolumeSpec>> volumes = new TreeMap<>();
        Map<Integer, Rate> rates = new HashMap<>();
        section.tables("volume", "[export." + name + ".volume.1]").forEach((number, volume) -> {
            if (!number.matches("[1-9]\\d{0,3}") || Integer.parseInt(number) > Limits.VOLUMES) {
                complain(volume.line(), Text.quoted(number) + " is not a volume's number; use 1 to " + Limits.VOLUMES);
            } else {
                rates.put(Integer.valueOf(number), volume.rate());
                readVolume(volume)
                        .ifPresent(spec ->
                                volumes.put(Integer.valueOf(number), new Section.At<>(spec, volume.lineOf("source"))));
            }
        });
        exports.add(new Draft(
                name,
                section.line(),
                nqn,
                section.value("iqn", Iqn::checked).orElse(Export.iqnFor(name)),
                volumes,
                rates,
                allowed,
                section.values("read-only-hosts", text -> text),
                anyHost,
                section.values("listen", Address::parse),
                Nameplate.read(section)));
    }

    private Optional<VolumeSpec> readVolume(Section section) {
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
        Badge badge = Badge.read(section);

        return problems.size() > before
                ? Optional.empty()
                : section.value(
                        "source",
                        text -> VolumeSpec.parse(text, folder, ceph, size, block, readOnly)
                                .with(badge));
    }
}
