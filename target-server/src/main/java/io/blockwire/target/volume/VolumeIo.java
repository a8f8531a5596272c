package io.blockwire.target.volume;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.ram.ZeroCopyReceiver;
import io.blockwire.target.ram.ZeroCopySender;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Permits;
import io.blockwire.target.store.Resumable;
import io.blockwire.target.store.StoreOp;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The state machine of one operation on a volume. Each command object owns an instance and reuses it, on that command's
 * poller. An operation takes this path (the permits limit queue depth and scratch buffers):
 *
 * <pre>
 *  range lock -> permits -> reservation and write guard -> store requests -> release permits and range lock
 * </pre>
 *
 * A durable (FUA) write is a write followed by a flush, and each of the two takes that path. An operation may finish
 * before the call that starts it returns. Offsets and lengths are in bytes.
 */
public final class VolumeIo extends Resumable {
    private enum Stage {
        IDLE,
        ARRIVED,
        AWAITS_RANGE_LOCK,
        AWAITS_PERMIT,
        AWAITS_WRITE_GUARD,
        AT_STORE,
        /** Yields between two chunks, so that a long operation on memory does not hold up its poller. */
        PAUSED,
        /** A sync has failed, and that is being saved in the state folder before the host is told. */
        RECORDING_FAILURE
    }

    private final RangeClaim range = new RangeClaim(this);

    private final Consumer<Outcome> onDone;
    private final StoreOp op = new StoreOp(this::onStoreDone);
    private final ChunkedOperation chunks = new ChunkedOperation(this, op);
    private final ZeroCopyRead zeroCopy = new ZeroCopyRead();
    private @Nullable VolumeChannel channel;
    private @Nullable String registrant;
    private int epoch;
    private Operation operation = Operation.FLUSH;

    /** The operation that comes next: the flush after a FUA write, or the read after a FUA read's flush; else null. */
    private @Nullable Operation following;

    private long offset;
    private long length;
    private @Nullable Segment data;
    private Stage stage = Stage.IDLE;

    private int permitsHeld;

    /** The sequence number of the first sync of the store that can satisfy this flush; see {@link SyncState}. */
    private long syncNeeded;

    private int errno;
    private boolean cancelled;
    private boolean deferred;
    private ZeroCopySender sender = ZeroCopySender.NONE;
    private ZeroCopyReceiver receiver = ZeroCopyReceiver.NONE;

    /** Whether the loop in {@link #resume} is running. */
    private boolean advancing;

    /** Whether the loop in {@link #resume} has another step to take. */
    private boolean again;

    /** {@code onDone} runs on the poller, and may start the next operation. */
    public VolumeIo(Consumer<Outcome> onDone) {
        this.onDone = onDone;
    }

    /** Selects the volume, and the host whose access the reservations must allow. A null host skips that check. */
    public VolumeIo on(VolumeChannel newChannel, @Nullable String newRegistrant) {
        channel = newChannel;
        registrant = newRegistrant;
        return this;
    }

    /** Records in which period of write ownership ({@link Volume#epoch}) the command arrived. */
    public VolumeIo arrivedInEpoch(int value) {
        epoch = value;
        return this;
    }

    /** With true, the next operation starts in the poller's next loop iteration instead of at once. */
    public VolumeIo defer(boolean value) {
        deferred = value;
        return this;
    }

    /**
     * Reads into the buffer chain. With {@code durable} it flushes first, so that it returns only data that survives a
     * power cut. If {@code transport} can send from the store's own memory, the read may leave the buffers unfilled,
     * and instead set {@link #zeroCopyAddress}.
     */
    public void read(long at, int bytes, @Nullable Segment chain, boolean durable, ZeroCopySender transport) {
        data = chain;
        sender = transport;
        start(durable ? Operation.FLUSH : Operation.READ, durable ? Operation.READ : null, at, bytes);
    }

    /**
     * Returns the address of a finished read's data in the store's own memory, or 0 if the data was read into the
     * caller's buffers. That data stays unchanged until {@link #endZeroCopy}.
     */
    public long zeroCopyAddress() {
        return zeroCopy.address();
    }

