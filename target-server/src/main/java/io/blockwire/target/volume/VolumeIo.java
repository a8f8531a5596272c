package io.blockwire.target.volume;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Segment;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One operation on a volume. Its owner uses it again for each, on one poller.
 *
 * <pre>
 *  gate -> permits -> reservation and tenure -> steps on the store -> give back permits and gate
 * </pre>
 *
 * A durable write is a write and then a flush, each of which goes that way. An operation may finish before the call
 * that starts it returns.
 */
public final class VolumeIo extends Fifo.Member<VolumeIo> {
    private enum Stage {
        IDLE,
        ARRIVED,
        AT_GATE,
        AT_PERMITS,
        /** By its {@link WriteOwnership}. */
        HELD,
        WORKING,
        /** Between two pieces, so that a long operation in memory does not hold up its poller. */
        PAUSED,
        RECORDING_FAILURE
    }

    /** Flushes take turns on a range that no block has: of two syncs at once, Linux tells only one of a failure. */
    private static final long FLUSH_RANGE = -1;

    final RangeLock.Place place = new RangeLock.Place();

    @Nullable
    VolumeIo nextResumed;

    private final Consumer<Outcome> onDone;
    private final StoreOp op = new StoreOp(this);
    private @Nullable VolumeChannel channel;
    private @Nullable String host;
    private int epoch;

    private Operation operation = Operation.FLUSH;
    private @Nullable Operation following;
    private long offset;
    private long length;
    private long source;
    private @Nullable Segment data;
    private @Nullable Segment expected;

    private Stage stage = Stage.IDLE;
    private boolean gated;
    private int permitsHeld;
    private @Nullable Segment scratch;
    private long progress;
    private long equal;
    private long syncNeeded;
    private int errno;
    private boolean cancelled;
    private boolean deferred;
    private boolean zeroCopyAllowed;
    private long zeroCopyAddress;
    private boolean advancing;
    private boolean again;

    /** {@code onDone} runs on the poller, and may start the next operation. */
    public VolumeIo(Consumer<Outcome> onDone) {
        this.onDone = onDone;
    }

    /** Chooses the volume, and the host whose reservations count; with none, they don't. */
    public VolumeIo on(VolumeChannel newChannel, @Nullable String newHost) {
        channel = newChannel;
        host = newHost;
        return this;
    }

    /** The volume's {@link Volume#epoch term} when the command arrived. */
    public VolumeIo arrivedIn(int value) {
        epoch = value;
        return this;
    }

    /** Whether the next operation starts only in the poller's next pass. */
    public VolumeIo defer(boolean value) {
        deferred = value;
        return this;
    }

    VolumeChannel channel() {
        return requireNonNull(channel);
    }

    /**
     * Fills the chain. With {@code durable}, only with what a power cut would leave. With {@code mayBorrow}, it may
     * leave the chain as it is and make a {@link #zeroCopyAddress}.
     */
    public void read(long at, int bytes, @Nullable Segment chain, boolean durable, boolean allowZeroCopy) {
        data = chain;
        zeroCopyAllowed = allowZeroCopy;
        start(durable ? Operation.FLUSH : Operation.READ, durable ? Operation.READ : null, at, bytes);
    }

    /** Where the bytes of the read that has finished lie, or 0. Writes of them wait until {@link #endZeroCopy}. */
    public long zeroCopyAddress() {
        return zeroCopyAddress;
    }

    public void endZeroCopy() {
        if (zeroCopyAddress != 0) {
            zeroCopyAddress = 0;
            leaveGate();
            channel().onDone();
        }
    }

    public void write(long at, int bytes, @Nullable Segment chain, boolean durable) {
        data = chain;
        change(Operation.WRITE, at, bytes, durable);
    }

    /** Makes durable all that had finished when it was called. */
    public void flush() {
        start(channel().volume.ownership() == null ? Operation.FLUSH : Operation.PLAIN_FLUSH, null, 0, 0);
    }

