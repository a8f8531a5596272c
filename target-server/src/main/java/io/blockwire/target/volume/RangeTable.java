package io.blockwire.target.volume;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A hash table of the byte ranges that operations hold or await. Each bucket is a list of {@link RangeNode}s under a
 * spin lock of its own, so pollers that work on different ranges never wait for each other. Thread-safe.
 *
 * <p>A bucket is one reference: to its list's head, or to a marker while it is locked. A lock is held for one scan of
 * the list, and never across I/O. Each bucket is followed by an unused element, for {@link #prefetch}.
 */
final class RangeTable {
    private static final RangeNode LOCKED = new RangeNode();
    private static final int SPINS_BEFORE_YIELD = 1000;

    /** 2^64 divided by the golden ratio. As a multiplier, it spreads consecutive keys evenly over the buckets. */
    private static final long FIBONACCI = 0x9E37_79B9_7F4A_7C15L;

    private final AtomicReferenceArray<@Nullable RangeNode> heads;
    private final int hashShift;
    private final boolean shared;

    /**
     * {@code buckets} must be a power of two. A table that is not {@code shared} is for one thread, and takes no locks.
     */
    RangeTable(int buckets, boolean shared) {
        this.shared = shared;
        heads = new AtomicReferenceArray<>(2 * buckets);
        hashShift = Long.SIZE - Integer.numberOfTrailingZeros(buckets);
    }

    int buckets() {
        return heads.length() / 2;
    }

    /** Returns a key's bucket. In a table of 64 buckets or more, any 16 consecutive keys get different buckets. */
    int bucketOf(long key) {
        return (int) ((key * FIBONACCI) >>> hashShift);
    }

    /** Whether the bucket is empty and unlocked. This is a volatile read, and so is ordered after a {@link #lock}. */
    boolean isIdle(int bucket) {
        return heads.get(2 * bucket) == null;
    }

    /**
     * Starts to fetch a bucket's cache line for writing. Java has no such instruction, so this stores into the same
     * line. The CPU does not wait for a plain store, as it does for the atomic exchange that locks the bucket.
     */
    void prefetch(int bucket) {
        heads.setOpaque(2 * bucket + 1, null);
    }

    /** Locks a bucket, and returns the head of its list. A thread must lock several buckets in ascending order. */
    @SuppressWarnings("ReferenceEquality")
    @Nullable
    RangeNode lock(int bucket) {
        RangeNode head = shared ? heads.getAndSet(2 * bucket, LOCKED) : heads.getPlain(2 * bucket);
        return head == LOCKED ? lockContended(bucket) : head;
    }

    @SuppressWarnings({"ReferenceEquality", "ThreadPriorityCheck"})
    private @Nullable RangeNode lockContended(int bucket) {
        for (int spins = 0; ; spins++) {
            RangeNode head = heads.get(2 * bucket);
            if (head != LOCKED && heads.compareAndSet(2 * bucket, head, LOCKED)) {
                return head;
            } else if (spins < SPINS_BEFORE_YIELD) {
                Thread.onSpinWait();
            } else {
                Thread.yield(); // the holder may have been preempted on this very CPU
            }
        }
    }

    /** Unlocks a bucket, and makes {@code head} the head of its list. */
    void unlock(int bucket, @Nullable RangeNode head) {
        heads.setRelease(2 * bucket, head);
    }
}
