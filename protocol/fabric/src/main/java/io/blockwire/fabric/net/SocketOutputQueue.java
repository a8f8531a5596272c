package io.blockwire.fabric.net;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import jdk.internal.vm.annotation.Contended;

/**
 * A socket's queue of pending output, kept as iovecs so that one {@code writev} sends all of it. Headers are built in
 * the queue's own staging memory. Payloads are not copied, and must stay valid until {@link #isWritten} is true. The
 * thread that runs the connection owns the queue.
 */
@Contended
public final class SocketOutputQueue {
    /** The most iovecs that can be queued. It must not exceed Linux's limit for one {@code writev}, which is 1024. */
    private static final int MAX_IOVECS = 512;

    private static final long IOVEC_BYTES = MAX_IOVECS * TcpSocket.IOVEC;
    private static final long TABLE_BYTES = IOVEC_BYTES + MAX_IOVECS * Long.BYTES;

    private ByteStream stream;
    private final long iovecs;
    private final long staging;
    private final int stagingBytes;
    /**
     * The address of an array with one long for each iovec. For an iovec from {@link #appendZeroCopy}, the long is the
     * fallback buffer's address minus the data's address. For any other iovec it is 0.
     */
    private final long fallbackOffsets;

    /** The bytes in use in the staging memory, where headers are built. */
    private int staged;
    /** The index of the first iovec that is not completely written. */
    private int first;

    private int count;
    /**
     * Whether any queued iovec points at data that is valid only until the next {@link #flush}, such as a RAM volume's
     * own memory. See {@link #appendZeroCopy}.
     */
    private boolean hasZeroCopy;
    /** The total bytes queued since this queue was created. */
    private long queued;

    private long written;
    private long calls;

    /** Creates an output queue in {@code memory}, whose size comes from {@link #memoryFor}. */
    public SocketOutputQueue(TcpSocket socket, Extent memory) {
        stream = socket;
        iovecs = memory.address();
        fallbackOffsets = iovecs + IOVEC_BYTES;
        staging = iovecs + TABLE_BYTES;
        stagingBytes = (int) (memory.length() - TABLE_BYTES);
    }

    /** Writes to {@code secured} instead of the socket. Call it before the first {@link #flush}. */
    public void useStream(ByteStream secured) {
        stream = secured;
    }

    public static int memoryFor(int stagingBytes) {
        return (int) TABLE_BYTES + stagingBytes;
    }

    /**
     * Returns whether {@code bytes} more bytes of staging (header) memory and {@code iovecCount} more iovecs fit. Space
     * is reclaimed only when all the queued output has been written.
     */
    public boolean hasSpace(int bytes, int iovecCount) {
        return staged + bytes <= stagingBytes && count + iovecCount <= MAX_IOVECS;
    }

    /** Returns the address that the next {@link #append} will return, so that a header can be built there first. */
    public long next() {
        return staging + staged;
    }

    /**
     * Queues the next {@code length} bytes of the staging memory, where headers are built, and returns their address.
     */
    public long append(int length) {
        long address = next();
        staged += length;
        appendExternal(address, length);
        return address;
    }

    /** Queues bytes that are outside this queue's own memory, without copying them. */
    public void appendExternal(long address, int length) {
        appendZeroCopy(address, address, length);
    }

    /**
     * Queues data that is sent straight from where it is stored, such as a RAM volume's own memory. The data is valid
     * at {@code source} only until the next {@link #flush}. If that call leaves any of the data unwritten, the caller
     * must copy the data to the buffer at {@code fallback}, from where later calls send it.
     */
    public void appendZeroCopy(long source, long fallback, int length) {
        queued += length;
        long last = iovecs + (count - 1) * TcpSocket.IOVEC;
        if (count > first
                && TcpSocket.iovecAddress(last) + TcpSocket.iovecLength(last) == source
                && Memory.getLong(fallbackOffsetAddress(count - 1)) == fallback - source) {
            TcpSocket.putIovec(last, TcpSocket.iovecAddress(last), TcpSocket.iovecLength(last) + length);
        } else {
            Memory.putLong(fallbackOffsetAddress(count), fallback - source);
            TcpSocket.putIovec(iovecs + count++ * TcpSocket.IOVEC, source, length);
        }
        hasZeroCopy |= source != fallback;
    }

    /** Returns the address of an iovec's entry in {@link #fallbackOffsets}. */
    private long fallbackOffsetAddress(int index) {
        return fallbackOffsets + (long) index * Long.BYTES;
    }

    /**
     * Returns the total bytes queued so far. Pass the value to {@link #isWritten} to learn when all those bytes have
     * been written.
     */
    public long queuedBytes() {
        return queued;
    }

    public boolean isWritten(long queuedBytes) {
        return written >= queuedBytes;
    }

    public boolean isEmpty() {
        return written == queued;
    }

    /** Returns the number of {@code writev} calls made so far. */
    public long calls() {
        return calls;
    }

    /** Writes as much as the socket accepts now. Returns the result of {@link ByteStream#writev}. */
    public long flush() {
        if (isEmpty()) {
            return 0;
        }
        calls++;
        long result = stream.writev(iovecs + first * TcpSocket.IOVEC, count - first);
        written += Math.max(result, 0);
        if (isEmpty()) {
            staged = 0;
            first = 0;
            count = 0;
            hasZeroCopy = false;
            return result;
        }
        for (long left = result; left > 0; ) {
            long at = iovecs + first * TcpSocket.IOVEC;
            long taken = Math.min(left, TcpSocket.iovecLength(at));
            TcpSocket.putIovec(at, TcpSocket.iovecAddress(at) + taken, TcpSocket.iovecLength(at) - taken);
            first += TcpSocket.iovecLength(at) == 0 ? 1 : 0;
            left -= taken;
        }
        // Data from appendZeroCopy is valid at its source only until this flush, so point the unwritten iovecs at their
        // fallback buffers.
        for (int index = first; hasZeroCopy && index < count; index++) {
            long at = iovecs + index * TcpSocket.IOVEC;
            TcpSocket.putIovec(
                    at,
                    TcpSocket.iovecAddress(at) + Memory.getLong(fallbackOffsetAddress(index)),
                    TcpSocket.iovecLength(at));
            Memory.putLong(fallbackOffsetAddress(index), 0);
        }
        hasZeroCopy = false;
        return result;
    }
}