    public void discard(long at, long bytes) {
        change(Operation.DISCARD, at, bytes, false);
    }

    /** With {@code sparse}, the space may be given back. */
    public void zero(long at, long bytes, boolean sparse, boolean durable) {
        change(sparse ? Operation.ZERO_SPARSE : Operation.ZERO, at, bytes, durable);
    }

    public void compare(long at, int bytes, @Nullable Segment chain) {
        expected = chain;
        start(Operation.COMPARE, null, at, bytes);
    }

    /** Writes {@code chain} if the range holds {@code old}. No other change of the range comes in between. */
    public void compareAndWrite(long at, int bytes, @Nullable Segment old, @Nullable Segment chain, boolean durable) {
        expected = old;
        data = chain;
        change(Operation.COMPARE_AND_WRITE, at, bytes, durable);
    }

    /** ORs the chain into the range. No other change of the range comes in between. */
    public void or(long at, int bytes, @Nullable Segment chain, boolean durable) {
        data = chain;
        change(Operation.OR, at, bytes, durable);
    }

    /** Finds the run of data, or the hole, that a range starts with. */
    public void map(long at, long bytes) {
        start(Operation.MAP, null, at, bytes);
    }

    /** After a {@link #map}. */
    public long runLength() {
        return op.bytes;
    }

    public boolean isHole() {
        return op.hole;
    }

    /** After a miscompare: how many bytes were equal. */
    public long equalBytes() {
        return equal;
    }

    /** The ranges must not overlap. */
    public void copy(long from, long to, long bytes, boolean durable) {
        source = from;
        change(Operation.COPY, to, bytes, durable);
    }

    /** Finishes when every read and change that began before it has ended. */
    public void barrier() {
        start(Operation.BARRIER, null, 0, Long.MAX_VALUE);
    }

    private void change(Operation change, long at, long bytes, boolean durable) {
        start(change, durable ? Operation.FLUSH : null, at, bytes);
    }

    private void start(Operation first, @Nullable Operation second, long at, long bytes) {
        operation = first;
        following = second;
        offset = at;
        length = bytes;
        cancelled = false;
        stage = Stage.ARRIVED;
        if (deferred) {
            deferred = false;
            channel().diskContext.resume(this);
        } else {
            advance();
        }
    }

    /** Whether a compare-and-write got past its compare. */
    public boolean hasCompared() {
        return operation != Operation.COMPARE_AND_WRITE || progress == length;
    }

    /** Ends it at once if it only waits, and otherwise before its next step. What the store has, it finishes. */
    public void cancel() {
        cancelled = true;
        if (stage == Stage.AT_GATE && channel().volume.rangeLock.withdraw(this)) {
            gated = false;
            finish(Outcome.CANCELLED);
        } else if (stage == Stage.AT_PERMITS && permits()[permitsHeld - 1].withdraw(this)) {
            permitsHeld--;
            finish(Outcome.CANCELLED);
        } else if (stage == Stage.HELD
                && requireNonNull(channel().volume.ownership()).withdraw(this)) {
            finish(Outcome.CANCELLED);
        }
    }

    /** Goes on after a wait. It loops where it could recurse: a store in memory finishes each step at once. */
    void advance() {
        again = true;
        if (!advancing) {
            advancing = true;
            while (again) {
                again = false;
                switch (stage) {
                    case ARRIVED -> arrive();
                    case AT_GATE, AT_PERMITS, HELD -> takePermits();
                    case WORKING -> afterStep();
                    case PAUSED -> readPiece();
                    case RECORDING_FAILURE -> finish(channel().volume.syncs().outcome());
                    case IDLE -> throw new IllegalStateException("nothing was started");
                }
            }
            advancing = false;
        }
    }

    private void arrive() {
        progress = 0;
        if (channel().admit() || operation == Operation.BARRIER) {
            enterGate();
        } else {
            finish(Outcome.GONE);
        }
    }

