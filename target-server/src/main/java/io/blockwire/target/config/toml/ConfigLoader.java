package io.blockwire.target.config.toml;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ManagementConfig;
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

/**
 * The loader of a main configuration file and its fragments, the {@code *.toml} files in the {@link #fragmentFolder}.
 * The constructor reads all files, resolves names across them, and collects every error. The calling thread owns it.
 */
public final class ConfigLoader {
    private static final String SUFFIX = ".toml";
    /** An error message lists the configured listeners only if there are at most this many. */
    private static final int MAX_LISTENERS_IN_MESSAGE = 16;
    /**
     * The most name comparisons, in total, that are spent on suggesting corrections for misspelt host names. It bounds
     * the time for a large file.
     */
    private static final int MAX_NAME_COMPARISONS = 20_000;

    private final ConfigFile main;
    private final List<Address> addresses;
    private final List<ConfigFile> files = new ArrayList<>();
    /** The settings of each valid {@code [host.NAME]} table, by NAME. */
    private final Map<String, HostSettings> settingsByTableName = new HashMap<>();

    /** The settings of the valid host tables, by each of the host's names. */
    private final Map<String, HostSettings> settingsByHostName = new HashMap<>();

    private final Set<Secret> hostSecrets = new HashSet<>();
    private final Set<Secret> targetSecrets = new HashSet<>();

    /** The {@code FILE:LINE} of the first use of each name, NQN, IQN, identifier and path that must be unique. */
    private final Map<String, String> firstUses = new HashMap<>();

    private final List<Export> exports = new ArrayList<>();
    private int volumeCount;
    private long ramBytesLeft;
    private int comparisonsLeft = MAX_NAME_COMPARISONS;

    /** Loads the configuration. {@code ramBytes} is the memory available to all {@code ram:} volumes together. */
    public ConfigLoader(Path file, long ramBytes) {
        ramBytesLeft = ramBytes;
        main = new ConfigFile(file, null);
        addresses = main.listeners.stream().map(ListenerConfig::address).toList();
        files.add(main);
        listFragments(file).forEach(fragment -> files.add(new ConfigFile(fragment, main)));
        // A file with an error may define hosts that could not be read. Files that name those hosts stay valid.
        boolean hostsMayBeMissing = files.stream().anyMatch(each -> !each.problems.isEmpty());
        files.forEach(this::addHosts);
        files.forEach(each -> addExports(each, hostsMayBeMissing));
    }

    /**
     * Returns the folder of a main file's fragments (additional configuration files): {@code blockwire.d} for
     * {@code blockwire.toml}.
     */
    public static Path fragmentFolder(Path file) {
        return file.resolveSibling(String.valueOf(file.getFileName()).replaceFirst("(?i)\\" + SUFFIX + "$", "") + ".d");
    }

    /**
     * Lists the configuration fragments. Hidden files and files not named {@code *.toml} are ignored, because editors
     * and unfinished copies leave such files.
     */
    private List<Path> listFragments(Path file) {
        try (Stream<Path> children = Files.list(fragmentFolder(file))) {
            return children.filter(child -> String.valueOf(child.getFileName()).matches("(?is)[^.].*\\" + SUFFIX))
                    .sorted()
                    .toList();
        } catch (NoSuchFileException | NotDirectoryException e) {
            return List.of();
        } catch (IOException e) {
            main.addProblem(
                    0, "the fragment folder " + fragmentFolder(file) + " cannot be read: " + Platform.reason(e));
            return List.of();
        }
    }

    private void addHosts(ConfigFile file) {
        file.hosts.forEach((name, table) -> {
            HostSettings host = table.value();
            String here = file.path + ":" + table.line();
            String where = firstUses.putIfAbsent("host " + name, here);
            String conflictingName = host.names().stream()
                    .filter(each -> conflict(settingsByHostName.get(each), host))
                    .findFirst()
                    .orElse(null);
            if (host.names().isEmpty()) {
                return;
            } else if (!settingsByTableName.getOrDefault(name, host).equals(host)) {
                file.addProblem(
                        table.line(),
                        "host " + SafeText.quoted(name)
                                + " is defined with another NQN, IQN, SRP port id, secret or limit at " + where);
            } else if (conflictingName != null) {
                file.addProblem(
                        table.line(),
                        conflictingName + " has other secrets or limits at "
                                + firstUses.get("host name " + conflictingName));
            } else if (allowsReflection(host.credentials())) {
                file.addProblem(
                        table.line(),
                        "one secret is used as both a host secret and a target secret,"
                                + " here and in another [host.NAME]; make them differ");
            } else {
                settingsByTableName.put(name, host);
                recordSecrets(host.credentials());
                host.names().forEach(each -> {
                    settingsByHostName.put(each, host);
                    firstUses.putIfAbsent("host name " + each, here);
                });
            }
        });
    }

