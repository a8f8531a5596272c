package io.blockwire.target.admission;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Limits how much of one {@link BufferPool} a host may hold, over all of its connections, while the target waits for
 * that host to send or take data. This stops a host from taking the whole pool by opening more connections. All
 * connections that are not yet admitted to an export share one quota. The pool's poller owns it.
 */
public final class HostQuota {
    /** One connection's share of the buffer pool, as an entry in the queue of connections that wait for this quota. */
    abstract static class Claimant extends Fifo.Member<Claimant> {
        /** Returns the request that the connection wants to start next, or null if that request has been aborted. */
        abstract @Nullable Waiter firstWaiter();

        abstract void onQuotaAvailable();
    }

    /**
     * The connections that wait for this quota. The first keeps its place until its request fits, so that large
     * transfers are not starved.
     */
    private final WaitQueue<Claimant> claimants = new WaitQueue<>(this::fits, Claimant::onQuotaAvailable);

    private final long limit;

    /** The bytes that are charged to the quota. */
    private long held;

    HostQuota(long limit) {
        this.limit = limit;
    }

    /**
     * Returns the bytes to charge for a request: its buffers' size, but at least four pages. One-page transfers use
     * one-page buffers, which fill only a quarter of the pool. Charging them fourfold limits a host to the same
     * fraction of that quarter as of the whole pool.
     */
    private static int cost(Waiter waiter) {
        return Math.max(waiter.footprint(), 4 * SegmentAllocator.SMALL);
    }

    /**
     * Whether the request fits in the quota now. A host that holds nothing may always start one request. Otherwise
     * connections that already wait go first.
     */
    boolean allows(Waiter waiter) {
        return held == 0 || (held + cost(waiter) <= limit && (claimants.isWakingUp() || claimants.isEmpty()));
    }

    private boolean fits(Claimant claimant) {
        Waiter first = claimant.firstWaiter();
        return first == null || allows(first);
    }

    void enqueue(Claimant claimant) {
        claimants.add(claimant);
    }

    void withdraw(Claimant claimant) {
        claimants.remove(claimant);
        claimants.wakeUp();
    }

    /** Charges a request, and returns the amount to pass to {@link #uncharge}. */
    int charge(Waiter waiter) {
        int bytes = cost(waiter);
        held += bytes;
        return bytes;
    }

    void uncharge(int bytes) {
        held -= bytes;
        claimants.wakeUp();
    }

    /**
     * Whether a connection waits for this quota. The conductor (control-plane) thread calls this unsynchronised: a
     * stale answer only delays a timeout.
     */
    boolean hasWaiters() {
        return !claimants.isEmpty();
    }
}
