package io.blockwire.target.config;

import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The configuration of one export: a set of volumes that is served as an NVMe subsystem and as a SCSI target, and the
 * hosts that may use it. Immutable.
 *
 * @param srpGuid the I/O controller GUID by which SRP hosts ask for the export; see {@link #srpGuidOf}
 * @param volumes the volumes by volume number. Volume N has namespace ID N and LUN N - 1
 * @param rates the rate limits by volume number; a volume without a limit has no entry
 * @param hosts the NQNs, lower-case IQNs and SRP port ids of the admitted hosts, including {@code readOnlyHosts}
 * @param readOnlyHosts the admitted hosts that may only read
 * @param anyHost whether every host is admitted
 * @param listeners the listeners on which the export is served; empty for all listeners
 * @param security what hosts need for this export alone, by host name. Only a managed volume has any
 */
public record Export(
        String name,
        String nqn,
        String iqn,
        long srpGuid,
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

    /** The kinds of host name, for error messages. */
    public static final String HOST_NAMES = "an NQN, an IQN, an SRP port id (0x and 32 hex digits)";

    /** The form of the name of an export, host table, trust domain, storage, token, managed volume or snapshot. */
    public static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0," + (Limits.NAME_LENGTH - 1) + "}");

    // The two lowest bits of an EUI-64's first byte.
    private static final long GROUP_BIT = 1L << 56;
    private static final long LOCAL_BIT = 1L << 57;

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
                srpGuidOf(nqn),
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

    /**
     * Derives an {@link #srpGuid} from a configured export's NQN, or from a managed volume's identity. Hosts store it,
     * so this hash must never change. It is marked as a locally administered EUI-64, so that it is in no vendor's
     * range.
     */
    public static long srpGuidOf(String source) {
        UUID hash = UUID.nameUUIDFromBytes(source.getBytes(StandardCharsets.UTF_8));
        return ((hash.getMostSignificantBits() ^ hash.getLeastSignificantBits()) & ~GROUP_BIT) | LOCAL_BIT;
    }

    /** Returns the SCSI name of the SRP target that has this I/O controller GUID. */
    public static String srpNameOf(long guid) {
        return "eui." + HexFormat.of().withUpperCase().toHexDigits(guid);
    }

    public String srpName() {
        return srpNameOf(srpGuid);
    }

    /** Returns the {@link #srpGuid} in the form of Linux's {@code ioc_guid}. */
    public String iocGuid() {
        return HexFormat.of().toHexDigits(srpGuid);
    }

    /**
     * Returns a host's NQN, IQN or SRP port id in the form in which names are compared, or empty if the text is none.
     */
    public static Optional<String> parseHostName(String text) {
        String name = text.strip();
        if (SrpPortId.isValid(name)) {
            return Optional.of(SrpPortId.checked(name));
        }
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
    public boolean isOnIscsi(List<Address> allListeners) {
        return allListeners.stream().anyMatch(listener -> listener.isIscsi() && isOn(listener));
    }

    /** Returns the names of the export's SCSI target on those of {@code allListeners} that serve it. */
    public List<String> scsiNames(List<Address> allListeners) {
        return allListeners.stream()
                .filter(listener -> listener.isScsi() && isOn(listener))
                .map(listener -> listener.isIscsi() ? iqn : srpName())
                .distinct()
                .toList();
    }

    /** Returns the name that CLI commands and messages use for a volume: {@code EXPORT/N}. */
    public String volumeName(int number) {
        return name + "/" + number;
    }
}
