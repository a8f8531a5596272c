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
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * An asynchronous queue for the I/O of one poller thread to all RBD images. No method blocks, and {@link #submit} never
 * delivers a result itself. librbd's threads only push completed requests onto a lock-free stack, and the poller
 * delivers their results in {@link #poll}.
 */
@Contended
public final class RbdQueue implements Resource {
    /** The length in bytes of a compare-and-write. Some Ceph releases allow no more than one 512-byte sector. */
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
    private final Fifo<AioRequest> free = new Fifo<>();
    /** The top of the stack of completed requests, linked through {@link AioRequest#older}. */
    private final AtomicReference<@Nullable AioRequest> completed = new AtomicReference<>();

    /**
     * All request objects, indexed by {@link AioRequest#number}. The array grows to the most requests that were ever in
     * flight at once.
     */
    private volatile AioRequest[] requests = {};

    private int inFlight;

    /**
     * One librbd AIO request, with the native memory that librbd uses while the request is in flight. The object is
     * reused for later requests.
     */
    private static final class AioRequest extends Fifo.Member<AioRequest> {
        final int number;
        final long completion;
        final long mismatch;
        final long iovecs;

        @Nullable
        DiskOp op;

        @Nullable
        AioRequest older;

        /** The negated errno if the request could not be started, and otherwise not negative. */
        int submitError;

        boolean isCompareAndWrite;

        /**
         * Pushes this request onto the stack of completed requests. The lambda is kept in a field so that a completion
         * allocates nothing.
         */
        final UnaryOperator<@Nullable AioRequest> pushOntoStack = newest -> {
            older = newest;
            return this;
        };

        AioRequest(int number, Arena arena) {
            this.number = number;
            completion = Librados.outParameter(arena);
            mismatch = Librados.outParameter(arena);
            iovecs = arena.allocate(DiskOp.IOVEC_ARRAY_SIZE, Long.BYTES).address();
        }
    }

    /**
     * Creates a queue. librbd's threads run {@code wake}, which must cause the queue's thread to call {@link #poll}.
     */
    public RbdQueue(Runnable wake) {
        this.wake = wake;
        try {
            // The callback's native stub is never freed, because nothing signals when librbd's thread has returned from
            // the stub.
            callback = Downcalls.upcall(
                    MethodHandles.lookup()
                            .bind(this, "onCompletion", MethodType.methodType(void.class, long.class, long.class)),
                    rbd_callback_t.descriptor());
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /**
     * Starts an operation, whose result will be its length in bytes or a negated errno. A read or write may have at
     * most 32 buffer segments. The content of a discarded range is undefined.
     */
    public void submit(RbdImage image, DiskOp op) {
        submit(image, op, NO_COMPARE);
    }

    /**
     * Starts a compare-and-write of one {@link #SECTOR}, whose new data must be in a single buffer segment.
     * {@code expected} is the memory address of the bytes to compare. If the sector differs from those bytes, nothing
     * is written, and the result is the offset of the first mismatch within the sector.
     */
    public void submit(RbdImage image, DiskOp op, long expected) {
        AioRequest request = free.isEmpty() ? newRequest() : requireNonNull(free.poll());
        request.op = op;
        inFlight++;
        request.isCompareAndWrite = expected != NO_COMPARE;
        try {
            int _ = (int) CREATE_COMPLETION.invokeExact((long) request.number, callback, request.completion);
            request.submitError = start(image.handle, op, expected, request);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
        if (request.submitError < 0) {
            onCompletion(0, request.number);
        }
    }

    private AioRequest newRequest() {
        AioRequest[] more = Arrays.copyOf(requests, requests.length + 1);
        AioRequest request = new AioRequest(requests.length, arena);
        more[request.number] = request;
        requests = more;
        return request;
    }

    private static int start(long image, DiskOp op, long expected, AioRequest request) throws Throwable {
        long completion = Memory.getLong(request.completion);
        long at = op.offset();
        long bytes = op.length();
        if (expected != NO_COMPARE) {
            long data = requireNonNull(op.data()).address();
            return (int) (long)
                    COMPARE_AND_WRITE.invokeExact(image, at, bytes, expected, data, completion, request.mismatch, 0);
        }
        return switch (op.kind()) {
            case READ -> (int) READV.invokeExact(image, request.iovecs, op.writeIovecs(request.iovecs), at, completion);
            case WRITE ->
                (int) WRITEV.invokeExact(image, request.iovecs, op.writeIovecs(request.iovecs), at, completion);
            case SYNC -> (int) FLUSH.invokeExact(image, completion);
            case DISCARD -> (int) DISCARD.invokeExact(image, at, bytes, completion);
            case PUNCH_HOLE -> (int) WRITE_ZEROES.invokeExact(image, at, bytes, completion, 0, 0);
            case ZERO_RANGE -> (int) WRITE_ZEROES.invokeExact(image, at, bytes, completion, THICK, 0);
            case DROP_PAGES, ZERO_MEMORY, SEEK_DATA, SEEK_HOLE -> -Errno.EOPNOTSUPP;
        };
    }

    @SuppressWarnings("UnusedVariable") // the signature of librbd's callback
    private void onCompletion(long completion, long number) {
        AioRequest request = requests[(int) number];
        if (completed.getAndUpdate(request.pushOntoStack) == null) {
            wake.run();
        }
    }

    public boolean isIdle() {
        return inFlight == 0;
    }

    /** Calls {@link DiskOp#onResult} for each completed operation, and returns their number. */
    public int poll() {
        int count = 0;
        for (AioRequest request = completed.get() == null ? null : completed.getAndSet(null), older;
                request != null;
                request = older) {
            older = request.older;
            DiskOp op = requireNonNull(request.op);
            long result = collect(request, op);
            request.op = null;
            inFlight--;
            free.push(request);
            op.onResult(result);
            count++;
        }
        return count;
    }

    private static long collect(AioRequest request, DiskOp op) {
        long completion = Memory.getLong(request.completion);
        long result;
        try {
            result = request.submitError < 0 ? request.submitError : (long) GET_RETURN_VALUE.invokeExact(completion);
            RELEASE.invokeExact(completion);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
        if (result == -Errno.EILSEQ && request.isCompareAndWrite) {
            return Memory.getLong(request.mismatch) & (SECTOR - 1);
        } else if (op.kind() == DiskOp.Kind.READ && result >= 0 && result != op.length()) {
            return -Errno.EIO; // short read (the image has shrunk): the buffer's tail holds another request's data
        }
        return result < 0 ? result : op.length();
    }

    /** Closes the queue. No operation may be in flight. */
    @Override
    public void close() {
        arena.close();
    }
}
