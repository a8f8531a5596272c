package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;

/**
 * What one host, or all strangers together, hold of one kind of a poller's buffers while we wait for them. However many
 * connections they have, they cannot take them all.
 */
final class HostQuota {
    /** The connections that wait for it to shrink. */
    private final Fifo<Share> blocked = new Fifo<>();

    private final long limit;
    private long held;
    private boolean serving;

    HostQuota(long limit) {
        this.limit = limit;
    }

    /** Pages are a quarter of the memory, so each counts four times. */
    private static int cost(Request request) {
        return Math.max(SegmentAllocator.footprint(request.command().length()), 4 * SegmentAllocator.SMALL);
    }

    /** Those that wait go first. */
    boolean allows(Request request) {
        return held == 0 || (held + cost(request) <= limit && (serving || blocked.isEmpty()));
    }

    void await(Share share) {
        blocked.add(share);
    }

    void withdraw(Share share) {
        blocked.remove(share);
    }

    /** The conductor asks this without order: a stale view only delays a timeout. */
    boolean isSpent() {
        return !blocked.isEmpty();
    }

    void add(Request request) {
        request.account = this;
        request.accounted = cost(request);
        held += request.accounted;
    }

    /** Call {@link #serve} after it. */
    void remove(Request request) {
        request.account = null;
        held -= request.accounted;
    }

    /** The first in line keeps its place until it fits, so that large transfers are not starved. */
    void serve() {
        if (serving) {
            return;
        }
        serving = true;
        for (Share next = blocked.peek();
                next != null && (next.first() == null || allows(requireNonNull(next.first())));
                next = blocked.peek()) {
            blocked.poll();
            next.onAccountRoom();
        }
        serving = false;
    }
}
