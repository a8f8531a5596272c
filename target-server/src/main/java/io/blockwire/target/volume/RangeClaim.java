package io.blockwire.target.volume;

import io.blockwire.target.store.Resumable;
import io.blockwire.target.store.Store;

/**
 * What one operation locks in its volume's {@link RangeLock}: its blocks, or for an operation without blocks an offset
 * that no block has. It is part of a {@link VolumeIo}, and belongs to the same poller.
 */
final class RangeClaim extends RangeLock.Entry {
    /**
     * The offset that flushes lock. Flushes must run one at a time, because Linux reports a write-back error to only
     * one of two concurrent syncs.
     */
    private static final long FLUSH_OFFSET = -1;

    /**
     * The offset that allocation queries and the flushes of Ceph volumes share. They need no order among themselves,
     * but a hold must wait for them before the store can be replaced.
     */
    private static final long UNORDERED_OFFSET = -2;

    /** The first offset that a hold locks. */
    static final long LOWEST_OFFSET = UNORDERED_OFFSET;

    /** Whether the operation holds its range, or is queued for it. */
    private boolean claimed;

    RangeClaim(Resumable operation) {
        super(operation);
    }

    /** Returns true if the operation may go on at once. Otherwise it is resumed when it holds its range. */
    boolean request(VolumeChannel channel, Operation operation, long offset, long length) {
        Store store = channel.volume().store();
        claimed = store.keepsData();
        if (!claimed) {
            return true;
        } else if (operation.hasRange()) {
            return channel.lockRange(this, offset, offset + length, !operation.onlyReads());
        } else if (operation != Operation.FLUSH) {
            return channel.lockRange(this, UNORDERED_OFFSET, UNORDERED_OFFSET + 1, false);
        }
        claimed = store.hasCache();
        return !claimed || channel.lockRange(this, FLUSH_OFFSET, FLUSH_OFFSET + 1, true);
    }

    boolean isClaimed() {
        return claimed;
    }

    /** Ends the wait for the range. Returns false if the operation has already been given the range. */
    boolean withdraw(VolumeChannel channel) {
        claimed = !channel.withdrawFromRange(this);
        return !claimed;
    }

    void release(VolumeChannel channel) {
        if (claimed) {
            claimed = false;
            channel.unlockRange(this);
        }
    }
}
