package io.blockwire.target.volume;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;
import org.jspecify.annotations.Nullable;

/**
 * Issues the store requests of a Compare, Compare and Write, OR or Copy. Each of these operations reads the store one
 * chunk at a time into a scratch buffer, and then compares or writes that chunk. This object is part of one
 * {@link VolumeIo}, and belongs to the same poller.
 */
final class ChunkedOperation {
    /** The state of the operation after one of its store requests has succeeded. */
    enum Result {
        /** Another store request has been started. */
        IN_PROGRESS,
        /**
         * A chunk is done, and more remain. The caller is to call {@link #readChunk} in the poller's next loop
         * iteration.
         */
        CHUNK_DONE,
        DONE,
        MISCOMPARE
    }

    private final VolumeIo io;
    private final StoreOp op;

    /** The offset that a Copy reads from. */
    private long source;

    /** The bytes that a compare expects to find. */
    private @Nullable Segment expected;

    private @Nullable Segment scratch;

    /** How many bytes of the range are done. */
    private long progress;

    /** After a miscompare, the offset of the first differing byte. */
    private long firstMismatch;

    ChunkedOperation(VolumeIo io, StoreOp op) {
        this.io = io;
        this.op = op;
    }

    void setSource(long offset) {
        source = offset;
    }

    void setExpected(@Nullable Segment chain) {
        expected = chain;
    }

    private Segment expected() {
        return requireNonNull(expected);
    }

    long progress() {
        return progress;
    }

    long miscompareOffset() {
        return firstMismatch;
    }

    void reset() {
        progress = 0;
    }

    /** Starts a compare-and-write as one request, and returns true, if the store can do that. */
    boolean startComparingInStore(Store store, long offset, long length, @Nullable Segment data) {
        boolean can = store.comparesAndWrites(length)
                && Math.min(expected().length(), requireNonNull(data).length()) >= length;
        if (can) {
            op.expect(expected().address());
            io.startOnStore(StoreOp.Action.COMPARE_AND_WRITE, offset, length, data);
        }
        return can;
    }

    /** Records the result of a compare-and-write that the store did as one request. */
    void onComparedByStore(long miscompareOffset) {
        progress = miscompareOffset;
        firstMismatch = miscompareOffset;
    }

    /** Takes a scratch buffer. One is free, because the operation has already acquired a permit for it. */
    void takeScratch() {
        scratch = io.context().takeScratch();
    }

    boolean hasScratch() {
        return scratch != null;
    }

    void giveScratch() {
        if (scratch != null) {
            io.context().giveScratch(scratch);
            scratch = null;
        }
    }

    void readChunk(Operation operation, long offset, long length) {
        Segment chunk = requireNonNull(scratch);
        int bytes = (int) Math.min(length - progress, DiskContext.SCRATCH_BYTES);
        long from = operation == Operation.COPY ? source : offset;
        io.startOnStore(StoreOp.Action.READ, from + progress, bytes, chunk.set(chunk.address(), bytes, null));
    }

    /** Continues after a chunk has been read or written. {@code data} is what an OR or a Compare and Write writes. */
    Result onChunk(Operation operation, long offset, long length, @Nullable Segment data) {
        Segment chunk = requireNonNull(scratch);
        if (operation.rewrites() && op.action() == StoreOp.Action.READ) {
            if (operation == Operation.OR) {
                requireNonNull(data).orInto(progress, chunk.address(), chunk.length());
            }
            io.startOnStore(StoreOp.Action.WRITE, offset + progress, chunk.length(), chunk);
            return Result.IN_PROGRESS;
        }
        long mismatch = operation.rewrites() ? -1 : expected().mismatch(progress, chunk.address(), chunk.length());
        if (mismatch >= 0) {
            firstMismatch = progress + mismatch;
            return Result.MISCOMPARE;
        }
        progress += chunk.length();
        if (progress < length) {
            return Result.CHUNK_DONE;
        } else if (operation == Operation.COMPARE_AND_WRITE) {
            io.startOnStore(StoreOp.Action.WRITE, offset, length, data);
            return Result.IN_PROGRESS;
        }
        return Result.DONE;
    }
}
