package io.blockwire.target.admission;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.SegmentAllocator;
import org.jspecify.annotations.Nullable;

/**
 * One request's admission state: where it waits, and what it has been charged for. Each request owns one {@code Waiter}
 * and reuses it. Only {@link Admission} changes the state, on the request's poller.
 */
public final class Waiter extends Fifo.Member<Waiter> {
    /** The request whose admission state a {@link Waiter} holds. */
    public interface Owner {
        AdmissionDemand demand();

        /** The request has passed admission, and has any data buffers that it needs. */
        void onAdmitted();

        /** The request was removed from a wait queue, because it was aborted or its connection stopped. */
        void onWithdrawn();
    }

    final Owner owner;

    /** The admission control of the request's connection. Set when the request first has to wait, until its release. */
    private @Nullable Admission admission;

    /** The pool memory that the request's data buffers take, in bytes, and the index of the pool that serves it. */
    private int footprint;

    private int poolIndex;

    /** The in-flight limit that the request counts against, if any. */
    private @Nullable InflightLimit inflightLimit;

    /** The queue that the request waits in. It is meaningful only while the request waits. */
    private Admission.Wait wait = Admission.Wait.QUEUE_DEPTH;

    /**
     * The rate limit that the request waits for. It is kept here because a configuration reload can replace the host's
     * limit.
     */
    @Nullable
    RateLimit rateLimit;

    /** Whether the request counts against its host's queue depth. */
    boolean countsAgainstDepth;

    /** The bytes that the request counts against its connection's share of a buffer pool. */
    int shareBytes;

    /** Whether {@link #shareBytes} are counted as waiting for a disk, and not for the host. */
    boolean atDisk;

    /** The host quota that the request is charged to, if any, and the bytes that were charged. */
    @Nullable
    HostQuota quota;

    int quotaBytes;

    /**
     * The pool that the request's data buffers came from. Null if it has none, or if its data arrived with the command.
     */
    @Nullable
    BufferPool pool;

    public Waiter(Owner owner) {
        this.owner = owner;
    }

    /**
     * Whether the request's data buffers came from a buffer pool. For a write, the transport must then fetch the data.
     */
    public boolean hasPoolBuffers() {
        return pool != null;
    }

    /** Notes the request's buffer size, pool and in-flight limit, which admission asks for several times. */
    void measure(AdmissionDemand demand) {
        inflightLimit = demand.inflightLimit();
        footprint = SegmentAllocator.footprint(demand.length());
        poolIndex = PollerBuffers.indexOf(demand);
    }

    /** Records which queue the request waits in, and which admission control continues it afterwards. */
    void waitFor(Admission by, Admission.Wait next) {
        admission = by;
        wait = next;
    }

    /**
     * Drops the references to the request's connection and volume. Another connection may reuse a released request,
     * which must not keep a closed connection or volume in memory.
     */
    void forgetAdmission() {
        admission = null;
        inflightLimit = null;
    }

    @Nullable
    InflightLimit inflightLimit() {
        return inflightLimit;
    }

    int poolIndex() {
        return poolIndex;
    }

    Admission.Wait waitsFor() {
        return wait;
    }

    AdmissionDemand demand() {
        return owner.demand();
    }

    /** Returns the bytes of pool memory that the request's data buffers take. */
    int footprint() {
        return footprint;
    }

    /** Continues the request's admission. A wait queue calls this after it has removed the request. */
    void resume() {
        requireNonNull(admission).resume(this);
    }
}
