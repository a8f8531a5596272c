package io.blockwire.target.storage;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Resource;
import io.blockwire.target.catalog.VolumeResources;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.WriteGuard;
import java.util.UUID;

/**
 * A place where an existing engine makes images for managed volumes. An implementation is thread-safe. Its methods may
 * block unless they say otherwise, and what they create or remove is durable when they return.
 */
public sealed interface Storage extends Resource permits FolderStorage, CephStorage {
    /**
     * The bytes of a file system or Ceph pool. Each is -1 if the storage cannot tell.
     *
     * @param used the bytes in use, by anyone
     * @param free the bytes that can still be written
     */
    record Capacity(long used, long free) {
        public static final Capacity UNKNOWN = new Capacity(-1, -1);

        public long total() {
            return free < 0 ? -1 : used + free;
        }
    }

    /** An image that is open for reading and writing. Closing its store closes it. */
    record OpenImage(Store store, WriteGuard guard, Reservations reservations) {}

    static Storage of(StorageConfig config, StateStore state, VolumeResources resources, UUID server) {
        return config.pool() != null
                ? new CephStorage(config.pool(), resources.images())
                : new FolderStorage(
                        requireNonNull(config.folder()), new LocalRecords(state, config.name(), server), resources);
    }

    /** Returns the records of the storage's volumes. It does not block, and throws while Ceph is unreachable. */
    RecordStore records();

    /** Throws unless the storage's images can be reached. */
    void checkAvailable();

    Capacity capacity();

    /** Returns the settings that a configured volume on this image would have. It does not block. */
    VolumeSpec specOf(String image, int blockSize);

    /** Chooses a name for a new image of a volume. It does not block. */
    String newImageName(String volume);

    /** Chooses a name for a new snapshot of a volume whose image is {@code image}. It does not block. */
    ImageRef newSnapshotName(String volume, String image, String snapshot);

    /** Creates an image that reads as zeroes, and takes no space for them. */
    void create(String image, long size);

    /** Opens the image of the volume with that identity. Throws if it has fewer than {@code size} bytes. */
    OpenImage open(String image, UUID identity, int blockSize, long size);

    SnapshotImage openSnapshot(ImageRef snapshot, int blockSize, long size);

    /** Removes an image or snapshot, if it exists. An image must have no snapshots left. */
    void remove(ImageRef image);

    /** Removes the reservations and other state of a volume that is no longer in any storage of this kind. */
    void forget(UUID identity);
}
