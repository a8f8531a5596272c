package io.blockwire.target.catalog;

import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;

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
            return "add " + volume + " (" + spec.source() + ")";
        }
    }

    /** A volume is drained, synced and closed. Its file, device or RBD image is not deleted. */
    record Removed(VolumeRef volume, VolumeSpec spec) implements VolumeChange {
        @Override
        public String toString() {
            return "remove " + volume + " (" + spec.source() + ")";
        }
    }

    /** A volume is served from another store. */
    record SourceChanged(VolumeRef volume, VolumeSpec before, VolumeSpec after) implements VolumeChange {
        @Override
        public String toString() {
            return "repoint " + volume + " from " + before.source() + " to " + after.source();
        }
    }

    /** A volume grows, because its configured size or its store has grown. */
    record Grown(VolumeRef volume, long before, long after) implements VolumeChange {
        @Override
        public String toString() {
            return "grow " + volume + " from " + Sizes.format(before) + " to " + Sizes.format(after);
        }
    }

    /** A volume is reopened with another block size, and hosts see it as a new disk. */
    record BlockSizeChanged(VolumeRef volume, int before, int after) implements VolumeChange {
        @Override
        public String toString() {
            return "change the block size of " + volume;
        }
    }

    /** A volume is reopened with other configured identifiers, and hosts see it as a new disk. */
    record IdentifiersChanged(VolumeRef volume, VolumeIdentifiers before, VolumeIdentifiers after)
            implements VolumeChange {
        @Override
        public String toString() {
            return "change the identifiers of " + volume;
        }
    }

    /** A volume starts to refuse writes. */
    record MadeReadOnly(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return "make " + volume + " read-only";
        }
    }

    /** A volume starts to accept writes. It is {@code reopened} if its store was opened read-only. */
    record MadeWritable(VolumeRef volume, boolean reopened) implements VolumeChange {
        @Override
        public String toString() {
            return "make " + volume + " writable" + (reopened ? ", by opening it anew" : "");
        }
    }

    /** The Ceph settings of an RBD volume change. The open image keeps the old settings. */
    record CephSettingsChanged(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return "use the new [ceph] settings for " + volume + " when it is next opened";
        }
    }

    /** The settings of an offline volume change, apart from its source. */
    record OfflineSettingsChanged(VolumeRef volume, VolumeSpec before, VolumeSpec after) implements VolumeChange {
        @Override
        public String toString() {
            return "change the settings of " + volume + ", which is offline";
        }
    }

    /** The operator accepts the store now at the volume's path. An {@code online} volume closes its old store. */
    record StoreAccepted(VolumeRef volume, VolumeSpec spec, boolean online) implements VolumeChange {
        @Override
        public String toString() {
            return "accept what is " + (online ? "now " : "") + "at " + spec.source() + " as " + volume;
        }
    }

    /** The operator accepts that a failed sync may have lost writes, so that flushes succeed again. */
    record LostWritesAccepted(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return "accept the loss of writes on " + volume;
        }
    }

    /** A warning: the volume's open store has been renamed or {@code deleted}, and is still the one served. */
    record StoreNotAtPath(VolumeRef volume, VolumeSpec spec, boolean deleted) implements VolumeChange {
        @Override
        public String toString() {
            return "leave " + volume + " on a store that is no longer at " + spec.source()
                    + (deleted ? "; it has been deleted, so save it as `blockwire status` says before " : "; ")
                    + "--accept " + volume.name() + " serves what is there";
        }
    }

    /** A warning: the volume closes a file that has been deleted, which frees the only copy of its data. */
    record DeletedFileClosed(VolumeRef volume) implements VolumeChange {
        @Override
        public String toString() {
            return "let go of the deleted image of " + volume + ", whose data is then lost";
        }
    }

    /** A warning: the volume keeps its UUID on a new store that is too small to be a copy of the old store. */
    record UuidKeptOnSmallerStore(VolumeRef volume, String path, long storeSize, long volumeSize)
            implements VolumeChange {
        @Override
        public String toString() {
            return "keep the UUID of " + volume + ", though " + SafeText.quoted(path) + " has "
                    + Sizes.format(storeSize) + " of its " + Sizes.format(volumeSize);
        }
    }
}
