package io.blockwire.target.store;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.pool.Segment;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One request to a {@link Store}, with the callback for its completion; the equivalent of Linux's {@code bio}. A volume
 * operation may issue several, one after another. The object is reused, and belongs to one poller.
 *
 * <p>It is also the {@link DiskOp} that the store submits to the disk queue, so that an I/O allocates nothing.
 */
public final class StoreOp extends DiskOp {
    /** What the store is asked to do. */
    public enum Action {
        READ,
        WRITE,
        /**
         * Writes the range if it holds the expected bytes. Only for a store whose {@link Store#comparesAndWrites}
         * allows it. After a miscompare, {@link #progress} is the number of bytes that were equal.
         */
        COMPARE_AND_WRITE,
        SYNC,
        DISCARD,
        /** Writes zeroes, and keeps the range allocated if the store can. */
        ZERO,
        /** Writes zeroes, and may deallocate the range. */
        ZERO_SPARSE,
        /**
         * Finds the run of allocated or unallocated bytes at the start of the range; see {@link #setRun}. A store that
         * cannot tell reports the whole range as allocated.
         */
        MAP
    }

    private final IntConsumer onDone;
    private @Nullable Store store;
    private @Nullable DiskContext context;
    private Action action = Action.SYNC;
    private long position;
    private long bytes;
    private @Nullable Segment chain;
    private long expected;
    private long progress;
    private int retries;
    private boolean hole;

    /** {@code onDone} receives 0 or an errno, on the poller. */
    public StoreOp(IntConsumer onDone) {
        this.onDone = onDone;
    }

    /** Describes the next request. A read or write moves the first {@code count} bytes of {@code data}. */
    public StoreOp prepare(DiskContext on, Action newAction, long at, long count, @Nullable Segment data) {
        context = on;
        action = newAction;
        position = at;
        bytes = count;
        chain = data;
        return this;
    }

    /** For a compare-and-write: sets the address of the bytes that the range must hold. */
    public StoreOp expect(long address) {
        expected = address;
        return this;
    }

    /**
     * Starts the request on a store. The results of any disk requests for it go to the same store. A wrapping store
     * passes a request on by calling this with its inner store. A wrapper that needs to see the completion must instead
     * start a {@code StoreOp} of its own.
     */
    public void startOn(Store target) {
        store = target;
        progress = 0;
        retries = 0;
        hole = false;
        target.start(this);
    }

    public DiskContext context() {
        return requireNonNull(context);
    }

    public Action action() {
        return action;
    }

    /** The offset of the range in the store, in bytes. */
    public long position() {
        return position;
    }

    /** The length of the range. After a {@link Action#MAP}, the length of the run that was found. */
    public long bytes() {
        return bytes;
    }

    public @Nullable Segment chain() {
        return chain;
    }

    public long expected() {
        return expected;
    }

    /** How many bytes of the range the store has done. */
    public long progress() {
        return progress;
    }

    /** Counts {@code count} more bytes as done, and returns whether the range has bytes left. */
    public boolean advance(long count) {
        progress += count;
        return progress < bytes;
    }

    /** Counts a retry of an interrupted system call, and returns whether the count is within {@code limit}. */
    boolean mayRetry(int limit) {
        return retries++ < limit;
    }

    /** Reports the result of a {@link Action#MAP}: the length of the first run, and whether that run is a hole. */
    public void setRun(long length, boolean unallocated) {
        bytes = length;
        hole = unallocated;
    }

    public boolean isHole() {
        return hole;
    }

    /** Submits the disk request that has been {@link #set}. Its result goes to {@link Store#resume}. */
    void submit() {
        context().disks().submit(this);
    }

    @Override
    public void onResult(long bytesOrError) {
        requireNonNull(store).resume(this, bytesOrError);
    }

    /** Completes the request, with 0 or an errno. */
    public void finish(int errno) {
        onDone.accept(errno);
    }
}
