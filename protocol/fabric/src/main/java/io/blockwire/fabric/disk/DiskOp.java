package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.iovec;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Segment;
import org.jspecify.annotations.Nullable;

/** One system call's worth of disk work. Its owner fills it in again for each. */
public abstract class DiskOp extends Fifo.Member<DiskOp> {
    /** The most runs of memory in one transfer. What lies beyond them comes back as a short transfer. */
    static final int MAX_RUNS = 32;

    public static final long RUNS_SIZE = MAX_RUNS * iovec.sizeof();

    private static final long RUN_SIZE = iovec.sizeof();
    private static final long RUN_BASE = iovec.iov_base$offset();
    private static final long RUN_LENGTH = iovec.iov_len$offset();
    private static final int PUNCH_HOLE = libc_h.FALLOC_FL_PUNCH_HOLE() | libc_h.FALLOC_FL_KEEP_SIZE();
    private static final int ZERO_RANGE = libc_h.FALLOC_FL_ZERO_RANGE() | libc_h.FALLOC_FL_KEEP_SIZE();

    /** What is asked for. */
    public enum Kind {
        READ,
        WRITE,
        SYNC,
        PUNCH_HOLE,
        ZERO_RANGE,
        /** Of a block device. It promises nothing about what the range reads as. */
        DISCARD,
        /** Of anonymous memory, which then reads as zeroes. The offset is its address. */
        DROP_PAGES,
        /** These two give the position of the next data, or the next hole, from the offset on. */
        SEEK_DATA,
        SEEK_HOLE
    }

    /** Carries the result from a thread to the queue's owner. */
    long result;

    /** Whether starting it may wait for the disk even when asked not to, so that a kernel thread must. */
    boolean detached;

    private Kind kind = Kind.SYNC;
    private int fd;
    private long offset;
    private long length;
    private @Nullable Segment chain;
    private int skip;

    /** Runs on the queue's thread, with the bytes that were moved or a negated error number. */
    public abstract void onResult(long bytesOrError);

    /** A transfer moves {@code bytes} of {@code data}, after the first {@code skipped}. */
    public final DiskOp set(Kind newKind, int file, long at, long bytes, @Nullable Segment data, int skipped) {
        kind = newKind;
        fd = file;
        offset = at;
        length = bytes;
        chain = data;
        skip = skipped;
        return this;
    }

    public final void setDetached(boolean value) {
        detached = value;
    }

    /** Makes this the first {@code bytes} of another. */
    public final DiskOp setToStartOf(DiskOp other, long bytes) {
        detached = other.detached;
        return set(other.kind, other.fd, other.offset, bytes, other.chain, other.skip);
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

    public final int skipped() {
        return skip;
    }

    final int fallocateMode() {
        return kind == Kind.PUNCH_HOLE ? PUNCH_HOLE : ZERO_RANGE;
    }

    /** Writes the transfer's iovecs, neighbours merged, and returns their number. */
    public final int gather(long runs) {
        int count = 0;
        long left = length;
        long end = 0;
        int toSkip = skip;
        for (Segment link = chain; link != null && left > 0; link = link.next()) {
            int skipped = Math.min(toSkip, link.length());
            long address = link.address() + skipped;
            long bytes = Math.min(left, link.length() - skipped);
            toSkip -= skipped;
            if (bytes == 0) {
                continue;
            } else if (address == end) {
                long field = runs + (count - 1) * RUN_SIZE + RUN_LENGTH;
                Memory.putLong(field, Memory.getLong(field) + bytes);
            } else if (count == MAX_RUNS) {
                break;
            } else {
                Memory.putLong(runs + count * RUN_SIZE + RUN_BASE, address);
                Memory.putLong(runs + count++ * RUN_SIZE + RUN_LENGTH, bytes);
            }
            end = address + bytes;
            left -= bytes;
        }
        return count;
    }
}
