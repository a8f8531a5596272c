package io.blockwire.target.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostRules;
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
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What hosts are offered at one moment.
 *
 * @param problems why some of the configuration was left out
 */
public record ExportTable(List<ExportEntry> exports, Map<String, HostRules> hosts, List<ConfigProblem> problems) {
    /** An export with its volumes, in rising order. */
    public record ExportEntry(Export export, List<VolumeEntry> volumeEntries) {}

    /** What a host can see of a volume without reading it. */
    public record VolumeAttributes(
            UUID identity, long size, int blockSize, boolean readOnly, VolumeIdentifiers identifiers) {
        /** It changes whenever hosts would take the volume for another. */
        public UUID shownIdentity() {
            return identifiers.equals(VolumeIdentifiers.NONE)
                    ? identity
                    : UUID.nameUUIDFromBytes((identity + " " + identifiers).getBytes(UTF_8));
        }
    }

    /**
     * One volume.
     *
     * @param volume null while it is offline
     * @param attributes while it is offline, what it was; null if it has never been served
     * @param problem why it is offline
     */
    public record VolumeEntry(
            int number,
            String name,
            VolumeSpec spec,
            @Nullable Volume volume,
            @Nullable VolumeAttributes attributes,
            String problem) {
        /** Empty unless it is a file or device that is online. */
        public Optional<Store.LocalDisk> localDisk() {
            return volume == null ? Optional.empty() : volume.store().describe();
        }

        /** What its operator must know although it is online, or empty. */
        public String danger() {
            return localDisk()
                    .filter(_ -> volume != null && volume.store().condition().unlinked())
                    .map(disk -> "its image has been deleted, and will be lost when the daemon stops; "
                            + "detach its hosts, then save it with `cp --sparse=always "
                            + disk.file().procPath() + " " + SafeText.shellWord(spec.place() + ".rescued") + "`")
                    .orElse("");
        }

        /** How it reaches its disk: direct or buffered. Empty if it has none, or is offline. */
        public String access() {
            return localDisk()
                    .map(disk -> disk.direct() ? "direct" : "buffered")
                    .orElse("");
        }

        public void limitTo(Rate rate) {
            if (volume != null) {
                volume.rateLimit().setRate(rate);
            }
        }

        /** For people. */
        public String describe() {
            if (volume == null || attributes == null) {
                return "offline: " + problem;
            }
            return spec.source() + ", " + Sizes.format(attributes.size) + ", " + attributes.blockSize + "-byte blocks"
                    + (access().isEmpty() ? "" : ", " + access() + " I/O") + (attributes.readOnly ? ", read-only" : "");
        }
    }

    public Stream<VolumeEntry> volumeEntries() {
        return exports.stream().flatMap(exportEntry -> exportEntry.volumeEntries.stream());
    }
}
