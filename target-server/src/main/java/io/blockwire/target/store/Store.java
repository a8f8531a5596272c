package io.blockwire.target.store;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.target.ram.RamRegion;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What holds a volume's bytes: a file, a block device, memory or an RBD image. A store may also wrap other stores, and
 * pass operations on to them with {@link StoreOp#startOn}. It knows nothing of ordering, hosts or reservations.
 *
 * <p>All pollers call {@link #start} and {@link #resume} concurrently, and neither may block. The methods that say that
 * they may block run on the threads of the catalog, which opens, grows and closes volumes.
 */
public interface Store extends Resource {
    /**
     * The local file or block device behind a store.
     *
     * @param direct whether it is accessed with {@code O_DIRECT}
     * @param device whether it is a block device, not a regular file
     * @param fileSystem names the file system that holds the file; empty for a block device
     */
    record LocalDisk(DiskFile file, boolean direct, boolean device, String fileSystem) {}

    /**
     * What other programs have done to a store while it is open.
     *
     * @param truncated whether it has ever been found shorter than its volume
     * @param unlinked whether its file has been deleted
     * @param externalSize the store's size in bytes, if its volume must follow resizes by other programs; otherwise 0
     */
    record Condition(boolean truncated, boolean unlinked, long externalSize) {
        public static final Condition INTACT = new Condition(false, false, 0);
    }

    /**
     * Starts an operation whose range has been validated. The store calls {@link StoreOp#finish} on the same poller,
     * possibly before this method returns.
     */
    void start(StoreOp op);

    /** Takes the result of the disk request that the store submitted for {@code op}: bytes, or a negated errno. */
    default void resume(StoreOp op, long result) {
        op.finish(result < 0 ? (int) -result : 0);
    }

    /** How many operations one poller may have in flight on this store. */
    default int queueDepth(DiskContext context) {
        return context.disks().depthPerFile();
    }

    /** Whether a write is a memory copy that is complete when {@link #start} returns. */
    default boolean isInMemory() {
        return false;
    }

    /** Returns the address of a range in the store's own memory, to send it without a copy, or 0 if there is none. */
    default long addressOf(long position, long length) {
        return 0;
    }

    /** Returns the address at which the holder of a range's exclusive lock may write it, or 0 if there is none. */
    default long writableAddressOf(long position, long length) {
        return 0;
    }

    /** Returns the region of memory that holds all of a range and that a device may register, or null if none does. */
    default @Nullable RamRegion regionOf(long position, long length) {
        return null;
    }

    /** Whether the store supports {@link StoreOp.Action#COMPARE_AND_WRITE} for a range of that length. */
    default boolean comparesAndWrites(long bytes) {
        return false;
    }

    /** Whether a discarded range reads as zeroes. */
    boolean discardZeroes();

    /** Whether a power cut can lose a completed write that has not been synced. */
    default boolean hasCache() {
        return false;
    }

    /**
     * Whether SCSI hosts are told that there is a write cache. They ask only once, and otherwise never flush. So it is
     * also true if the volume may move to a store that has a cache.
     */
    default boolean reportsCache() {
        return hasCache();
    }

    /** Whether reads return what was written. If they do not, overlapping operations need no ordering. */
    default boolean keepsData() {
        return true;
    }

    default boolean isWritable() {
        return true;
    }

    /** Returns the local file or block device behind this store, if there is one. */
    default Optional<LocalDisk> describe() {
        return Optional.empty();
    }

    /** Checks whether another program has truncated or deleted the store, for {@link #condition}. It may block. */
    default void probe() {}

    /**
     * Returns what other programs have done to the store, as far as I/O and the last {@link #probe} have found. It does
     * not block, and any thread may call it.
     */
    default Condition condition() {
        return Condition.INTACT;
    }

    /**
     * Returns the bytes that the store takes on its disks, as last measured, or -1 if it cannot tell. It does not
     * block, and any thread may call it.
     */
    default long allocatedBytes() {
        return -1;
    }

    /** Brings {@link #allocatedBytes} up to date. It may block. */
    default void measureAllocation() {}

    /**
     * Grows the store to at least {@code size} bytes, and returns whether it was smaller. It may block, and hosts may
     * be using the store meanwhile.
     */
    boolean extendTo(long size);

    /** Tells the store how many of its bytes hosts can reach from now on. */
    default void setSize(long bytes) {}

    /** Makes the store's size durable, while hosts may be using it. It may block. */
    default void syncSize() {}

    /** Makes all data durable. It may block, and no other operation may be in flight. */
    default void sync() {}

    /** Deletes a store that was created for a volume that will not be served after all. Call it before closing. */
    default void undoCreate() {}
}
