package io.blockwire.target.config.toml;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostRules;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A configuration file together with the fragments in the folder beside it. */
public final class ConfigLoader {
    private static final String SUFFIX = ".toml";
    /** A message lists the listeners only if there are at most this many. */
    private static final int QUOTED_LISTENERS = 16;
    /** The comparisons of names that all suggestions for misspelt hosts may take together. */
    private static final int NAME_COMPARISONS = 20_000;

    private final ConfigFile main;
    private final List<Address> addresses;
    private final List<ConfigFile> files = new ArrayList<>();
    /** By the name of their table, and by NQN and IQN. */
    private final Map<String, HostRules> hosts = new HashMap<>();

    private final Map<String, HostRules> rules = new HashMap<>();
    private final Set<Secret> hostSecrets = new HashSet<>();
    private final Set<Secret> targetSecrets = new HashSet<>();

    /** For each name, NQN, IQN and path in use, where it was first written. */
    private final Map<String, String> taken = new HashMap<>();

    private final List<Export> exports = new ArrayList<>();
    private int volumes;
    private long ramLeft;
    private int comparisonsLeft = NAME_COMPARISONS;

    /** {@code ramBytes} is what all {@code ram:} volumes may take together. */
    public ConfigLoader(Path file, long ramBytes) {
        ramLeft = ramBytes;
        main = new ConfigFile(file, null);
        addresses = main.listeners.stream().map(ListenerConfig::address).toList();
        files.add(main);
        fragments(file).forEach(fragment -> files.add(new ConfigFile(fragment, main)));
        // A host that nobody defines may be hidden in a file with a mistake, which is no fault of its user.
        boolean hostsMayBeMissing = files.stream().anyMatch(each -> !each.problems.isEmpty());
        files.forEach(this::addHosts);
        files.forEach(each -> addExports(each, hostsMayBeMissing));
    }

    /** {@code blockwire.d} for {@code blockwire.toml}. */
    public static Path fragmentFolder(Path file) {
        return file.resolveSibling(String.valueOf(file.getFileName()).replaceFirst("(?i)\\" + SUFFIX + "$", "") + ".d");
    }

    /** Hidden files and other endings are left alone: editors and half-done copies make those. */
    private List<Path> fragments(Path file) {
        try (Stream<Path> children = Files.list(fragmentFolder(file))) {
            return children.filter(child -> String.valueOf(child.getFileName()).matches("(?is)[^.].*\\" + SUFFIX))
                    .sorted()
                    .toList();
        } catch (NoSuchFileException | NotDirectoryException e) {
            return List.of();
        } catch (IOException e) {
            main.complain(0, "its folder " + fragmentFolder(file) + " cannot be read: " + Platform.reason(e));
            return List.of();
        }
    }

    private void addHosts(ConfigFile file) {
        file.hosts.forEach((name, table) -> {
            HostRules host = table.value();
            String here = file.path + ":" + table.line();
            String where = taken.putIfAbsent("host " + name, here);
            String shared = host.names().stream()
                    .filter(each -> differ(rules.get(each), host))
                    .findFirst()
                    .orElse(null);
            if (host.names().isEmpty()) {
                return;
            } else if (!hosts.getOrDefault(name, host).equals(host)) {
                file.complain(
                        table.line(),
                        "host " + SafeText.quoted(name) + " has another NQN, IQN, secret or limit at " + where);
            } else if (shared != null) {
                file.complain(
                        table.line(), shared + " has other secrets or limits at " + taken.get("host name " + shared));
            } else if (reflects(host.credentials())) {
                file.complain(table.line(), "a host's secret is also a target's in another table; make them differ");
            } else {
                hosts.put(name, host);
                remember(host.credentials());
                host.names().forEach(each -> {
                    rules.put(each, host);
                    taken.putIfAbsent("host name " + each, here);
                });
            }
        });
    }

    /** RFC 7143, 9.2.1: the target would answer, for one host, the challenge that it put to another. */
    private boolean reflects(@Nullable Credentials secrets) {
        return secrets != null
                && (targetSecrets.contains(secrets.host())
                        || (secrets.target() != null && hostSecrets.contains(secrets.target())));
    }

    private void remember(@Nullable Credentials secrets) {
        if (secrets != null) {
            hostSecrets.add(secrets.host());
            if (secrets.target() != null) {
                targetSecrets.add(secrets.target());
            }
        }
    }

    private static boolean differ(@Nullable HostRules first, HostRules second) {
        return first != null && !first.equals(second) && !(first.isPlain() && second.isPlain());
    }

