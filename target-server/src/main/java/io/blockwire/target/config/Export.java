package io.blockwire.target.config;

import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One NVMe subsystem, which is also one SCSI target.
 *
 * @param volumes by their numbers, which are their namespace ids, and one more than their LUNs
 * @param rates of the volumes that have a limit
 * @param hosts NQNs, and IQNs in lower case
 * @param readOnlyHosts those of them that may change nothing
 * @param listeners those that it is held to; empty for all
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
        ModelAndSerial modelAndSerial) {
    public static final String NQN_PREFIX = "nqn.2026-12.io.blockwire:";
    public static final String DEFAULT_NQN = NQN_PREFIX + "default";

    public static final String IQN_PREFIX = "iqn.2026-12.io.blockwire:";
    public static final String DEFAULT_IQN = IQN_PREFIX + "default";

    public Export {
        InputException.checkRange("the number of volumes", volumes.size(), 0, Limits.VOLUMES);
        volumes = Collections.unmodifiableSortedMap(new TreeMap<>(volumes));
        rates = rates.entrySet().stream()
                .filter(rate -> rate.getValue().isLimited())
                .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
        // Set.copyOf probes linearly, which takes quadratic time for many names with neighbouring hash codes.
        hosts = Collections.unmodifiableSet(
                Stream.concat(hosts.stream(), readOnlyHosts.stream()).collect(Collectors.toSet()));
        readOnlyHosts = Collections.unmodifiableSet(new HashSet<>(readOnlyHosts));
        listeners = Set.copyOf(listeners);
    }

    /** On every listener, with volumes 1, 2 and so on, and named after the end of its NQN. */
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
                ModelAndSerial.NONE);
    }

    private static String nameOf(String nqn) {
        return nqn.substring(nqn.lastIndexOf(':') + 1);
    }

    /** An IQN has neither capitals nor underscores. */
    public static String iqnFor(String name) {
        return IQN_PREFIX + Iqn.normalize(name).replace('_', '-');
    }

    /** A host's NQN or IQN, as it is matched. Empty if the text is neither. */
    public static Optional<String> hostName(String text) {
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

    /** Whether SCSI hosts can reach it through one of these. */
    public boolean isOnScsi(List<Address> all) {
        return all.stream().anyMatch(listener -> listener.isScsi() && isOn(listener));
    }

    /** What people call one of its volumes. */
    public String volumeName(int number) {
        return name + "/" + number;
    }
}
