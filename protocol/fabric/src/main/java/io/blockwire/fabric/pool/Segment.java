package io.blockwire.fabric.pool;

import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One piece of a data buffer: a contiguous range of memory, and a link to the next piece. The linked list of segments
 * that makes up a buffer is called a chain. A reference to the first segment stands for the whole chain. Not
 * thread-safe: a chain has one owner at a time.
 */
public final class Segment {
    private long address;
    private int length;
    private @Nullable Segment next;

    public long address() {
        return address;
    }

    public int length() {
        return length;
    }

    public @Nullable Segment next() {
        return next;
    }

    public Segment set(long newAddress, int newLength, @Nullable Segment newNext) {
        address = newAddress;
        length = newLength;
        next = newNext;
        return this;
    }

    /**
     * Copies {@code source} into this chain of buffer segments and zeroes the rest of the chain, so that none of the
     * earlier content remains.
     */
    public void fillFrom(MemorySegment source) {
        long done = 0;
        for (Segment segment = this; segment != null; segment = segment.next) {
            long count = Math.min(segment.length, source.byteSize() - done);
            MemorySegment.copy(source, done, Memory.ALL, segment.address, count);
            Memory.zero(segment.address + count, segment.length - count);
            done += count;
        }
    }

    /** Fills this whole chain of buffer segments with the bytes at the address {@code source}. */
    public void fillFrom(long source) {
        long from = source;
        for (Segment segment = this; segment != null; segment = segment.next) {
            Memory.copy(from, segment.address, segment.length);
            from += segment.length;
        }
    }

    /** Fills {@code destination} from the start of this chain of buffer segments. */
    public void copyTo(MemorySegment destination) {
        long done = 0;
        for (Segment segment = this; segment != null; segment = segment.next) {
            long count = Math.min(segment.length, destination.byteSize() - done);
            MemorySegment.copy(Memory.ALL, segment.address, destination, done, count);
            done += count;
        }
    }

    /**
     * Compares this chain of buffer segments, from {@code offset} on, with the {@code count} bytes at the address
     * {@code other}. Returns -1 if all bytes match, and otherwise the index within those bytes of the first difference.
     * If the chain ends early, its end counts as a difference.
     */
    public long mismatch(long offset, long other, long count) {
        long skip = offset;
        long done = 0;
        for (Segment segment = this; segment != null && done < count; segment = segment.next) {
            long skipped = Math.min(skip, segment.length);
            long bytes = Math.min(segment.length - skipped, count - done);
            long start = segment.address + skipped;
            long at = MemorySegment.mismatch(
                    Memory.ALL, start, start + bytes, Memory.ALL, other + done, other + done + bytes);
            if (at >= 0) {
                return done + at;
            }
            skip -= skipped;
            done += bytes;
        }
        return done == count ? -1 : done;
    }

    /**
     * ORs this chain of buffer segments, from {@code offset} on, into the {@code count} bytes at the address {@code
     * other}. The offset and the count must be multiples of 8.
     */
    public void orInto(long offset, long other, long count) {
        long skip = offset;
        long to = other;
        for (Segment segment = this; segment != null && to < other + count; segment = segment.next) {
            for (long at = skip; at < segment.length && to < other + count; at += Long.BYTES, to += Long.BYTES) {
                Memory.putLong(to, Memory.getLong(to) | Memory.getLong(segment.address + at));
            }
            skip = Math.max(0, skip - segment.length);
        }
    }

    /**
     * Fills this chain of buffer segments with copies of its first {@code bytes} bytes. Every segment's length must be
     * a multiple of {@code bytes}.
     */
    public void repeat(int bytes) {
        for (Segment segment = this; segment != null; segment = segment.next) {
            for (long at = 0; at < segment.length; at += bytes) {
                Memory.copy(address, segment.address + at, bytes);
            }
        }
    }
}
