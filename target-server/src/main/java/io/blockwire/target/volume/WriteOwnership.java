package io.blockwire.target.volume;

import io.blockwire.target.config.PathState;
import java.util.LinkedHashSet;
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
public final class WriteOwnership {
    /** In place of a term: another gateway has the volume, and a change asks for it. */
    static final int NOT_OWNER = 0;

    /** The changes of the last term are still ending. */
    private static final int ENDING = -1;

    /** Hosts have yet to hear that the volume has moved, so their changes do not ask for it back. */
    private static final int QUIET = -2;

    private static final long QUIET_NS = TimeUnit.SECONDS.toNanos(1);

    private final Lease lease;
    private final Set<VolumeIo> held = new LinkedHashSet<>();
    private volatile Supplier<CompletableFuture<Void>> barrier = () -> CompletableFuture.completedFuture(null);
    private volatile int epoch = NOT_OWNER;
    private volatile boolean writable;
    private volatile boolean wanted;
    private volatile PathState shown = PathState.NON_OPTIMIZED;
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

    void setBarrier(Supplier<CompletableFuture<Void>> value) {
        barrier = value;
    }

    /** Completes when every read and change that is under way has ended. */
    public CompletableFuture<Void> settle() {
        return barrier.get();
    }

    void setWritable(boolean value) {
        writable = value;
    }

    public boolean isWritable() {
        return writable;
    }

    int epoch() {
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
    @Nullable
    Outcome admit(VolumeIo io, boolean allowed, boolean changes, int arrivedIn) {
        return allowed && (!changes || (arrivedIn > NOT_OWNER && arrivedIn == epoch)) && lease.isValid()
                ? Outcome.OK
                : holdOrRefuse(io, allowed, changes, arrivedIn);
    }

    private synchronized @Nullable Outcome holdOrRefuse(VolumeIo io, boolean allowed, boolean changes, int arrivedIn) {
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
    synchronized boolean withdraw(VolumeIo io) {
        return held.remove(io);
    }

    /** Has the operations that are held ask again. */
    public synchronized void release() {
        held.forEach(io -> io.channel().diskContext.resume(io));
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
    public PathState shown() {
        return shown;
    }

    /** Call it ten times a second. Returns whether {@link #shown} has changed. */
    public synchronized boolean tick() {
        if (epoch == QUIET && lease.clock.getAsLong() - quietEndsNs >= 0) {
            epoch = NOT_OWNER;
        }
        PathState before = shown;
        shown = lease.isHopeless()
                ? PathState.INACCESSIBLE
                : isOurs() || !writable ? PathState.OPTIMIZED : PathState.NON_OPTIMIZED;
        release();
        return shown != before;
    }

    /** Holds nothing from now on. */
    synchronized void close() {
        closed = true;
        release();
    }
}