    /**
     * Returns whether one secret would serve as both a host's and the target's secret. That allows a reflection attack,
     * in which the target is made to answer its own challenge on another connection (RFC 7143, 9.2.1).
     */
    private boolean allowsReflection(@Nullable Credentials secrets) {
        return secrets != null
                && (targetSecrets.contains(secrets.host())
                        || (secrets.target() != null && hostSecrets.contains(secrets.target())));
    }

    private void recordSecrets(@Nullable Credentials secrets) {
        if (secrets != null) {
            hostSecrets.add(secrets.host());
            if (secrets.target() != null) {
                targetSecrets.add(secrets.target());
            }
        }
    }

    private static boolean conflict(@Nullable HostSettings first, HostSettings second) {
        return first != null && !first.equals(second) && !(first.isDefault() && second.isDefault());
    }

    /** Resolves and adds the file's exports. If the file has any error, none of its exports are added. */
    private void addExports(ConfigFile file, boolean hostsMayBeMissing) {
        Map<String, String> fileUses = new HashMap<>();
        List<Export> added = new ArrayList<>();
        int count = volumeCount;
        long ram = ramBytesLeft;
        for (ConfigFile.UnresolvedExport export : file.exports) {
            boolean distinct = checkUnique(file, fileUses, "export " + SafeText.quoted(export.name()), export.line())
                    && checkUnique(file, fileUses, "the NQN " + export.nqn(), export.line());
            SortedMap<Integer, VolumeSpec> specs = new TreeMap<>();
            export.volumes().forEach((number, spec) -> {
                specs.put(number, spec.value());
                spec.value()
                        .identifiers()
                        .describeConfigured()
                        .forEach(id -> checkUnique(file, fileUses, id, spec.line()));
                if (spec.value().kind().isNamed()) {
                    checkUnique(file, fileUses, SafeText.quoted(spec.value().storeLocation()), spec.line());
                }
            });
            checkReadOnlyHosts(file, export);
            ram = subtractRam(file, export, ram);
            count += specs.size();
            if (count > Limits.VOLUMES || exports.size() + added.size() == Limits.EXPORTS) {
                file.addProblem(
                        export.line(),
                        "there may be at most " + Limits.EXPORTS + " exports and " + Limits.VOLUMES + " volumes");
                return;
            }
            added.add(new Export(
                    export.name(),
                    export.nqn(),
                    export.iqn(),
                    Export.srpGuidOf(export.nqn()),
                    specs,
                    export.rates(),
                    resolveHosts(file, export.hosts(), hostsMayBeMissing),
                    resolveHosts(file, export.readOnlyHosts(), hostsMayBeMissing),
                    export.anyHost(),
                    resolveListeners(file, export),
                    export.modelAndSerial(),
                    Map.of()));
            // Different export names can map to the same IQN. That matters only on an iSCSI or iSER listener.
            if (distinct && added.getLast().isOnIscsi(addresses)) {
                checkUnique(file, fileUses, "the IQN " + export.iqn(), export.line());
            }
        }
        if (file.problems.isEmpty()) {
            firstUses.putAll(fileUses);
            exports.addAll(added);
            volumeCount = count;
            ramBytesLeft = ram;
        }
    }

    /**
     * If the export has {@code allow-any-host}, reports each read-only host that is neither a host name nor the name
     * of a valid {@code [host.NAME]} table. Dropping such a host from the read-only list would give it write access.
     */
    private void checkReadOnlyHosts(ConfigFile file, ConfigFile.UnresolvedExport export) {
        for (LocatedValue<String> host : export.readOnlyHosts()) {
            if (export.anyHost()
                    && !settingsByTableName.containsKey(host.value())
                    && Export.parseHostName(host.value()).isEmpty()) {
                file.addProblem(
                        host.line(),
                        "host " + SafeText.quoted(host.value())
                                + " has no valid [host.NAME] table, so 'allow-any-host' would give it write access");
            }
        }
    }

    /** Returns the bytes left after the export's {@code ram:} volumes, and reports each volume that does not fit. */
    private static long subtractRam(ConfigFile file, ConfigFile.UnresolvedExport export, long available) {
        long left = available;
        for (LocatedValue<VolumeSpec> spec : export.volumes().values()) {
            long size =
                    spec.value().kind() == VolumeSpec.Kind.RAM ? spec.value().size() : 0;
            if (size > left) {
                file.addProblem(
                        spec.line(),
                        "only " + Sizes.format(left) + " of this machine's memory is left for ram: volumes");
            } else {
                left -= size;
            }
        }
        return left;
    }

