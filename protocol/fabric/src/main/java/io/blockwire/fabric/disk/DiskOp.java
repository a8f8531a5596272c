package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.iovec;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Segment;
import org.jspecify.annotations.Nullable;

/**
 * One disk operation, equivalent to one system call. The object is reused: call {@link #set} before each submission. It
 * belongs to the thread that uses the {@link DiskQueue}.
 */
public abstract class DiskOp extends Fifo.Member<DiskOp> {
    /** The most iovecs in one read or write. A buffer whose segments need more iovecs results in a short transfer. */
    static final int MAX_IOVECS = 32;

    public static final long IOVEC_ARRAY_SIZE = MAX_IOVECS * iovec.sizeof();

    private static final long IOVEC_SIZE = iovec.sizeof();
    private static final long IOV_BASE = iovec.iov_base$offset();
    private static final long IOV_LEN = iovec.iov_len$offset();
    private static final int PUNCH_HOLE = libc_h.FALLOC_FL_PUNCH_HOLE() | libc_h.FALLOC_FL_KEEP_SIZE();
    private static final int ZERO_RANGE = libc_h.FALLOC_FL_ZERO_RANGE() | libc_h.FALLOC_FL_KEEP_SIZE();

    /** The type of operation. */
    public enum Kind {
        READ,
        WRITE,
        SYNC,
        PUNCH_HOLE,
        ZERO_RANGE,
        /** Discards a range of a block device. The range's content is then undefined. */
        DISCARD,
        /** Frees pages of anonymous memory, which then read as zeroes. The offset is the memory's address. */
        DROP_PAGES,
        /** Writes zeroes to memory. The offset is the memory's address. */
        ZERO_MEMORY,
        /** Finds the position of the first data at or after the offset. */
        SEEK_DATA,
        /** Finds the position of the first hole at or after the offset. */
        SEEK_HOLE
    }

    /**
     * The operation's result, kept here while it passes from a thread-pool thread to the thread that owns the queue.
     */
    long result;

    /**
     * Whether io_uring must start the operation on a kernel worker thread (IOSQE_ASYNC). That is needed where even a
     * non-blocking submission may wait for the disk.
     */
    boolean forceAsync;

    private Kind kind = Kind.SYNC;
    private int fd;
    private long offset;
    private long length;
    private @Nullable Segment chain;
    private int chainOffset;

    /** Receives the result on the queue's thread: the bytes transferred, a seek's position, or a negated errno. */
    public abstract void onResult(long bytesOrError);

    /**
     * Describes the operation. A read or write transfers {@code bytes} bytes at file offset {@code fileOffset}, to or
     * from memory. The memory is the chain of buffer segments {@code data}, starting {@code dataOffset} bytes in.
     */
    public final DiskOp set(
            Kind newKind, int file, long fileOffset, long bytes, @Nullable Segment data, int dataOffset) {
        kind = newKind;
        fd = file;
        offset = fileOffset;
        length = bytes;
        chain = data;
        chainOffset = dataOffset;
        return this;
    }

    public final void setForceAsync(boolean value) {
        forceAsync = value;
    }

    /** Makes this operation a copy of {@code other} that covers only the first {@code bytes} bytes. */
    public final DiskOp setToPrefixOf(DiskOp other, long bytes) {
        forceAsync = other.forceAsync;
        return set(other.kind, other.fd, other.offset, bytes, other.chain, other.chainOffset);
    }

    public final Kind kind() {
        return kind;
    }

    public final int fd() {
        return fd;
    }

    public final long offset() {
        return offset;
    }

    public final long length() {
        return length;
    }

    public final @Nullable Segment data() {
        return chain;
    }

    public final int dataOffset() {
        return chainOffset;
    }

    final int fallocateMode() {
        return kind == Kind.PUNCH_HOLE ? PUNCH_HOLE : ZERO_RANGE;
    }

    /**
     * Builds the iovec array for this read or write at the address {@code iovecs}, and returns the number of iovecs.
     * Buffer segments that are adjacent in memory share one iovec.
     */
    public final int writeIovecs(long iovecs) {
        int count = 0;
        long left = length;
        long end = 0;
        int toSkip = chainOffset;
        for (Segment segment = chain; segment != null && left > 0; segment = segment.next()) {
            int skipped = Math.min(toSkip, segment.length());
            long address = segment.address() + skipped;
            long bytes = Math.min(left, segment.length() - skipped);
            toSkip -= skipped;
            if (bytes == 0) {
                continue;
            } else if (address == end) {
                long field = iovecs + (count - 1) * IOVEC_SIZE + IOV_LEN;
                Memory.putLong(field, Memory.getLong(field) + bytes);
            } else if (count == MAX_IOVECS) {
                break;
            } else {
                Memory.putLong(iovecs + count * IOVEC_SIZE + IOV_BASE, address);
                Memory.putLong(iovecs + count++ * IOVEC_SIZE + IOV_LEN, bytes);
            }
            end = address + bytes;
            left -= bytes;
        }
        return count;
    }
}
