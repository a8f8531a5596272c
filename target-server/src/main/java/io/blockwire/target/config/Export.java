package io.blockwire.target.config;

import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The configuration of one export: a set of volumes that is served as an NVMe subsystem and as a SCSI target, and the
 * hosts that may use it. Immutable.
 *
 * @param volumes the volumes by volume number. Volume N has namespace ID N and LUN N - 1
 * @param rates the rate limits by volume number; a volume without a limit has no entry
 * @param hosts the NQNs and lower-case IQNs of the admitted hosts, including {@code readOnlyHosts}
 * @param readOnlyHosts the admitted hosts that may only read
 * @param anyHost whether every host is admitted
 * @param listeners the listeners on which the export is served; empty for all listeners
 * @param security what hosts need for this export alone, by NQN or IQN. Only a managed volume has any
 */
public record Export(
        String name,
        String nqn,
        String iqn,
        SortedMap<Integer, VolumeSpec> volumes,
        Map<Integer, Rate> rates,
        Set<String> hosts,
        Set<String> readOnlyHosts,
        boolean anyHost,
        Set<Address> listeners,
        ModelAndSerial modelAndSerial,
        Map<String, HostSecurity> security) {
    public static final String NQN_PREFIX = "nqn.2026-12.io.blockwire:";
    public static final String DEFAULT_NQN = NQN_PREFIX + "default";

    public static final String IQN_PREFIX = "iqn.2026-12.io.blockwire:";
    public static final String DEFAULT_IQN = IQN_PREFIX + "default";

    /** The form of the name of an export, host table, trust domain, storage, token, managed volume or snapshot. */
    public static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0," + (Limits.NAME_LENGTH - 1) + "}");

    public Export {
        InputException.checkRange("the number of volumes", volumes.size(), 0, Limits.VOLUMES);
        volumes = Collections.unmodifiableSortedMap(new TreeMap<>(volumes));
        rates = rates.entrySet().stream()
                .filter(rate -> rate.getValue().isLimited())
                .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
        // Set.copyOf is avoided: it probes linearly, which takes quadratic time for many names with neighbouring hash
        // codes.
        hosts = Collections.unmodifiableSet(
                Stream.concat(hosts.stream(), readOnlyHosts.stream()).collect(Collectors.toSet()));
        readOnlyHosts = Collections.unmodifiableSet(new HashSet<>(readOnlyHosts));
        listeners = Set.copyOf(listeners);
    }

    /** Creates an export on every listener, with volumes numbered from 1. Its name is the end of the NQN. */
    public Export(String nqn, List<VolumeSpec> volumes, Set<String> hosts, boolean anyHost) {
        this(
                nameOf(nqn),
                nqn,
                iqnFor(nameOf(nqn)),
                numbered(volumes),
                Map.of(),
                hosts,
                Set.of(),
                anyHost,
                Set.of(),
                ModelAndSerial.NONE,
                Map.of());
    }

    /** Returns {@code name}, or throws an {@link InputException} unless it has the form of a {@link #NAME}. */
    public static String checkName(String name) {
        if (!NAME.matcher(name).matches()) {
            throw new InputException(SafeText.quoted(name) + " is not a name; use up to " + Limits.NAME_LENGTH
                    + " letters, digits, '.', '-' and '_', and begin with a letter or digit");
        }
        return name;
    }

    private static String nameOf(String nqn) {
        return nqn.substring(nqn.lastIndexOf(':') + 1);
    }

    /** Returns the default IQN for an export's name. An IQN has neither capital letters nor underscores. */
    public static String iqnFor(String name) {
        return IQN_PREFIX + Iqn.normalize(name).replace('_', '-');
    }

    /** Returns a host's NQN or IQN in the form in which names are compared, or empty if the text is neither. */
    public static Optional<String> parseHostName(String text) {
        String name = text.strip();
        return Optional.of(Iqn.isValid(name) ? Iqn.normalize(name) : name)
                .filter(each -> Iqn.isValid(each) || Nqn.isValid(each));
    }

    private static SortedMap<Integer, VolumeSpec> numbered(List<VolumeSpec> volumes) {
        SortedMap<Integer, VolumeSpec> numbered = new TreeMap<>();
        volumes.forEach(volume -> numbered.put(numbered.size() + 1, volume));
        return numbered;
    }

    public boolean admits(String host) {
        return anyHost || hosts.contains(host);
    }

    public boolean isReadOnlyFor(String host) {
        return readOnlyHosts.contains(host);
    }

    public Rate rateOf(int volume) {
        return rates.getOrDefault(volume, Rate.NONE);
    }

    public boolean isOn(Address listener) {
        return listeners.isEmpty() || listeners.contains(listener);
    }

    /** Returns whether the export is served on an iSCSI or iSER listener among {@code allListeners}. */
    public boolean isOnScsi(List<Address> allListeners) {
        return allListeners.stream().anyMatch(listener -> listener.isScsi() && isOn(listener));
    }

    /** Returns the name that CLI commands and messages use for a volume: {@code EXPORT/N}. */
    public String volumeName(int number) {
        return name + "/" + number;
    }
}
