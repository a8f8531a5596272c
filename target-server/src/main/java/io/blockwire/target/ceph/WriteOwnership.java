package io.blockwire.target.ceph;

import io.blockwire.target.config.PathState;
import io.blockwire.target.store.Resumable;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.WriteGuard;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The guard that decides when this gateway may do I/O on a volume that several gateways serve. One gateway at a time
 * may write, and each period of its ownership is an epoch. It is thread-safe. Pollers take its lock only when an
 * operation must wait or is refused.
 *
 * <p>A write is carried out only in the epoch in which it arrived. While a write waited for ownership, its host may
 * have retried it through another gateway and then written newer data to the same blocks. Executing the old write would
 * destroy that data, so the write is refused, and the host must send it again.
 */
public final class WriteOwnership implements WriteGuard {
    /**
     * A value of {@link #epoch}: this gateway does not own the volume for writing, and a host's write makes the gateway
     * request ownership.
     */
    private static final int NOT_OWNER = 0;

    /**
     * A value of {@link #epoch}: a handover of write ownership has begun, and this gateway's writes are still in
     * flight.
     */
    private static final int ENDING = -1;

    /**
     * A value of {@link #epoch}: write ownership has just passed to another gateway. Hosts may not know that yet, so
     * their writes do not request ownership again.
     */
    private static final int HANDED_OVER = -2;

    /** How long the state {@link #HANDED_OVER} lasts. */
    private static final long HANDED_OVER_NS = TimeUnit.SECONDS.toNanos(1);

    private final Lease lease;

    /** The operations that wait for a valid lease or for write ownership, in their order of arrival. */
    private final Set<Resumable> waiting = new LinkedHashSet<>();

    private volatile Supplier<CompletableFuture<Void>> barrier = () -> CompletableFuture.completedFuture(null);

    /**
     * The number of this gateway's current period of write ownership, counted from 1. Outside such a period it is
     * {@link #NOT_OWNER}, {@link #ENDING} or {@link #HANDED_OVER}.
     */
    private volatile int epoch = NOT_OWNER;

    private volatile boolean writable;
    private volatile boolean wanted;
    private volatile PathState pathState = PathState.NON_OPTIMIZED;
    private int lastEpoch;
    private long handedOverUntilNs;
    private boolean closed;

    WriteOwnership(Lease lease, boolean writable) {
        this.lease = lease;
        this.writable = writable;
    }

    public Lease lease() {
        return lease;
    }

    @Override
    public boolean isShared() {
        return true;
    }

    @Override
    public Optional<GatewayId> gatewayId() {
        return Optional.of(new GatewayId(lease.cluster(), lease.gatewayId()));
    }

    @Override
    public Optional<String> fenceCause() {
        return lease.isLost() ? Optional.of(lease.lossCause()) : Optional.empty();
    }

    @Override
    public void setBarrier(Supplier<CompletableFuture<Void>> value) {
        barrier = value;
    }

    /** Returns a future that completes when every read and write that is in flight on the volume has ended. */
    CompletableFuture<Void> runBarrier() {
        return barrier.get();
    }

    @Override
    public void setWritable(boolean value) {
        writable = value;
    }

    boolean isWritable() {
        return writable;
    }

    @Override
    public int epoch() {
        return epoch;
    }

    boolean isOwner() {
        return epoch > NOT_OWNER;
    }

    /** Returns true if a write has had to wait for ownership since this gateway last became the owner. */
    boolean isWanted() {
        return wanted;
    }

    @Override
    public @Nullable Outcome admit(Resumable io, boolean allowed, boolean changes, int arrivalEpoch) {
        return allowed && (!changes || (arrivalEpoch > NOT_OWNER && arrivalEpoch == epoch)) && lease.isValid()
                ? Outcome.OK
                : queueOrRefuse(io, allowed, changes, arrivalEpoch);
    }

    private synchronized @Nullable Outcome queueOrRefuse(
            Resumable io, boolean allowed, boolean changes, int arrivalEpoch) {
        boolean valid = lease.isValid();
        if (lease.needsFailover()) {
            return Outcome.INACCESSIBLE;
        } else if (valid && !allowed) {
            return Outcome.CONFLICT;
        } else if (changes && (arrivalEpoch != epoch || epoch == ENDING)) {
            return Outcome.PATH_CHANGED;
        } else if (valid && (!changes || isOwner())) {
            return Outcome.OK;
        } else if (closed) {
            return Outcome.REMOVED;
        }
        if (valid && epoch == NOT_OWNER) {
            wanted = true;
        }
        waiting.add(io);
        return null;
    }

    @Override
    public synchronized boolean withdraw(Resumable io) {
        return waiting.remove(io);
    }

    /** Resumes all waiting operations, each of which calls {@link #admit} again. */
    synchronized void resumeWaiting() {
        waiting.forEach(Resumable::resumeOnPoller);
        waiting.clear();
    }

    @Override
    public synchronized void requestOwnership() {
        wanted |= epoch == NOT_OWNER;
    }

    @Override
    public synchronized void continueEpoch(int number) {
        if (isOwner()) {
            epoch = number;
            lastEpoch = number;
        }
    }

    synchronized void beginEpoch() {
        epoch = ++lastEpoch;
        wanted = false;
        resumeWaiting();
    }

    /**
     * Ends this gateway's period of write ownership. The future completes when no write of that period can still reach
     * the image.
     */
    CompletableFuture<Void> endEpoch() {
        synchronized (this) {
            epoch = ENDING;
            resumeWaiting();
        }
        return runBarrier().thenRun(this::onHandedOver);
    }

    private synchronized void onHandedOver() {
        epoch = HANDED_OVER;
        handedOverUntilNs = lease.clock.getAsLong() + HANDED_OVER_NS;
    }

    @Override
    public PathState pathState() {
        return pathState;
    }

    @Override
    public synchronized boolean tick() {
        if (epoch == HANDED_OVER && lease.clock.getAsLong() - handedOverUntilNs >= 0) {
            epoch = NOT_OWNER;
        }
        PathState before = pathState;
        pathState = lease.needsFailover()
                ? PathState.INACCESSIBLE
                : isOwner() || !writable ? PathState.OPTIMIZED : PathState.NON_OPTIMIZED;
        resumeWaiting();
        return pathState != before;
    }

    @Override
    public synchronized void close() {
        closed = true;
        resumeWaiting();
    }
}
