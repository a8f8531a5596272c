package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.target.config.Limits;

/**
 * One poller's data buffers for one direction and one class of commands (I/O or control), with the requests that wait
 * for free buffers. It also sets how much of the pool one connection, host or volume may hold. The poller owns it.
 */
final class BufferPool {
    /**
     * The most that a connection may hold, including reads that wait for disks, as a multiple of {@link
     * #connectionShare}. One volume's reads take at most 3/4 of a share, so five stalled volumes still leave the
     * connection some buffers.
     */
    private static final int SHARES_AT_DISKS = 4;

    private final SegmentAllocator allocator;
    private final BufferCounters counters;
    private final WaitQueue<Waiter> waiters = new WaitQueue<>(this::allocate, Waiter::resume);
    private final long connectionShare;
    private final long hostShare;
    private final long unattachedShare;

    BufferPool(Extent memory, BufferCounters counters) {
        this.counters = counters;
        allocator = new SegmentAllocator(memory);
        connectionShare = Math.max(Limits.MAX_TRANSFER, memory.length() / Limits.CONNECTION_BUFFER_DIVISOR);
        // Connections that are not yet admitted to an export share 3/8 of the pool, and discovery connections share
        // another 3/8. That leaves a quarter which neither group can take.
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
     * Whether a request waits for buffers. The conductor (control-plane) thread calls this without synchronisation: a
     * stale answer only delays a timeout.
     */
    boolean hasWaiters() {
        return !waiters.isEmpty();
    }

    /**
     * Whether a connection may ask for {@code more} bytes. The connection already holds or waits for {@code held}
     * bytes, of which {@code atDisks} belong to reads that wait for a disk. Once half of the pool is in use, only
     * connections that hold nothing get buffers, so it takes many stalled connections to make any other connection
     * wait.
     */
    boolean allows(long held, long atDisks, int more) {
        return held == 0
                || (held - atDisks + more <= connectionShare
                        && held + more <= SHARES_AT_DISKS * connectionShare
                        && !allocator.isOverHalfUsed());
    }

    /**
     * Gives the request its data buffers and returns true. If too few are free, queues the request, and resumes it once
     * it has got them. A transfer of up to one page may overtake the waiting requests.
     */
    boolean tryAcquire(Waiter waiter) {
        if ((waiters.isEmpty() || allocator.fitsInSmall(waiter.demand().length())) && allocate(waiter)) {
            return true;
        }
        counters.countWait();
        waiters.add(waiter);
        return false;
    }

    void free(Segment chain) {
        long before = allocator.bytesInUse();
        allocator.free(chain);
        counters.addBytesInUse(allocator.bytesInUse() - before);
        waiters.wakeUp();
    }

    void withdraw(Waiter waiter) {
        waiters.remove(waiter);
        waiters.wakeUp();
    }

    private boolean allocate(Waiter waiter) {
        AdmissionDemand demand = waiter.demand();
        long before = allocator.bytesInUse();
        Segment chain = allocator.allocate(demand.length());
        if (chain == null) {
            return false;
        }
        demand.attach(chain);
        counters.addBytesInUse(allocator.bytesInUse() - before);
        return true;
    }
}