    private void enterGate() {
        Volume volume = channel().volume;
        stage = Stage.AT_GATE;
        if (operation == Operation.FLUSH && volume.store().hasCache()) {
            gated = true;
            syncNeeded = volume.syncs().started + 1;
            again = volume.rangeLock.enter(this, FLUSH_RANGE, FLUSH_RANGE + 1, true);
        } else {
            gated = operation.hasRange() && volume.store().keepsData();
            again = !gated || volume.rangeLock.enter(this, offset, offset + length, !operation.onlyReads());
        }
    }

    private Permits[] permits() {
        return operation.needsScratch() ? channel().scratchPermits : channel().plainPermits;
    }

    private void takePermits() {
        Permits[] needed = permits();
        stage = Stage.AT_PERMITS;
        while (!cancelled && permitsHeld < needed.length) {
            if (!needed[permitsHeld++].take(this)) {
                return;
            }
        }
        Outcome verdict = cancelled ? Outcome.CANCELLED : admit();
        stage = verdict == null ? Stage.HELD : Stage.WORKING;
        if (verdict == Outcome.OK) {
            firstStep();
        } else if (verdict != null) {
            finish(verdict);
        }
    }

    /** It comes last, so that nothing that waited gets past a later fence. Null if it is held. */
    private @Nullable Outcome admit() {
        Volume volume = channel().volume;
        boolean writes = !operation.onlyReads() && following != Operation.READ;
        boolean allowed = host == null || volume.reservations().current().allows(host, writes);
        WriteOwnership ownership = volume.ownership();
        if (ownership == null || (host == null && !operation.changesBlocks())) {
            return allowed ? Outcome.OK : Outcome.CONFLICT;
        }
        return ownership.admit(this, allowed, operation.changesBlocks(), epoch);
    }

    private void firstStep() {
        switch (operation) {
            case READ -> startRead();
            case WRITE -> op.start(StoreOp.Action.WRITE, offset, length, data);
            case DISCARD -> op.start(StoreOp.Action.DISCARD, offset, length, null);
            case ZERO -> op.start(StoreOp.Action.ZERO, offset, length, null);
            case ZERO_SPARSE -> op.start(StoreOp.Action.ZERO_SPARSE, offset, length, null);
            case MAP -> op.start(StoreOp.Action.MAP, offset, length, null);
            case FLUSH -> sync();
            case PLAIN_FLUSH -> op.start(StoreOp.Action.SYNC, 0, 0, null);
            case BARRIER -> finish(Outcome.OK);
            case COMPARE_AND_WRITE -> startCompareAndWrite(requireNonNull(expected));
            case COMPARE, OR, COPY -> startPieces();
        }
    }

    private void startCompareAndWrite(Segment old) {
        if (channel().volume.store().comparesAndWrites(length)
                && Math.min(old.length(), requireNonNull(data).length()) >= length) {
            op.expected = old.address();
            op.start(StoreOp.Action.COMPARE_AND_WRITE, offset, length, data);
        } else {
            startPieces();
        }
    }

    private void startPieces() {
        scratch = channel().diskContext.takeScratch();
        readPiece();
    }

    private void startRead() {
        zeroCopyAddress = zeroCopyAllowed ? channel().volume.store().addressOf(offset, length) : 0;
        if (zeroCopyAddress == 0) {
            op.start(StoreOp.Action.READ, offset, length, data);
        } else {
            givePermits();
            stage = Stage.IDLE;
            onDone.accept(Outcome.OK);
        }
    }

    /** A sync that began after this flush arrived serves it too. */
    private void sync() {
        SyncState syncs = channel().volume.syncs();
        if (!gated || syncs.hasFailed() || syncs.done >= syncNeeded) {
            finish(syncs.outcome());
        } else {
            syncNeeded = syncs.started + 1;
            syncs.started = syncNeeded;
            op.start(StoreOp.Action.SYNC, 0, 0, null);
        }
    }

