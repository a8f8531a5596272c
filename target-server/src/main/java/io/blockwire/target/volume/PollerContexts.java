package io.blockwire.target.volume;

import io.blockwire.target.ram.OverlayPool;
import io.blockwire.target.store.DiskContext;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What all volumes of a target share: each poller's {@link DiskContext} and spare range nodes, and the table of locked
 * ranges. With one table, the memory for range locks does not grow with the number of volumes. Thread-safe.
 */
public final class PollerContexts {
    /**
     * The range table's buckets for each poller. A poller seldom has more than a few hundred operations in flight, so
     * nearly every bucket is empty, and two pollers rarely use the same cache line at the same time.
     */
    private static final int BUCKETS_PER_POLLER = 8192;

    /** The most buckets. A barrier reads every bucket, and this keeps that within a fraction of a millisecond. */
    private static final int MAX_BUCKETS = 1 << 17;

    /** The distance between the first keys of two volumes. Any large odd number does. */
    private static final long KEY_STEP = 0x1234_5678_9ABC_DEF1L;

    private final List<DiskContext> diskContexts;
    private final List<RangeLock.NodePool> nodePools;
    private final List<RangeLockQueue> lockQueues;
    private final RangeTable rangeTable;
    private final AtomicLong firstKeys = new AtomicLong();
    private @Nullable OverlayPool overlays;

    /** {@code diskContexts} has one entry for each poller. */
    public PollerContexts(List<DiskContext> diskContexts) {
        this.diskContexts = List.copyOf(diskContexts);
        nodePools = diskContexts.stream().map(_ -> new RangeLock.NodePool()).toList();
        lockQueues = nodePools.stream().map(RangeLockQueue::new).toList();
        IntStream.range(0, pollers()).forEach(i -> diskContexts.get(i).runBeforeSubmit(lockQueues.get(i)::flush));
        rangeTable = new RangeTable(
                Math.min(Integer.highestOneBit(pollers() * BUCKETS_PER_POLLER), MAX_BUCKETS), pollers() > 1);
    }

    /** Returns the overlays that all RAM volumes share. The first call reserves their address space. */
    public synchronized OverlayPool overlays() {
        if (overlays == null) {
            overlays = new OverlayPool(pollers());
        }
        return overlays;
    }

    public int pollers() {
        return diskContexts.size();
    }

    public DiskContext diskContext(int poller) {
        return diskContexts.get(poller);
    }

    RangeLock.NodePool nodePool(int poller) {
        return nodePools.get(poller);
    }

    RangeLockQueue lockQueue(int poller) {
        return lockQueues.get(poller);
    }

    RangeLock newRangeLock() {
        return new RangeLock(rangeTable, firstKeys.addAndGet(KEY_STEP));
    }
}
