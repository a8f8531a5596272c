package io.blockwire.target.catalog;

import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.stream.Stream;

/**
 * One thing that a {@link CatalogTransaction} does to a volume, or finds out about it. Programs switch on the record's
 * type, and {@code toString} gives the text for the operator. Sizes are in bytes. Immutable.
 */
public sealed interface VolumeChange {
    VolumeRef volume();

    /** Returns whether a host that uses the volume loses the volume, or write access to it. */
    default boolean isDestructive() {
        return switch (this) {
            case Removed _, SourceChanged _, BlockSizeChanged _, IdentifiersChanged _, MadeReadOnly _ -> true;
            case StoreAccepted accepted -> accepted.online();
            case MadeWritable writable -> writable.reopened();
            case Added _,
                    Grown _,
                    CephSettingsChanged _,
                    OfflineSettingsChanged _,
                    LostWritesAccepted _,
                    StoreNotAtPath _,
                    DeletedFileClosed _,
                    UuidKeptOnSmallerStore _ -> false;
        };
    }

    /** A new volume. */
    record Added(VolumeRef volume, VolumeSpec spec) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": added (source " + spec.source() + ")";
        }
    }

    /** A volume is drained, synced and closed. Its file, device or RBD image is not deleted. */
    record Removed(VolumeRef volume, VolumeSpec spec) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": removed (source " + spec.source() + ")";
        }
    }

    /** A volume is served from another store. */
    record SourceChanged(VolumeRef volume, VolumeSpec before, VolumeSpec after) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": source changed from " + before.source() + " to " + after.source();
        }
    }

    /** A volume grows, because its configured size or its store has grown. */
    record Grown(VolumeRef volume, long before, long after) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": grown from " + Sizes.format(before) + " to " + Sizes.format(after);
        }
    }

    /** A volume is reopened with another block size, and hosts see it as a new disk. */
    record BlockSizeChanged(VolumeRef volume, int before, int after) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": block size changed from " + before + " to " + after + " bytes";
        }
    }

    /** A volume is reopened with other configured identifiers, and hosts see it as a new disk. */
    record IdentifiersChanged(VolumeRef volume, VolumeIdentifiers before, VolumeIdentifiers after)
            implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": identifiers changed (" + String.join(", ", changedKeys()) + ")";
        }

        /** Returns the configuration keys of the identifiers that differ. */
        private List<String> changedKeys() {
            return Stream.of(
                            before.uuid().equals(after.uuid()) ? "" : "uuid",
                            before.nguid().equals(after.nguid()) ? "" : "nguid",
                            before.eui64().equals(after.eui64()) ? "" : "eui64",
                            before.naa().equals(after.naa()) ? "" : "naa",
                            before.serial().equals(after.serial()) ? "" : "serial")
                    .filter(key -> !key.isEmpty())
                    .toList();
        }
    }

    /** A volume starts to refuse writes. */
    record MadeReadOnly(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": made read-only";
        }
    }

    /** A volume starts to accept writes. It is {@code reopened} if its store was opened read-only. */
    record MadeWritable(VolumeRef volume, boolean reopened) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": made writable" + (reopened ? ", which closes and reopens its store" : "");
        }
    }

    /** The Ceph settings of an RBD volume change. The open image keeps the old settings. */
    record CephSettingsChanged(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": [ceph] settings changed, with effect from when the volume is next opened";
        }
    }

    /** The settings of an offline volume change, apart from its source. */
    record OfflineSettingsChanged(VolumeRef volume, VolumeSpec before, VolumeSpec after) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": settings changed while the volume is offline";
        }
    }

    /**
     * With {@code --accept}, the operator agrees to serve whatever store is now at the volume's path. If the volume is
     * {@code online}, its old store is closed.
     */
    record StoreAccepted(VolumeRef volume, VolumeSpec spec, boolean online) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": " + spec.source() + " accepted as it is now"
                    + (online ? ", and served as a new disk in place of the old one" : "");
        }
    }

    /** The operator accepts that a failed sync may have lost writes, so that hosts' flush commands succeed again. */
    record LostWritesAccepted(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": possible loss of writes accepted, so that flushes succeed again";
        }
    }

    /**
     * A warning: the volume's open store has been renamed or {@code deleted}, so it is no longer at the configured
     * path. The volume is still served from that store.
     */
    record StoreNotAtPath(VolumeRef volume, VolumeSpec spec, boolean deleted) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": " + spec.source() + " was " + (deleted ? "deleted" : "moved or replaced")
                    + ", but the old data is still served"
                    + (deleted ? "; first save that data as `blockwire status` describes" : "")
                    + "; to serve what is at that path now, use --accept " + volume.name();
        }
    }

    /** A warning: the volume closes a file that has been deleted, which frees the only copy of its data. */
    record DeletedFileClosed(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": deleted image closed, so its data is lost for good";
        }
    }

    /** A warning: the volume keeps its UUID on a new store that is too small to be a copy of the old store. */
    record UuidKeptOnSmallerStore(VolumeRef volume, String path, long storeSize, long volumeSize)
            implements VolumeChange {
        @Override
        public String toString() {
            return volume + ": UUID kept, though " + SafeText.quoted(path) + " has only " + Sizes.format(storeSize)
                    + " of the volume's " + Sizes.format(volumeSize);
        }
    }
}
