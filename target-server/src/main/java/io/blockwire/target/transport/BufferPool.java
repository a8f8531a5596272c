package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Counters;

/** One poller's buffers for one direction. Requests that find too few wait their turn. */
final class BufferPool {
    /** So a queue goes on beside five stalled volumes. */
    private static final int SHARES_AT_DISKS = 4;

    private final SegmentAllocator allocator;
    private final Counters counters;
    private final Fifo<Request> waiters = new Fifo<>();
    private final long connectionShare;
    private final long hostShare;
    private final long strangersShare;
    private long published;
    private boolean serving;

    BufferPool(Extent memory, Counters counters) {
        this.counters = counters;
        allocator = new SegmentAllocator(memory);
        connectionShare = Math.max(Limits.MAX_TRANSFER, memory.length() / Limits.BUFFER_SHARE);
        strangersShare = memory.length() / 8 * 3;
        hostShare = Math.max(strangersShare, Math.min(2 * connectionShare, memory.length() / 2));
    }

    HostQuota newAccount(boolean forHost) {
        return new HostQuota(forHost ? hostShare : strangersShare);
    }

    /** The conductor asks this without order: a stale view only delays a timeout. */
    boolean isSpent() {
        return !waiters.isEmpty();
    }

    /**
     * Whether a connection may ask for more, when it holds or waits for {@code held} bytes, {@code atDisks} of which
     * wait for a disk and not for its host. The second half of the buffers goes only to those that have none, so it
     * takes many stalled connections to make any other wait.
     */
    boolean allows(long held, long atDisks, int more) {
        return held == 0
                || (held - atDisks + more <= connectionShare
                        && held + more <= SHARES_AT_DISKS * connectionShare
                        && !allocator.isScarce());
    }

    /** Calls the request's connection back once it has its chain, which may be at once. */
    void acquire(Request request) {
        if ((waiters.isEmpty() || allocator.fitsInSmall(request.command().length())) && lend(request)) {
            requireNonNull(request.connection).onBuffers(request);
        } else {
            counters.add(Counter.BUFFER_WAITS, 1);
            waiters.add(request);
        }
    }

    void release(Segment chain) {
        allocator.free(chain);
        publish();
        serveWaiters();
    }

    /** Takes out a request that waits. */
    void withdraw(Request request) {
        waiters.remove(request);
        serveWaiters();
    }

    /** What one volume may have under way. */
    long volumeShare() {
        return connectionShare / 4 * 3;
    }

    private void serveWaiters() {
        if (serving) {
            return;
        }
        serving = true;
        for (Request next = waiters.peek(); next != null && lend(next); next = waiters.peek()) {
            waiters.poll();
            requireNonNull(next.connection).onBuffers(next);
        }
        serving = false;
    }

    private boolean lend(Request request) {
        Segment chain = allocator.allocate(request.command().length());
        if (chain == null) {
            return false;
        }
        request.command().attach(chain);
        request.lender = this;
        publish();
        return true;
    }

    private void publish() {
        long inUse = allocator.bytesInUse();
        counters.add(Counter.BUFFER_BYTES, inUse - published);
        published = inUse;
    }
}