    /** Records a use of {@code what} in {@code fileUses}. Reports an error and returns false if it is already used. */
    private boolean checkUnique(ConfigFile file, Map<String, String> fileUses, String what, int line) {
        String first =
                firstUses.containsKey(what) ? firstUses.get(what) : fileUses.putIfAbsent(what, file.path + ":" + line);
        if (first != null) {
            file.addProblem(line, what + " is already used at " + first);
        }
        return first == null;
    }

    /**
     * Returns the host names for a list whose entries are NQNs, IQNs, SRP port ids or names of {@code [host.NAME]}
     * tables.
     */
    private Set<String> resolveHosts(ConfigFile file, List<LocatedValue<String>> list, boolean hostsMayBeMissing) {
        Set<String> names = new HashSet<>();
        for (LocatedValue<String> entry : list) {
            String name = entry.value();
            HostSettings settings = settingsByTableName.get(name);
            Set<String> found = settings != null
                    ? settings.names()
                    : Export.parseHostName(name).map(Set::of).orElse(Set.of());
            names.addAll(found);
            // A host with a secret, a TLS key or addresses must be listed by its table's name. If it were listed by
            // one of its own names, an error in the file that holds its table would drop those but not the listing,
            // and so admit the host without them.
            found.stream()
                    .filter(_ -> settings == null)
                    .flatMap(host -> HostSecurity.of(host, settingsByHostName, null).parts().stream())
                    .findFirst()
                    .ifPresent(part -> file.addProblem(
                            entry.line(),
                            SafeText.quoted(name) + " has a " + part
                                    + "; write the name of its [host.NAME] table instead"));
            if (found.isEmpty() && !hostsMayBeMissing && !firstUses.containsKey("host " + name)) {
                file.addProblem(
                        entry.line(),
                        SafeText.quoted(name) + " is not " + Export.HOST_NAMES + " or the name of a [host.NAME]"
                                + suggestHost(name));
            }
        }
        return names;
    }

    /**
     * Returns a suggestion to append to an error message, or "". Each suggestion compares the name with every host
     * table's name, so only the first errors get a suggestion.
     */
    private String suggestHost(String name) {
        if (comparisonsLeft <= 0) {
            return "";
        }
        comparisonsLeft -= settingsByTableName.size();
        return TomlSection.nearest(name, settingsByTableName.keySet())
                .filter(near -> near.length() <= Limits.NAME_LENGTH)
                .map(near -> "; the nearest is '" + near + "'")
                .orElse("");
    }

    private Set<Address> resolveListeners(ConfigFile file, ConfigFile.UnresolvedExport export) {
        for (LocatedValue<Address> address : export.listeners()) {
            if (!addresses.contains(address.value())) {
                file.addProblem(
                        address.line(),
                        address.value() + " is not among the listeners"
                                + (addresses.size() > MAX_LISTENERS_IN_MESSAGE ? "" : ", which are " + addresses));
            }
        }
        return export.listeners().stream().map(LocatedValue::value).collect(Collectors.toSet());
    }

    /** Returns all files that were read: the main file, the fragments and the secret files. */
    public List<Path> sources() {
        return files.stream()
                .flatMap(file -> Stream.concat(Stream.of(file.path), file.secretFiles.stream()))
                .toList();
    }

    /** Returns all errors, ordered by file and line. */
    public List<ConfigProblem> problems() {
        return files.stream()
                .flatMap(file -> file.problems.stream().sorted(Comparator.comparingInt(ConfigProblem::line)))
                .toList();
    }

    /** Returns all warnings, each as {@code FILE:LINE: CAUSE}, ordered by file and line. */
    public List<String> warnings() {
        return files.stream()
                .flatMap(file -> file.warnings.stream().sorted(Comparator.comparingInt(ConfigProblem::line)))
                .map(ConfigProblem::toString)
                .toList();
    }

    /** Returns the configuration of the main file and the valid fragments. Throws if the main file has an error. */
    public ServiceConfig service() {
        if (!main.problems.isEmpty()) {
            throw new InputException(ConfigProblem.summary(problems()));
        }
        Map<String, Set<String>> hostTables = new HashMap<>();
        settingsByTableName.forEach((name, settings) -> hostTables.put(name, settings.names()));
        Map<String, Set<HostSecurity.Part>> inDoubt = new HashMap<>();
        files.forEach(file -> file.namedSecurity.forEach((host, parts) -> parts.stream()
                .filter(part ->
                        !HostSecurity.of(host, settingsByHostName, null).parts().contains(part))
                .forEach(part ->
                        inDoubt.computeIfAbsent(host, _ -> new HashSet<>()).add(part))));
        return new ServiceConfig(
                main.listeners,
                exports,
                settingsByHostName,
                problems(),
                warnings(),
                new ManagementConfig(main.storages, hostTables, inDoubt, main.api()));
    }
}
