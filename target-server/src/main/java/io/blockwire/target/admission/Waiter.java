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

    /** The bytes that the request's data buffers are charged in limits and quotas. */
    private int charge;

    /** The connection's share of the buffer pool that serves the request, from its admission until its release. */
    private @Nullable BufferShare share;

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

    /** Whether the request is a read whose buffers count as waiting for a disk, and not for the host. */
    private boolean atDisk;

    /** The host quota that the request is charged to, while its buffers wait for the host. */
    private @Nullable HostQuota quota;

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

    /** Notes the request's charge, share and in-flight limit, which admission asks for several times. */
    void measure(AdmissionDemand demand, BufferShare newShare) {
        inflightLimit = demand.inflightLimit();
        charge = SegmentAllocator.chargeFor(demand.length());
        share = newShare;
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
        share = null;
    }

    @Nullable
    InflightLimit inflightLimit() {
        return inflightLimit;
    }

    /** Returns the in-flight limit of the request's volume if the request is a write, and otherwise null. */
    @Nullable
    InflightLimit volumeAwaitingData() {
        return demand().isFromHost() ? inflightLimit : null;
    }

    BufferShare share() {
        return requireNonNull(share);
    }

    /** Returns the headroom of the buffer pool that serves the request. */
    long headroom() {
        return share().pool.headroom();
    }

    boolean isAtDisk() {
        return atDisk;
    }

    void setAtDisk(boolean value) {
        atDisk = value;
    }

    @Nullable
    HostQuota quota() {
        return quota;
    }

    void setQuota(@Nullable HostQuota charged) {
        quota = charged;
    }

    Admission.Wait waitsFor() {
        return wait;
    }

    AdmissionDemand demand() {
        return owner.demand();
    }

    int charge() {
        return charge;
    }

    /** Continues the request's admission. A wait queue calls this after it has removed the request. */
    void resume() {
        requireNonNull(admission).resume(this);
    }
}
