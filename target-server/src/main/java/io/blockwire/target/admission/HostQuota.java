package io.blockwire.target.admission;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Limits how much of one {@link BufferPool} a host may hold, over all of its connections, while the target waits for
 * that host. So a host cannot take the whole pool by opening more connections. All unattached connections share one
 * quota. The pool's poller owns it.
 */
public final class HostQuota {
    /** A connection's share of the pool, which can queue for the quota. */
    abstract static class Claimant extends Fifo.Member<Claimant> {
        /** Returns the request that the connection wants to start next, or null if that request has been aborted. */
        abstract @Nullable Waiter firstWaiter();

        abstract void onQuotaAvailable();
    }

    /** The first claimant keeps its place until its request fits, so that large transfers are not starved. */
    private final WaitQueue<Claimant> claimants = new WaitQueue<>(this::fits, Claimant::onQuotaAvailable);

    private final long limit;

    /** The bytes that are charged to the quota. */
    private long held;

    HostQuota(long limit) {
        this.limit = limit;
    }

    /** One-page segments make up a quarter of a pool, so a one-page transfer is charged four times its size. */
    private static int cost(Waiter waiter) {
        return Math.max(waiter.footprint(), 4 * SegmentAllocator.SMALL);
    }

    /** A host that holds nothing may always start one request. Otherwise connections that already wait go first. */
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

    /** Whether a connection waits. The conductor calls this unsynchronised: a stale answer only delays a timeout. */
    boolean hasWaiters() {
        return !claimants.isEmpty();
    }
}