    /** A file with a mistake adds none of its exports. */
    private void addExports(ConfigFile file, boolean hostsMayBeMissing) {
        Map<String, String> claims = new HashMap<>();
        List<Export> added = new ArrayList<>();
        int count = volumes;
        long ram = ramLeft;
        for (ConfigFile.Draft draft : file.exports) {
            boolean distinct = claim(file, claims, "export " + SafeText.quoted(draft.name()), draft.line())
                    && claim(file, claims, "the NQN " + draft.nqn(), draft.line());
            SortedMap<Integer, VolumeSpec> specs = new TreeMap<>();
            draft.volumes().forEach((number, spec) -> {
                specs.put(number, spec.value());
                spec.value().identifiers().claims().forEach(id -> claim(file, claims, id, spec.line()));
                if (spec.value().kind().isNamed()) {
                    claim(file, claims, SafeText.quoted(spec.value().place()), spec.line());
                }
            });
            checkReadOnlyHosts(file, draft);
            ram = takeRam(file, draft, ram);
            count += specs.size();
            if (count > Limits.VOLUMES || exports.size() + added.size() == Limits.EXPORTS) {
                file.complain(
                        draft.line(),
                        "there may be at most " + Limits.EXPORTS + " exports and " + Limits.VOLUMES + " volumes");
                return;
            }
            added.add(new Export(
                    draft.name(),
                    draft.nqn(),
                    draft.iqn(),
                    specs,
                    draft.rates(),
                    hostsOf(file, draft.hosts(), hostsMayBeMissing),
                    hostsOf(file, draft.readOnlyHosts(), hostsMayBeMissing),
                    draft.anyHost(),
                    listenersOf(file, draft),
                    draft.modelAndSerial()));
            // Names that differ may give the same IQN, which is no matter where no SCSI host can ask for it.
            if (distinct && added.getLast().isOnScsi(addresses)) {
                claim(file, claims, "the IQN " + draft.iqn(), draft.line());
            }
        }
        if (file.problems.isEmpty()) {
            taken.putAll(claims);
            exports.addAll(added);
            volumes = count;
            ramLeft = ram;
        }
    }

    /** Where any host may write, a table that is lost must not make its host one of those. */
    private void checkReadOnlyHosts(ConfigFile file, ConfigFile.Draft draft) {
        for (TomlSection.At<String> host : draft.readOnlyHosts()) {
            if (draft.anyHost()
                    && !hosts.containsKey(host.value())
                    && Export.hostName(host.value()).isEmpty()) {
                file.complain(
                        host.line(),
                        "host " + SafeText.quoted(host.value()) + " has no sound table, and would be let in to write");
            }
        }
    }

    private static long takeRam(ConfigFile file, ConfigFile.Draft draft, long available) {
        long left = available;
        for (TomlSection.At<VolumeSpec> spec : draft.volumes().values()) {
            long size =
                    spec.value().kind() == VolumeSpec.Kind.RAM ? spec.value().size() : 0;
            if (size > left) {
                file.complain(
                        spec.line(),
                        "only " + Sizes.format(left) + " of this machine's memory is left for ram: volumes");
            } else {
                left -= size;
            }
        }
        return left;
    }

    private boolean claim(ConfigFile file, Map<String, String> claims, String what, int line) {
        String first = taken.containsKey(what) ? taken.get(what) : claims.putIfAbsent(what, file.path + ":" + line);
        if (first != null) {
            file.complain(line, what + " is already used at " + first);
        }
        return first == null;
    }

    private Set<String> hostsOf(ConfigFile file, List<TomlSection.At<String>> list, boolean hostsMayBeMissing) {
        Set<String> names = new HashSet<>();
        for (TomlSection.At<String> written : list) {
            String name = written.value();
            HostRules table = hosts.get(name);
            Set<String> found = table != null
                    ? table.names()
                    : Export.hostName(name).map(Set::of).orElse(Set.of());
            names.addAll(found);
            // Otherwise a mistake in the file that has its table would let it in without its secret.
            if (table == null
                    && found.stream().map(rules::get).anyMatch(host -> host != null && host.credentials() != null)) {
                file.complain(
                        written.line(),
                        SafeText.quoted(name) + " has a secret; write the name of its [host.NAME] instead");
            }
            if (found.isEmpty() && !hostsMayBeMissing && !taken.containsKey("host " + name)) {
                file.complain(
                        written.line(),
                        SafeText.quoted(name) + " is neither an NQN, an IQN nor the name of a [host.NAME]"
                                + suggestHost(name));
            }
        }
        return names;
    }

    /** Each suggestion compares the name with every table's, so only the first mistakes get one. */
    private String suggestHost(String name) {
        if (comparisonsLeft <= 0) {
            return "";
        }
        comparisonsLeft -= hosts.size();
        return TomlSection.nearest(name, hosts.keySet())
                .filter(near -> near.length() <= Limits.NAME_LENGTH)
                .map(near -> "; the nearest is '" + near + "'")
                .orElse("");
    }

    private Set<Address> listenersOf(ConfigFile file, ConfigFile.Draft draft) {
        for (TomlSection.At<Address> address : draft.listeners()) {
            if (!addresses.contains(address.value())) {
                file.complain(
                        address.line(),
                        address.value() + " is not among the listeners"
                                + (addresses.size() > QUOTED_LISTENERS ? "" : ", which are " + addresses));
            }
        }
        return draft.listeners().stream().map(TomlSection.At::value).collect(Collectors.toSet());
    }

    /** The files that it was read from, those of secrets too. */
    public List<Path> sources() {
        return files.stream()
                .flatMap(file -> Stream.concat(Stream.of(file.path), file.secretFiles.stream()))
                .toList();
    }

    /** Every mistake, in the order of files and lines. */
    public List<ConfigProblem> problems() {
        return files.stream()
                .flatMap(file -> file.problems.stream().sorted(Comparator.comparingInt(ConfigProblem::line)))
                .toList();
    }

    /** What is valid but probably not meant, each as {@code FILE:LINE: CAUSE}, in the order of files and lines. */
    public List<String> warnings() {
        return files.stream()
                .flatMap(file -> file.warnings.stream().sorted(Comparator.comparingInt(ConfigProblem::line)))
                .map(ConfigProblem::toString)
                .toList();
    }

    /** What the main file and the sound fragments say. Throws if the main file has a mistake. */
    public ServiceConfig service() {
        if (!main.problems.isEmpty()) {
            throw new InputException(ConfigProblem.summary(problems()));
        }
        return new ServiceConfig(main.listeners, exports, rules, problems(), warnings());
    }
}
