package io.blockwire.target.managed;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One operation on managed volumes, as a caller asks for it. Each can be repeated. The constructors check all that can
 * be checked without a storage, and throw an {@link InputException}. {@code toString} gives the text for the trace,
 * which has no secret. Immutable.
 */
public sealed interface VolumeRequest {
    JobKind kind();

    /** Returns the name of the volume that the operation concerns, or of the first of them. */
    String volume();

    private static void checkSize(long size) {
        InputException.checkRange("the size", size, 1, Limits.VOLUME_BYTES);
    }

    private static void checkIops(long iops) {
        InputException.checkRange("the IOPS limit", iops, 0, Limits.MAX_IOPS);
    }

    private static void checkBandwidth(long bandwidth) {
        if (bandwidth != 0) {
            InputException.checkRange(
                    "the bandwidth, in bytes per second,", bandwidth, Limits.MIN_BANDWIDTH, Limits.VOLUME_BYTES);
        }
    }

    /**
     * Creates an empty volume or a clone.
     *
     * @param size in bytes; 0 for the size of the source
     * @param storage empty for the source's storage, or else the default storage
     * @param blockSize 0 for that of the source, or else 512
     * @param from {@code VOLUME} or {@code VOLUME@SNAPSHOT} for a clone, and otherwise empty
     * @param rate its limits
     */
    record Create(String volume, long size, String storage, int blockSize, String from, Rate rate)
            implements VolumeRequest {
        public Create {
            Export.checkName(volume);
            checkIops(rate.iops());
            checkBandwidth(rate.bandwidth());
            if (from.isEmpty() && size == 0) {
                throw new InputException("give the volume a size, or a source to clone");
            } else if (size != 0) {
                checkSize(size);
            }
            if (blockSize != 0) {
                VolumeSpec.checkBlockSize(blockSize);
            }
            if (!from.isEmpty()) {
                VolumeNames.check(from.contains("@") ? SnapshotName.parse(from).volume() : from);
            }
        }

        @Override
        public JobKind kind() {
            return JobKind.CREATE;
        }

        @Override
        public String toString() {
            return "create volume " + volume + (size == 0 ? "" : " of " + Sizes.format(size))
                    + (from.isEmpty() ? "" : " from " + from);
        }
    }

    /** Grows a volume to {@code size} bytes. */
    record Resize(String volume, long size) implements VolumeRequest {
        public Resize {
            VolumeNames.check(volume);
            checkSize(size);
        }

        @Override
        public JobKind kind() {
            return JobKind.RESIZE;
        }

        @Override
        public String toString() {
            return "grow volume " + volume + " to " + Sizes.format(size);
        }
    }

    /** Sets a volume's rate limits. With 0 a limit is removed, and with null it stays as it is. */
    record Limit(
            String volume, @Nullable Long iops, @Nullable Long bandwidth) implements VolumeRequest {
        public Limit {
            VolumeNames.check(volume);
            checkIops(Objects.requireNonNullElse(iops, 0L));
            checkBandwidth(Objects.requireNonNullElse(bandwidth, 0L));
        }

        Rate applyTo(Rate old) {
            return new Rate(
                    Objects.requireNonNullElse(iops, old.iops()),
                    Objects.requireNonNullElse(bandwidth, old.bandwidth()));
        }

        @Override
        public JobKind kind() {
            return JobKind.LIMIT;
        }

        @Override
        public String toString() {
            return "limit volume " + volume + (iops == null ? "" : ", iops " + iops)
                    + (bandwidth == null ? "" : ", bandwidth " + bandwidth);
        }
    }

    /**
     * Admits a host.
     *
     * @param host an NQN, an IQN, an SRP port id, or the name of a {@code [host.NAME]} table
     * @param exclusive whether to fail if the volume admits another host
     * @param change the change of what the host needs for this volume
     */
    record Allow(String volume, String host, boolean readOnly, boolean exclusive, SecurityChange change)
            implements VolumeRequest {
        public Allow {
            VolumeNames.check(volume);
        }

        @Override
        public JobKind kind() {
            return JobKind.ALLOW;
        }

        @Override
        public String toString() {
            return "allow host " + host + " on volume " + volume + (readOnly ? ", read-only" : "") + change;
        }
    }

    /**
     * Stops admitting a host, and waits until its writes have ended on every gateway.
     *
     * @param forget whether to drop the secret, keys and addresses that the caller has set for the host on this volume
     */
    record Deny(String volume, String host, boolean forget) implements VolumeRequest {
        public Deny {
            VolumeNames.check(volume);
        }

        @Override
        public JobKind kind() {
            return JobKind.DENY;
        }

        @Override
        public String toString() {
            return "deny host " + host + " on volume " + volume;
        }
    }

    /** Moves a volume and its snapshots to a storage, at most {@code bandwidth} bytes a second unless that is 0. */
    record Move(String volume, String storage, long bandwidth) implements VolumeRequest {
        public Move {
            VolumeNames.check(volume);
            Export.checkName(storage);
            checkBandwidth(bandwidth);
        }

        @Override
        public JobKind kind() {
            return JobKind.MOVE;
        }

        @Override
        public String toString() {
            return "move volume " + volume + " to storage " + storage;
        }
    }

    /** Deletes a volume and, unless they are kept, its snapshots. It takes {@code force} if it admits any host. */
    record Delete(String volume, boolean force, boolean keepSnapshots) implements VolumeRequest {
        public Delete {
            VolumeNames.check(volume);
        }

        @Override
        public JobKind kind() {
            return JobKind.DELETE;
        }

        @Override
        public String toString() {
            return "delete volume " + volume + (force ? ", by force" : "")
                    + (keepSnapshots ? ", keeping its snapshots" : "");
        }
    }

    /**
     * Takes snapshots of several volumes at one moment.
     *
     * @param storage the storage for the first snapshot of a configured volume, or empty to have one chosen
     */
    record Snapshot(List<SnapshotName> snapshots, String storage) implements VolumeRequest {
        public Snapshot {
            snapshots = List.copyOf(snapshots);
            InputException.checkRange("the number of snapshots", snapshots.size(), 1, Limits.SNAPSHOT_GROUP);
            if (snapshots.stream().map(SnapshotName::volume).distinct().count() < snapshots.size()) {
                throw new InputException("name each volume only once");
            }
        }

        @Override
        public String volume() {
            return snapshots.getFirst().volume();
        }

        @Override
        public JobKind kind() {
            return JobKind.SNAPSHOT;
        }

        @Override
        public String toString() {
            return "create snapshot "
                    + snapshots.stream().map(SnapshotName::toString).collect(Collectors.joining(", "));
        }
    }

    /** Deletes a snapshot. Its clones are not affected. */
    record DeleteSnapshot(SnapshotName snapshot) implements VolumeRequest {
        @Override
        public String volume() {
            return snapshot.volume();
        }

        @Override
        public JobKind kind() {
            return JobKind.DELETE_SNAPSHOT;
        }

        @Override
        public String toString() {
            return "delete snapshot " + snapshot;
        }
    }

    /** Gives a volume the data of a snapshot. With {@code force}, it first denies all hosts. */
    record Rollback(SnapshotName snapshot, boolean force) implements VolumeRequest {
        @Override
        public String volume() {
            return snapshot.volume();
        }

        @Override
        public JobKind kind() {
            return JobKind.ROLLBACK;
        }

        @Override
        public String toString() {
            return "roll back to snapshot " + snapshot + (force ? ", by force" : "");
        }
    }
}
