package io.blockwire.fabric.ceph;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.ceph.ceph_h;
import io.blockwire.bindings.ceph.librbd_h;
import io.blockwire.bindings.ceph.rbd_callback_t;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Downcalls;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One thread's way to every image. Nothing here blocks, and a result never arrives from within {@link #submit}:
 * librbd's threads only list the calls that have ended, and {@link #poll} collects them.
 */
public final class RbdQueue implements Resource {
    /** All that some releases can compare and write at once. */
    public static final int SECTOR = 512;

    private static final MethodHandle CREATE_COMPLETION = Downcalls.plain(
            librbd_h.rbd_aio_create_completion$address(), librbd_h.rbd_aio_create_completion$descriptor());
    private static final MethodHandle GET_RETURN_VALUE = Downcalls.plain(
            librbd_h.rbd_aio_get_return_value$address(), librbd_h.rbd_aio_get_return_value$descriptor());
    private static final MethodHandle RELEASE =
            Downcalls.plain(librbd_h.rbd_aio_release$address(), librbd_h.rbd_aio_release$descriptor());
    private static final MethodHandle READV =
            Downcalls.plain(librbd_h.rbd_aio_readv$address(), librbd_h.rbd_aio_readv$descriptor());
    private static final MethodHandle WRITEV =
            Downcalls.plain(librbd_h.rbd_aio_writev$address(), librbd_h.rbd_aio_writev$descriptor());
    private static final MethodHandle FLUSH =
            Downcalls.plain(librbd_h.rbd_aio_flush$address(), librbd_h.rbd_aio_flush$descriptor());
    private static final MethodHandle DISCARD =
            Downcalls.plain(librbd_h.rbd_aio_discard$address(), librbd_h.rbd_aio_discard$descriptor());
    private static final MethodHandle WRITE_ZEROES =
            Downcalls.plain(librbd_h.rbd_aio_write_zeroes$address(), librbd_h.rbd_aio_write_zeroes$descriptor());
    private static final MethodHandle COMPARE_AND_WRITE = Downcalls.plain(
            librbd_h.rbd_aio_compare_and_write$address(), librbd_h.rbd_aio_compare_and_write$descriptor());

    private static final int THICK = ceph_h.RBD_WRITE_ZEROES_FLAG_THICK_PROVISION();
    private static final long NO_COMPARE = 0;

    private final Runnable wake;
    private final long callback;
    private final Arena arena = Arena.ofShared();
    private final Fifo<Call> free = new Fifo<>();
    /** The newest first. */
    private final AtomicReference<@Nullable Call> ended = new AtomicReference<>();

    /** By their numbers. It grows to as many as were ever under way at once. */
    private volatile Call[] calls = {};

    private int underWay;

    /** What librbd writes to while a call is under way. */
    private static final class Call extends Fifo.Member<Call> {
        final int number;
        final long completion;
        final long mismatch;
        final long runs;

        @Nullable
        DiskOp op;

        @Nullable
        Call older;

        int refusal;
        boolean compares;

        final UnaryOperator<@Nullable Call> pushing = newest -> {
            older = newest;
            return this;
        };

        Call(int number, Arena arena) {
            this.number = number;
            completion = Rados.word(arena);
            mismatch = Rados.word(arena);
            runs = arena.allocate(DiskOp.RUNS_SIZE, Long.BYTES).address();
        }
    }

    /** {@code wake} runs on librbd's threads, and must have {@link #poll} called. */
    public RbdQueue(Runnable wake) {
        this.wake = wake;
        try {
            // It is never freed: nothing tells us when librbd's thread has returned from it.
            callback = Downcalls.upcall(
                    MethodHandles.lookup()
                            .bind(this, "onEnded", MethodType.methodType(void.class, long.class, long.class)),
                    rbd_callback_t.descriptor());
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /**
     * The result is the operation's length, or a negated error number. A transfer has at most 32 segments. A discard
     * promises nothing about what the range reads as.
     */
    public void submit(RbdImage image, DiskOp op) {
        submit(image, op, NO_COMPARE);
    }

    /**
     * Makes the write of a {@link #SECTOR} in one segment depend on the bytes at {@code expected}. If the image has
     * others, the result is how many were equal.
     */
    public void submit(RbdImage image, DiskOp op, long expected) {
        Call call = free.isEmpty() ? newCall() : requireNonNull(free.poll());
        call.op = op;
        underWay++;
        call.compares = expected != NO_COMPARE;
        try {
            int _ = (int) CREATE_COMPLETION.invokeExact((long) call.number, callback, call.completion);
            call.refusal = start(image.handle, op, expected, call);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
        if (call.refusal < 0) {
            onEnded(0, call.number);
        }
    }

    private Call newCall() {
        Call[] more = Arrays.copyOf(calls, calls.length + 1);
        Call call = new Call(calls.length, arena);
        more[call.number] = call;
        calls = more;
        return call;
    }

    private static int start(long image, DiskOp op, long expected, Call call) throws Throwable {
        long done = Memory.getLong(call.completion);
        long at = op.offset();
        long bytes = op.length();
        if (expected != NO_COMPARE) {
            long data = requireNonNull(op.data()).address();
            return (int) (long) COMPARE_AND_WRITE.invokeExact(image, at, bytes, expected, data, done, call.mismatch, 0);
        }
        return switch (op.kind()) {
            case READ -> (int) READV.invokeExact(image, call.runs, op.gather(call.runs), at, done);
            case WRITE -> (int) WRITEV.invokeExact(image, call.runs, op.gather(call.runs), at, done);
            case SYNC -> (int) FLUSH.invokeExact(image, done);
            case DISCARD -> (int) DISCARD.invokeExact(image, at, bytes, done);
            case PUNCH_HOLE -> (int) WRITE_ZEROES.invokeExact(image, at, bytes, done, 0, 0);
            case ZERO_RANGE -> (int) WRITE_ZEROES.invokeExact(image, at, bytes, done, THICK, 0);
            case DROP_PAGES, SEEK_DATA, SEEK_HOLE -> -Errno.EOPNOTSUPP;
        };
    }

    @SuppressWarnings("UnusedVariable") // the shape of librbd's callback
    private void onEnded(long completion, long number) {
        Call call = calls[(int) number];
        if (ended.getAndUpdate(call.pushing) == null) {
            wake.run();
        }
    }

    public boolean isIdle() {
        return underWay == 0;
    }

    /** Delivers the results that have come, and returns how many. */
    public int poll() {
        int count = 0;
        for (Call call = ended.get() == null ? null : ended.getAndSet(null), older; call != null; call = older) {
            older = call.older;
            DiskOp op = requireNonNull(call.op);
            long result = collect(call, op);
            call.op = null;
            underWay--;
            free.push(call);
            op.onResult(result);
            count++;
        }
        return count;
    }

    private static long collect(Call call, DiskOp op) {
        long completion = Memory.getLong(call.completion);
        long result;
        try {
            result = call.refusal < 0 ? call.refusal : (long) GET_RETURN_VALUE.invokeExact(completion);
            RELEASE.invokeExact(completion);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
        if (result == -Errno.EILSEQ && call.compares) {
            return Memory.getLong(call.mismatch) & (SECTOR - 1);
        } else if (op.kind() == DiskOp.Kind.READ && result >= 0 && result != op.length()) {
            return -Errno.EIO; // the image has shrunk, and the rest of the chain holds someone else's bytes
        }
        return result < 0 ? result : op.length();
    }

    /** Call it when nothing is under way. */
    @Override
    public void close() {
        arena.close();
    }
}
