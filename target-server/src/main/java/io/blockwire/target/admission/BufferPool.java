package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.pool.SegmentAllocator;
import java.util.concurrent.atomic.AtomicInteger;
import jdk.internal.vm.annotation.Contended;

/**
 * One poller's data buffers for one direction and one class of commands (I/O or control), with the requests that wait
 * for free buffers. The poller owns it.
 *
 * <p>The limits of a volume, a connection and a host are multiples of the pool's {@link #headroom}, as with the dynamic
 * thresholds of a network switch's shared buffer. So one user of an idle pool gets a large part of it, the limits fall
 * as the pool fills, and users that never give their buffers back leave some for the next.
 */
@Contended
final class BufferPool {
    /** A sixteenth of the pool is not headroom. It is kept for the first command of each connection. */
    private static final int RESERVE_DIVISOR = 16;

    private final SegmentAllocator allocator;
    private final BufferCounters counters;
    private final WaitQueue<Waiter> waiters = new WaitQueue<>(this::allocate, Waiter::resume);

    /** The connections that wait for headroom, and have no transfer of their own whose end would wake them. */
    final WaitQueue<BufferShare> headroomWaiters = new WaitQueue<>(BufferShare::fitsHeadroom, BufferShare::onWoken);

    private final long reserve;
    private final long unattachedShare;
    private long headroom;

    /** The writes that wait for other writes of their volume to get their data or to end. */
    private final AtomicInteger waitingWrites = new AtomicInteger();

    BufferPool(Extent memory, BufferCounters counters) {
        this.counters = counters;
        allocator = new SegmentAllocator(memory);
        reserve = allocator.uncharged() / RESERVE_DIVISOR;
        headroom = allocator.uncharged() - reserve;
        // Connections that are not yet admitted to an export share 3/8 of the pool, and discovery connections share
        // another 3/8. That leaves a quarter which neither group can take.
        unattachedShare = allocator.uncharged() / 8 * 3;
    }

    HostQuota newQuota(boolean forAttachedHost) {
        return new HostQuota(this, forAttachedHost ? Long.MAX_VALUE : unattachedShare);
    }

    /** Returns the free bytes beyond the reserve, in {@link SegmentAllocator#chargeFor charges}. It may be negative. */
    long headroom() {
        return headroom;
    }

    /** Whether a request waits for buffers. Any thread may call it. */
    boolean hasWaiters() {
        return waiters.isOccupied() || headroomWaiters.isOccupied() || waitingWrites.get() > 0;
    }

    void countWaitingWrites(int change) {
        waitingWrites.addAndGet(change);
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
        onUseChanged(before);
        waiters.wakeUp();
        headroomWaiters.wakeUp();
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
        onUseChanged(before);
        return true;
    }

    private void onUseChanged(long bytesInUseBefore) {
        counters.addBytesInUse(allocator.bytesInUse() - bytesInUseBefore);
        headroom = allocator.uncharged() - reserve;
    }
}