    public void endZeroCopy() {
        if (zeroCopy.address() != 0 && zeroCopy.end(context())) {
            endHold();
        }
    }

    public void write(long at, int bytes, @Nullable Segment chain, boolean durable) {
        write(at, bytes, chain, durable, ZeroCopyReceiver.NONE);
    }

    /** Writes data that {@code transport} may still hold. It is taken only if the write does not have to wait. */
    public void write(long at, int bytes, @Nullable Segment chain, boolean durable, ZeroCopyReceiver transport) {
        data = chain;
        receiver = transport;
        change(Operation.WRITE, at, bytes, durable);
    }

    /** Makes durable every write that had completed before this call. */
    public void flush() {
        start(volume().writeGuard().isShared() ? Operation.UNORDERED_FLUSH : Operation.FLUSH, null, 0, 0);
    }

    public void discard(long at, long bytes) {
        change(Operation.DISCARD, at, bytes, false);
    }

    /** Writes zeroes. With {@code sparse} the store may deallocate the range. */
    public void zero(long at, long bytes, boolean sparse, boolean durable) {
        change(sparse ? Operation.ZERO_SPARSE : Operation.ZERO, at, bytes, durable);
    }

    public void compare(long at, int bytes, @Nullable Segment chain) {
        chunks.setExpected(chain);
        start(Operation.COMPARE, null, at, bytes);
    }

    /** Atomically compares the range with the data in {@code old} and, if they match, writes {@code chain}'s data. */
    public void compareAndWrite(long at, int bytes, @Nullable Segment old, @Nullable Segment chain, boolean durable) {
        chunks.setExpected(old);
        data = chain;
        change(Operation.COMPARE_AND_WRITE, at, bytes, durable);
    }

    /** Whether the compare of a {@link #compareAndWrite} has succeeded, whatever became of its write. */
    public boolean hasCompared() {
        return operation != Operation.COMPARE_AND_WRITE || chunks.progress() == length;
    }

    /** After a miscompare, the offset of the first differing byte. */
    public long miscompareOffset() {
        return chunks.miscompareOffset();
    }

    /** ORs the data in the buffer chain into the range. No other write comes between the read and the write-back. */
    public void or(long at, int bytes, @Nullable Segment chain, boolean durable) {
        data = chain;
        change(Operation.OR, at, bytes, durable);
    }

    /** Finds the run of data, or the hole, at the start of a range. See {@link #runLength} and {@link #isHole}. */
    public void map(long at, long bytes) {
        start(Operation.MAP, null, at, bytes);
    }

    public long runLength() {
        return op.bytes();
    }

    public boolean isHole() {
        return op.isHole();
    }

    /** Copies within the volume. The two ranges must not overlap. */
    public void copy(long from, long to, long bytes, boolean durable) {
        chunks.setSource(from);
        change(Operation.COPY, to, bytes, durable);
    }

    /** Finishes when every read and write that began before this call has ended. */
    public void barrier() {
        start(Operation.BARRIER, null, 0, Long.MAX_VALUE);
    }

    /** Pauses the volume's I/O: locks all offsets, and keeps them until {@link #endHold}. */
    void hold() {
        start(Operation.HOLD, null, RangeClaim.LOWEST_OFFSET, Long.MAX_VALUE);
    }

    /** Pauses the writes of a range, until {@link #endHold}. */
    void holdWrites(long at, long bytes) {
        start(Operation.HOLD_WRITES, null, at, bytes);
    }

    /** Releases the range that {@link #hold}, or a read that set a {@link #zeroCopyAddress}, has kept locked. */
    void endHold() {
        range.release(channel());
        channel().end();
    }