    private void readPiece() {
        stage = Stage.WORKING;
        Segment piece = requireNonNull(scratch);
        int bytes = (int) Math.min(length - progress, DiskContext.SCRATCH_BYTES);
        long from = operation == Operation.COPY ? source : offset;
        op.start(StoreOp.Action.READ, from + progress, bytes, piece.set(piece.address(), bytes, null));
    }

    void onStepDone(int error) {
        errno = error;
        advance();
    }

    private void afterStep() {
        if (errno != 0) {
            fail();
        } else if (operation == Operation.FLUSH) {
            channel().volume.syncs().done = syncNeeded;
            finish(Outcome.OK);
        } else if (op.action == StoreOp.Action.COMPARE_AND_WRITE) {
            progress = op.progress;
            equal = progress;
            finish(progress == length ? Outcome.OK : Outcome.MISCOMPARE);
        } else if (scratch == null || (operation == Operation.COMPARE_AND_WRITE && progress == length)) {
            finish(Outcome.OK);
        } else if (cancelled) {
            finish(Outcome.CANCELLED);
        } else {
            afterPiece(scratch);
        }
    }

    private void afterPiece(Segment piece) {
        long mismatch = operation.rewrites()
                ? -1
                : requireNonNull(expected).mismatch(progress, piece.address(), piece.length());
        if (operation.rewrites() && op.action == StoreOp.Action.READ) {
            if (operation == Operation.OR) {
                requireNonNull(data).orInto(progress, piece.address(), piece.length());
            }
            op.start(StoreOp.Action.WRITE, offset + progress, piece.length(), piece);
        } else if (mismatch >= 0) {
            equal = progress + mismatch;
            finish(Outcome.MISCOMPARE);
        } else if ((progress += piece.length()) < length) {
            stage = Stage.PAUSED;
            channel().diskContext.resume(this);
        } else if (operation == Operation.COMPARE_AND_WRITE) {
            op.start(StoreOp.Action.WRITE, offset, length, data);
        } else {
            finish(Outcome.OK);
        }
    }

    private void fail() {
        VolumeChannel on = channel();
        Outcome outcome = Outcome.of(errno, op.action == StoreOp.Action.READ);
        boolean syncFailed = operation == Operation.FLUSH && outcome != Outcome.ELSEWHERE;
        if (syncFailed && outcome != Outcome.NO_SPACE) {
            outcome = Outcome.WRITE_ERROR;
        }
        on.volume.lastError = errno;
        on.count(VolumeChannel.Figure.ERRORS, 1);
        on.count(
                VolumeChannel.Figure.MEDIA_ERRORS,
                outcome == Outcome.READ_ERROR || outcome == Outcome.WRITE_ERROR ? 1 : 0);
        if (syncFailed) {
            stage = Stage.RECORDING_FAILURE;
            on.volume.syncs().fail(outcome, () -> on.diskContext.resume(this));
        } else {
            finish(outcome);
        }
    }

    private void finish(Outcome outcome) {
        VolumeChannel on = channel();
        if (scratch != null) {
            on.diskContext.giveScratch(scratch);
            scratch = null;
        }
        givePermits();
        leaveGate();
        if (outcome == Outcome.OK && following != null) {
            host = following == Operation.FLUSH
                    ? null
                    : host; // what has landed is synced, whoever has been fenced since
            operation = following;
            following = null;
            enterGate();
        } else {
            stage = Stage.IDLE;
            on.onDone();
            onDone.accept(outcome);
        }
    }

    private void givePermits() {
        while (permitsHeld > 0) {
            permits()[--permitsHeld].give();
        }
    }

    private void leaveGate() {
        if (gated) {
            gated = false;
            channel().volume.rangeLock.leave(this);
        }
    }
}
