package io.blockwire.target.volume;

import io.blockwire.fabric.loop.Fifo;

/**
 * One poller's requests for ranges, which it makes together just before it submits its disk I/O. With several pollers,
 * the bucket that a request locks is usually in another core's cache, and fetching it can take longer than half of a
 * whole I/O. The buckets of a batch are fetched in parallel. The poller owns the queue.
 */
final class RangeLockQueue {
    /** The most buckets that are fetched at once. A core has room for about this many outstanding cache misses. */
    private static final int BATCH = 32;

    private final Fifo<RangeLock.Entry> queued = new Fifo<>();
    private final RangeLock.NodePool nodes;

    RangeLockQueue(RangeLock.NodePool nodes) {
        this.nodes = nodes;
    }

    /** Queues an entry whose range has been set. Its operation is resumed once it holds that range. */
    void add(RangeLock.Entry entry) {
        queued.add(entry);
    }

    /** Removes an entry. Returns false if it is not queued here. */
    boolean remove(RangeLock.Entry entry) {
        return queued.remove(entry);
    }

    /** Makes the queued requests, in order, and returns their number. */
    int flush() {
        int count = 0;
        for (RangeLock.Entry entry = queued.peek(); entry != null; entry = queued.peek()) {
            if (count++ % BATCH == 0) {
                prefetchFrom(entry);
            }
            queued.poll();
            if (entry.enter(nodes)) {
                entry.operation().resumeNow();
            }
        }
        return count;
    }

    private void prefetchFrom(RangeLock.Entry first) {
        RangeLock.Entry entry = first;
        for (int i = 0; i < BATCH && entry != null; i++, entry = queued.after(entry)) {
            entry.prefetch();
        }
    }
}