    /**
     * Cancels the operation: at once if it is waiting, and otherwise before its next store request. A store request
     * that is already in flight runs to completion.
     */
    public void cancel() {
        cancelled = true;
        if (stage == Stage.AWAITS_RANGE_LOCK && range.withdraw(channel())) {
            finish(Outcome.CANCELLED);
        } else if (stage == Stage.AWAITS_PERMIT && permits()[permitsHeld - 1].withdraw(this)) {
            permitsHeld--;
            finish(Outcome.CANCELLED);
        } else if (stage == Stage.AWAITS_WRITE_GUARD && volume().writeGuard().withdraw(this)) {
            finish(Outcome.CANCELLED);
        }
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
            resumeOnPoller();
        } else {
            resume();
        }
    }

    /**
     * Takes the next step. A store in memory completes each request at once and so re-enters this method. Such a call
     * only asks the running loop for another step, which keeps the stack from growing.
     */
    @Override
    protected void resume() {
        again = true;
        if (!advancing) {
            advancing = true;
            while (again) {
                again = false;
                switch (stage) {
                    case ARRIVED -> arrive();
                    case AWAITS_RANGE_LOCK, AWAITS_PERMIT, AWAITS_WRITE_GUARD -> takePermits();
                    case AT_STORE -> afterStoreRequest();
                    case PAUSED -> readChunk();
                    case RECORDING_FAILURE -> finish(volume().syncs().outcome());
                    case IDLE -> throw new IllegalStateException("nothing was started");
                }
            }
            advancing = false;
        }
    }

    private void arrive() {
        chunks.reset();
        if (channel().begin() || operation.isBarrier()) {
            lockRange();
        } else {
            finish(Outcome.REMOVED);
        }
    }

    private void lockRange() {
        stage = Stage.AWAITS_RANGE_LOCK;
        if (operation == Operation.FLUSH) {
            syncNeeded = volume().syncs().nextSync();
        }
        again = range.request(channel(), operation, offset, length);
    }

    private void takePermits() {
        Permits[] needed = permits();
        stage = Stage.AWAITS_PERMIT;
        while (!cancelled && permitsHeld < needed.length) {
            if (!needed[permitsHeld++].take(this)) {
                return;
            }
        }
        Outcome access = cancelled ? Outcome.CANCELLED : checkAccess();
        stage = access == null ? Stage.AWAITS_WRITE_GUARD : Stage.AT_STORE;
        if (access == Outcome.OK) {
            firstStoreRequest();
        } else if (access != null) {
            finish(access);
        }
    }

    /**
     * Returns whether the reservations and the {@link WriteGuard} allow the operation, as an outcome, or null if the
     * guard makes it wait. This is the last step before the store. With an earlier check, an operation could pass, wait
     * while its host is fenced, and then still run.
     */
    private @Nullable Outcome checkAccess() {
        if (registrant == null && !operation.changesBlocks()) {
            return Outcome.OK;
        }
        Volume volume = volume();
        boolean writes = !operation.onlyReads() && following != Operation.READ;
        boolean allowed = registrant == null || volume.reservations().current().allows(registrant, writes);
        return volume.writeGuard().admit(this, allowed, operation.changesBlocks(), epoch);
    }

    private void firstStoreRequest() {
        switch (operation) {
            case READ -> startRead();
            case WRITE -> startWrite();
            case DISCARD -> startOnStore(StoreOp.Action.DISCARD, offset, length, null);
            case ZERO -> startOnStore(StoreOp.Action.ZERO, offset, length, null);
            case ZERO_SPARSE -> startOnStore(StoreOp.Action.ZERO_SPARSE, offset, length, null);
            case MAP -> startOnStore(StoreOp.Action.MAP, offset, length, null);
            case FLUSH -> sync();
            case UNORDERED_FLUSH -> flushUnordered();
            case BARRIER -> finish(Outcome.OK);
            case HOLD, HOLD_WRITES -> finishKeepingRangeLock();
            case COMPARE_AND_WRITE, COMPARE, OR, COPY -> startChunks();
        }
    }

    void startOnStore(StoreOp.Action action, long at, long bytes, @Nullable Segment chain) {
        op.prepare(context(), action, at, bytes, chain).startOn(volume().store());
    }

    private void startRead() {
        if (!zeroCopy.start(volume().store(), sender, context(), offset, (int) length)) {
            startOnStore(StoreOp.Action.READ, offset, length, data);
        } else if (zeroCopy.isPinned()) {
            finish(Outcome.OK);
        } else {
            finishKeepingRangeLock();
        }
    }

    private void startWrite() {
        boolean pending = receiver.hasPendingData();
        long address = pending ? volume().store().writableAddressOf(offset, length) : 0;
        if (pending && !receiver.receivePendingData(address)) {
            finish(Outcome.CANCELLED);
        } else if (address != 0) {
            finish(Outcome.OK);
        } else {
            startOnStore(StoreOp.Action.WRITE, offset, length, data);
        }
    }

    /** Syncs the store for a flush, if needed. A sync that started after the flush arrived already satisfies it. */
    private void sync() {
        SyncState syncs = volume().syncs();
        if (!range.isClaimed() || syncs.hasFailed() || syncs.hasSynced(syncNeeded)) {
            finish(syncs.outcome());
        } else {
            syncNeeded = syncs.startSync();
            startOnStore(StoreOp.Action.SYNC, 0, 0, null);
        }
    }

    /** Flushes a volume in Ceph. If the volume has moved to a file while the flush waited, it is flushed as a file. */
    private void flushUnordered() {
        if (volume().writeGuard().isShared()) {
            startOnStore(StoreOp.Action.SYNC, 0, 0, null);
        } else {
            following = Operation.FLUSH;
            finish(Outcome.OK);
        }
    }

    private void startChunks() {
        if (operation != Operation.COMPARE_AND_WRITE
                || !chunks.startComparingInStore(volume().store(), offset, length, data)) {
            chunks.takeScratch();
            readChunk();
        }
    }

    private void readChunk() {
        stage = Stage.AT_STORE;
        chunks.readChunk(operation, offset, length);
    }

    private void onStoreDone(int error) {
        errno = error;
        resume();
    }

    private void afterStoreRequest() {
        if (errno != 0) {
            fail();
        } else if (operation == Operation.FLUSH) {
            volume().syncs().onSyncSucceeded(syncNeeded);
            finish(Outcome.OK);
        } else if (op.action() == StoreOp.Action.COMPARE_AND_WRITE) {
            chunks.onComparedByStore(op.progress());
            finish(hasCompared() ? Outcome.OK : Outcome.MISCOMPARE);
        } else if (!chunks.hasScratch() || (operation == Operation.COMPARE_AND_WRITE && hasCompared())) {
            finish(Outcome.OK);
        } else if (cancelled) {
            finish(Outcome.CANCELLED);
        } else {
            switch (chunks.onChunk(operation, offset, length, data)) {
                case IN_PROGRESS -> {}
                case CHUNK_DONE -> {
                    stage = Stage.PAUSED;
                    resumeOnPoller();
                }
                case DONE -> finish(Outcome.OK);
                case MISCOMPARE -> finish(Outcome.MISCOMPARE);
            }
        }
    }

    private void fail() {
        Outcome outcome = Outcome.of(errno, op.action() == StoreOp.Action.READ);
        boolean syncFailed = operation == Operation.FLUSH && outcome != Outcome.INACCESSIBLE;
        if (syncFailed && outcome != Outcome.NO_SPACE) {
            outcome = Outcome.WRITE_ERROR;
        }
        channel().onStoreError(errno, outcome);
        if (syncFailed) {
            stage = Stage.RECORDING_FAILURE;
            volume().syncs().fail(outcome, this::resumeOnPoller);
        } else {
            finish(outcome);
        }
    }

    private void finish(Outcome outcome) {
        chunks.giveScratch();
        givePermits();
        range.release(channel());
        if (outcome == Outcome.OK && following != null) {
            // A write that has reached the store is synced even if its host has been fenced since.
            registrant = following == Operation.FLUSH ? null : registrant;
            operation = following;
            following = null;
            lockRange();
        } else {
            stage = Stage.IDLE;
            channel().end();
            onDone.accept(outcome);
        }
    }

    private void finishKeepingRangeLock() {
        givePermits();
        stage = Stage.IDLE;
        onDone.accept(Outcome.OK);
    }

    private Permits[] permits() {
        return channel().permits(operation.needsScratch());
    }

    private void givePermits() {
        while (permitsHeld > 0) {
            permits()[--permitsHeld].give();
        }
    }

    private VolumeChannel channel() {
        return requireNonNull(channel);
    }

    private Volume volume() {
        return channel().volume();
    }

    @Override
    protected DiskContext context() {
        return channel().diskContext();
    }
}
