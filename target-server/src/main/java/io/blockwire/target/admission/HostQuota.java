package io.blockwire.target.admission;

import jdk.internal.vm.annotation.Contended;

/**
 * Limits how much of one {@link BufferPool} a host may hold, over all of its connections, while the target waits for
 * that host to send or take data. This stops a host from taking the whole pool by opening more connections. All
 * connections that are not yet admitted to an export share one quota. The pool's poller owns it.
 */
@Contended
public final class HostQuota {
    /**
     * A host may hold twice the pool's headroom, which is two thirds of an otherwise idle pool. That is more than one
     * of its connections can take, so a stalled queue does not stop the host's other queues.
     */
    private static final int HEADROOMS = 2;

    /**
     * The connections that wait for this quota. The first keeps its place until its request fits, so that large
     * transfers are not starved.
     */
    final WaitQueue<BufferShare> waiters = new WaitQueue<>(BufferShare::fitsQuota, BufferShare::onWoken);

    private final BufferPool pool;
    private final long limit;

    /** The bytes that are charged to the quota. */
    private long held;

    /** {@code limit} applies however much headroom the pool has. */
    HostQuota(BufferPool pool, long limit) {
        this.pool = pool;
        this.limit = limit;
    }

    /**
     * Whether the request fits in the quota now. A host that holds nothing may always start one request. Otherwise
     * connections that already wait go first.
     */
    boolean allows(Waiter waiter) {
        return held == 0
                || (held + waiter.charge() <= Math.min(limit, HEADROOMS * pool.headroom())
                        && (waiters.isWakingUp() || waiters.isEmpty()));
    }

    void charge(int bytes) {
        held += bytes;
    }

    void uncharge(int bytes) {
        held -= bytes;
        waiters.wakeUp();
    }

    /** Whether a connection waits for this quota. Any thread may call it. */
    boolean hasWaiters() {
        return waiters.isOccupied();
    }
}
