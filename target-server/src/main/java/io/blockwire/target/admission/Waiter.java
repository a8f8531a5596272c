package io.blockwire.target.admission;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;
import org.jspecify.annotations.Nullable;

/**
 * One request's admission state: where it waits, and what it has been charged for. A request owns one and reuses it. Only
 * {@link Admission} changes the state, on the request's poller.
 */
public final class Waiter extends Fifo.Member<Waiter> {
    /** The request that a waiter stands for. */
    public interface Owner {
        Demand demand();

        /** The request has passed admission, and has any data buffers that it needs. */
        void onAdmitted();

        /** The request was removed from a wait queue, because it was aborted or its connection stopped. */
        void onWithdrawn();
    }

    final Owner owner;

    /** The admission control of the request's connection. Set from {@link Admission#enter} until its release. */
    @Nullable
    Admission admission;

    /** The queue that it waits in. Meaningful only between {@link Admission#enter} and a call to its owner. */
    Admission.Wait wait = Admission.Wait.QUEUE_DEPTH;

    /** The rate limit that it waits for. A reload can replace the host's limit meanwhile. */
    @Nullable
    RateLimit rateLimit;

    /** Whether it counts against its host's queue depth. */
    boolean countsAgainstDepth;

    /** The bytes that it counts against its connection's share of a buffer pool. */
    int shareBytes;

    /** Whether those bytes are counted as waiting for a disk, and not for the host. */
    boolean atDisk;

    /** The host quota that it counts against, if any, and with how many bytes. */
    @Nullable
    HostQuota quota;

    int quotaBytes;

    /** The pool that its chain came from. Null if it has no chain, or its data came in the capsule. */
    @Nullable
    BufferPool pool;

    public Waiter(Owner owner) {
        this.owner = owner;
    }

    /** Whether its chain came from a buffer pool. For a write, the transport has yet to fetch the data into it. */
    public boolean hasPoolBuffers() {
        return pool != null;
    }

    Demand demand() {
        return owner.demand();
    }

    /** The pool memory that its chain takes. */
    int footprint() {
        return SegmentAllocator.footprint(demand().length());
    }

    /** Continues its admission. The queue that it waited in calls this after removing it. */
    void resume() {
        requireNonNull(admission).resume(this);
    }
}
