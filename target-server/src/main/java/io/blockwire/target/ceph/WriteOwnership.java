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
 * This gateway's right to change a volume that others serve too. One has it at a time, for a term.
 *
 * <p>A change is carried out only in the term in which it arrived. One that has waited for its gateway's turn may
 * since have been sent through another and overwritten, so its host must send it again.
 */
public final class WriteOwnership implements WriteGuard {
    /** In place of a term: another gateway has the volume, and a change asks for it. */
    private static final int NOT_OWNER = 0;

    /** The changes of the last term are still ending. */
    private static final int ENDING = -1;

    /** Hosts have yet to hear that the volume has moved, so their changes do not ask for it back. */
    private static final int QUIET = -2;

    private static final long QUIET_NS = TimeUnit.SECONDS.toNanos(1);

    private final Lease lease;
    private final Set<Resumable> held = new LinkedHashSet<>();
    private volatile Supplier<CompletableFuture<Void>> barrier = () -> CompletableFuture.completedFuture(null);
    private volatile int epoch = NOT_OWNER;
    private volatile boolean writable;
    private volatile boolean wanted;
    private volatile PathState pathState = PathState.NON_OPTIMIZED;
    private int epochs;
    private long quietEndsNs;
    private boolean closed;

    public WriteOwnership(Lease lease, boolean writable) {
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
        return lease.isLost() ? Optional.of(lease.loss()) : Optional.empty();
    }

    @Override
    public void setBarrier(Supplier<CompletableFuture<Void>> value) {
        barrier = value;
    }

    /** Completes when every read and change that is under way has ended. */
    public CompletableFuture<Void> settle() {
        return barrier.get();
    }

    @Override
    public void setWritable(boolean value) {
        writable = value;
    }

    public boolean isWritable() {
        return writable;
    }

    @Override
    public int epoch() {
        return epoch;
    }

    public boolean isOurs() {
        return epoch > NOT_OWNER;
    }

    /** Whether a change has waited for the volume since the last term. */
    public boolean isWanted() {
        return wanted;
    }

    /** Null if the operation is held: it is then resumed, to ask again. */
    @Override
    public @Nullable Outcome admit(Resumable io, boolean allowed, boolean changes, int arrivedIn) {
        return allowed && (!changes || (arrivedIn > NOT_OWNER && arrivedIn == epoch)) && lease.isValid()
                ? Outcome.OK
                : holdOrRefuse(io, allowed, changes, arrivedIn);
    }

    private synchronized @Nullable Outcome holdOrRefuse(Resumable io, boolean allowed, boolean changes, int arrivedIn) {
        boolean valid = lease.isValid();
        if (lease.isHopeless()) {
            return Outcome.ELSEWHERE;
        } else if (valid && !allowed) {
            return Outcome.CONFLICT;
        } else if (changes && (arrivedIn != epoch || epoch == ENDING)) {
            return Outcome.PATH_CHANGED;
        } else if (valid && (!changes || isOurs())) {
            return Outcome.OK;
        } else if (closed) {
            return Outcome.GONE;
        }
        if (valid && epoch == NOT_OWNER) {
            wanted = true;
        }
        held.add(io);
        return null;
    }

    /** Takes out one that is still held. False if it has been resumed. */
    @Override
    public synchronized boolean withdraw(Resumable io) {
        return held.remove(io);
    }

    /** Has the operations that are held ask again. */
    public synchronized void release() {
        held.forEach(Resumable::resumeOnPoller);
        held.clear();
    }

    public synchronized void begin() {
        epoch = ++epochs;
        wanted = false;
        release();
    }

    /** Completes when no change of this term can still land. */
    public CompletableFuture<Void> end() {
        synchronized (this) {
            epoch = ENDING;
            release();
        }
        return settle().thenRun(this::beQuiet);
    }

    private synchronized void beQuiet() {
        epoch = QUIET;
        quietEndsNs = lease.clock.getAsLong() + QUIET_NS;
    }

    /** What hosts are told of this gateway as a path to the volume. */
    @Override
    public PathState pathState() {
        return pathState;
    }

    /** Call it ten times a second. Returns whether {@link #pathState} has changed. */
    @Override
    public synchronized boolean tick() {
        if (epoch == QUIET && lease.clock.getAsLong() - quietEndsNs >= 0) {
            epoch = NOT_OWNER;
        }
        PathState before = pathState;
        pathState = lease.isHopeless()
                ? PathState.INACCESSIBLE
                : isOurs() || !writable ? PathState.OPTIMIZED : PathState.NON_OPTIMIZED;
        release();
        return pathState != before;
    }

    /** Holds nothing from now on. */
    @Override
    public synchronized void close() {
        closed = true;
        release();
    }
}
