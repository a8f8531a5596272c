package io.blockwire.target.volume;

import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Permits;
import io.blockwire.target.telemetry.LatencyHistogram;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLongArray;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * One poller's access to one volume: the poller's limits on bytes and operations in flight at the store, and its share
 * of the volume's statistics. Hosts of all protocols on that poller share the channel. The poller owns it; other
 * threads only read the statistics.
 */
@Contended
public final class VolumeChannel {
    /** How many of a poller's scratch buffers one volume may hold, so that a stalled volume cannot take them all. */
    private static final int SCRATCH_SHARE = 4;

    /** What a volume counts, for NVMe's SMART log and for the {@code status} CLI command. */
    public enum Statistic {
        READS,
        WRITES,
        BYTES_READ,
        BYTES_WRITTEN,
        /** Every operation that the store failed, including for lack of space. */
        ERRORS,
        MEDIA_ERRORS
    }

    /** The unused longs at each end of {@link #statistics}: a cache line, because {@code @Contended} pads no array. */
    private static final int PADDING = 8;

    private final Volume volume;
    private final DiskContext diskContext;
    private final RangeLock.NodePool rangeNodes;

    /**
     * Null if ranges are requested at once: a lone poller has the buckets in its cache, and RAM needs no submission.
     */
    private final @Nullable RangeLockQueue lockQueue;

    private final int blockShift;
    private final InflightLimit inflightLimit = new InflightLimit();
    private final Permits[] plainPermits;
    private final Permits[] scratchPermits;
    private final AtomicLongArray statistics = new AtomicLongArray(PADDING + Statistic.values().length + PADDING);

    /** Created at the first command, because a channel may exist only to be drained. */
    private @Nullable LatencyHistogram latency;

    /** The number of operations that have begun and not ended. */
    private int active;

    /** Set once the volume is being removed. It completes when {@code active} falls to 0. */
    private @Nullable CompletableFuture<Void> drained;

    VolumeChannel(Volume volume, PollerContexts contexts, int poller) {
        this.volume = volume;
        diskContext = contexts.diskContext(poller);
        rangeNodes = contexts.nodePool(poller);
        lockQueue = contexts.pollers() > 1 && !volume.store().isInMemory() ? contexts.lockQueue(poller) : null;
        blockShift = Integer.numberOfTrailingZeros(volume.blockSize());
        Permits depth = new Permits(volume.store().queueDepth(diskContext));
        plainPermits = new Permits[] {depth};
        scratchPermits = new Permits[] {new Permits(SCRATCH_SHARE), diskContext.scratchPermits(), depth};
    }

    public Volume volume() {
        return volume;
    }

    DiskContext diskContext() {
        return diskContext;
    }

    /** Requests a range of the volume for an operation of this poller. See {@link RangeLock.Entry#enter}. */
    boolean lockRange(RangeLock.Entry entry, long start, long end, boolean exclusive) {
        entry.setRange(volume.rangeLock(), start, end, exclusive);
        if (lockQueue == null) {
            return entry.enter(rangeNodes);
        }
        lockQueue.add(entry);
        return false;
    }

    void unlockRange(RangeLock.Entry entry) {
        volume.rangeLock().leave(entry, rangeNodes);
    }

    /** Removes an operation that waits for its range. Returns false if the operation already holds the range. */
    boolean withdrawFromRange(RangeLock.Entry entry) {
        return (lockQueue != null && lockQueue.remove(entry))
                || volume.rangeLock().withdraw(entry, rangeNodes);
    }

    /** The base-2 logarithm of the block size. */
    public int blockShift() {
        return blockShift;
    }

    /** The volume's size in blocks. */
    public long blocks() {
        return volume.size() >> blockShift;
    }

    /** Whether a range of blocks lies within the volume. {@code first} is an unsigned LBA. */
    public boolean contains(long first, long count) {
        return first >= 0 && first <= blocks() - count;
    }

    public InflightLimit inflightLimit() {
        return inflightLimit;
    }

    public LatencyHistogram latency() {
        if (latency == null) {
            latency = volume.activity().newHistogram();
        }
        return latency;
    }

    /**
     * Returns the semaphores from each of which an operation needs a permit before it may use the store. They limit the
     * store's queue depth and the use of scratch buffers, and must be taken in the order given.
     */
    Permits[] permits(boolean needsScratch) {
        return needsScratch ? scratchPermits : plainPermits;
    }

    public void count(Statistic statistic, long amount) {
        statistics.setOpaque(indexOf(statistic), statistics.getPlain(indexOf(statistic)) + amount);
    }

    /** Counts an operation that the store has failed, and tells the volume. */
    void onStoreError(int errno, Outcome outcome) {
        volume.onStoreError(errno);
        count(Statistic.ERRORS, 1);
        count(Statistic.MEDIA_ERRORS, outcome == Outcome.READ_ERROR || outcome == Outcome.WRITE_ERROR ? 1 : 0);
    }

    long get(Statistic statistic) {
        return statistics.getOpaque(indexOf(statistic));
    }

    @SuppressWarnings("EnumOrdinal")
    private static int indexOf(Statistic statistic) {
        return PADDING + statistic.ordinal();
    }

    /** Counts an operation as begun, and returns false if the volume is being removed. Call {@link #end} either way. */
    boolean begin() {
        active++;
        return drained == null;
    }

    void end() {
        if (--active == 0 && drained != null) {
            drained.complete(null);
        }
    }

    /**
     * Refuses new operations, and returns a future that completes on the poller when the last operation has ended. Any
     * thread may call this method.
     */
    CompletableFuture<Void> drain() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        diskContext.poller().execute(() -> {
            active++;
            drained = done;
            end();
        });
        return done;
    }
}
