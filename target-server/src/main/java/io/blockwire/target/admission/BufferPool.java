package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;

/**
 * One poller's data buffers for one direction and one class of commands, with the requests that wait for free buffers.
 * It also sets how much of the pool one connection, host or volume may hold. The poller owns it.
 */
final class BufferPool {
    /**
     * How many times its share a connection may hold, counting reads that wait for disks. A volume takes at most 3/4 of
     * a share, so a connection can still work beside five stalled volumes.
     */
    private static final int SHARES_AT_DISKS = 4;

    private final SegmentAllocator allocator;
    private final CounterRow counters;
    private final WaitQueue<Waiter> waiters = new WaitQueue<>(this::allocate, Waiter::resume);
    private final long connectionShare;
    private final long hostShare;
    private final long unattachedShare;

    /** This pool's last contribution, in bytes, to the poller's counter of buffers in use, which all pools share. */
    private long published;

    BufferPool(Extent memory, CounterRow counters) {
        this.counters = counters;
        allocator = new SegmentAllocator(memory);
        connectionShare = Math.max(Limits.MAX_TRANSFER, memory.length() / Limits.CONNECTION_BUFFER_DIVISOR);
        // Unattached and discovery connections each get 3/8, which leaves a quarter that neither can take.
        unattachedShare = memory.length() / 8 * 3;
        hostShare = Math.max(unattachedShare, Math.min(2 * connectionShare, memory.length() / 2));
    }

    HostQuota newQuota(boolean forAttachedHost) {
        return new HostQuota(forAttachedHost ? hostShare : unattachedShare);
    }

    /** Returns the bytes that one volume may have in flight. */
    long volumeShare() {
        return connectionShare / 4 * 3;
    }

    /**
     * Whether a request waits. The conductor calls this without synchronisation: a stale answer only delays a timeout.
     */
    boolean hasWaiters() {
        return !waiters.isEmpty();
    }

    /**
     * Whether a connection may ask for {@code more} bytes. It holds or waits for {@code held} bytes, of which
     * {@code atDisks} wait for a disk and not for its host. Once half of the pool is in use, only connections that hold
     * nothing get buffers, so it takes many stalled connections to make any other connection wait.
     */
    boolean allows(long held, long atDisks, int more) {
        return held == 0
                || (held - atDisks + more <= connectionShare
                        && held + more <= SHARES_AT_DISKS * connectionShare
                        && !allocator.isOverHalfUsed());
    }

    /** Attaches a chain to the request and resumes it, now or later. A one-page transfer may pass the queue. */
    void acquire(Waiter waiter) {
        if ((waiters.isEmpty() || allocator.fitsInSmall(waiter.demand().length())) && allocate(waiter)) {
            waiter.resume();
        } else {
            counters.add(Counter.BUFFER_WAITS, 1);
            waiters.add(waiter);
        }
    }

    void free(Segment chain) {
        allocator.free(chain);
        publish();
        waiters.wakeUp();
    }

    void withdraw(Waiter waiter) {
        waiters.remove(waiter);
        waiters.wakeUp();
    }

    private boolean allocate(Waiter waiter) {
        AdmissionDemand demand = waiter.demand();
        Segment chain = allocator.allocate(demand.length());
        if (chain == null) {
            return false;
        }
        demand.attach(chain);
        publish();
        return true;
    }

    private void publish() {
        long inUse = allocator.bytesInUse();
        counters.add(Counter.BUFFER_BYTES, inUse - published);
        published = inUse;
    }
}
