package io.blockwire.target.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot of the exports and volumes that a target offers to hosts. The catalog publishes a new table after each
 * change. The table is immutable, but refers to the live volumes.
 *
 * @param hosts the secrets and limits of hosts, by NQN, IQN or SRP port id
 * @param problems the errors in the configuration fragments (additional files) whose exports were left out
 * @param hostsInDoubt the host names whose secret, TLS key or addresses were left out with those fragments
 */
public record ExportTable(
        List<ExportEntry> exports,
        Map<String, HostSettings> hosts,
        List<ConfigProblem> problems,
        Set<String> hostsInDoubt) {
    public static final ExportTable EMPTY = new ExportTable(List.of(), Map.of(), List.of(), Set.of());

    /**
     * An export and its volumes, in ascending order of volume number.
     *
     * @param storage the storage of a managed volume's export; empty for an export of the configuration
     */
    public record ExportEntry(Export export, List<VolumeEntry> volumeEntries, String storage) {
        public ExportEntry(Export export, List<VolumeEntry> volumeEntries) {
            this(export, volumeEntries, "");
        }
    }

    /** The identity and geometry that a volume reports to hosts. The size and the block size are in bytes. */
    public record VolumeAttributes(
            UUID identity, long size, int blockSize, boolean readOnly, VolumeIdentifiers identifiers) {
        /**
         * Returns a UUID that changes whenever the identity or a configured identifier does, which is when hosts would
         * see a different disk. With configured identifiers, the UUID is a hash that includes the {@code toString} of
         * the {@link VolumeIdentifiers} record. The value may therefore differ between releases, and must never be
         * saved or sent.
         */
        public UUID hostVisibleIdentity() {
            return identifiers.equals(VolumeIdentifiers.NONE)
                    ? identity
                    : UUID.nameUUIDFromBytes((identity + " " + identifiers).getBytes(UTF_8));
        }
    }

    /**
     * One configured volume, online or offline.
     *
     * @param number the namespace id, which is one more than the LUN
     * @param name {@code EXPORT/NUMBER}
     * @param volume null while the volume is offline
     * @param attributes for an offline volume, the attributes with which it was last served; null if it has never been
     *     served
     * @param problem why the volume is offline; empty while it is online
     */
    public record VolumeEntry(
            int number,
            String name,
            VolumeSpec spec,
            @Nullable Volume volume,
            @Nullable VolumeAttributes attributes,
            String problem) {
        /** Returns the file or device of an online volume, if it has one. */
        public Optional<Store.LocalDisk> localDisk() {
            return volume == null ? Optional.empty() : volume.store().describe();
        }

        /**
         * If the online volume's file has been deleted, returns a warning with the shell command that rescues the data.
         * Otherwise returns an empty string.
         */
        public String deletedFileWarning() {
            return localDisk()
                    .filter(_ -> volume != null && volume.store().condition().unlinked())
                    .map(disk -> "its image has been deleted, and will be lost when the daemon stops; "
                            + "detach its hosts, then save it with `cp --sparse=always "
                            + disk.file().procPath() + " " + SafeText.shellWord(spec.storeLocation() + ".rescued")
                            + "`")
                    .orElse("");
        }

        /** Returns "direct" or "buffered" for an online file or device, and otherwise an empty text. */
        public String ioMode() {
            return localDisk()
                    .map(disk -> disk.direct() ? "direct" : "buffered")
                    .orElse("");
        }

        /** Sets the volume's rate limit, if the volume is online. */
        public void setRateLimit(Rate rate) {
            if (volume != null) {
                volume.rateLimit().setRate(rate);
            }
        }

        /** Returns the volume's source and geometry, or why it is offline, as text for the operator. */
        public String describe() {
            if (volume == null || attributes == null) {
                return "offline: " + problem;
            }
            return spec.source() + ", " + Sizes.format(attributes.size) + ", " + attributes.blockSize + "-byte blocks"
                    + (ioMode().isEmpty() ? "" : ", " + ioMode() + " I/O") + (attributes.readOnly ? ", read-only" : "");
        }
    }

    public Stream<VolumeEntry> volumeEntries() {
        return exports.stream().flatMap(exportEntry -> exportEntry.volumeEntries.stream());
    }
}
