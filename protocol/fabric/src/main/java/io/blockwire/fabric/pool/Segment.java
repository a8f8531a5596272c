package io.blockwire.fabric.pool;

import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One link of a chain: a run of bytes, and the link that follows it. A chain is named by its first link. */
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

    /** Fills the chain with {@code source} and then zeroes, so that none of its earlier content remains. */
    public void fillFrom(MemorySegment source) {
        long done = 0;
        for (Segment link = this; link != null; link = link.next) {
            long count = Math.min(link.length, source.byteSize() - done);
            MemorySegment.copy(source, done, Memory.ALL, link.address, count);
            Memory.zero(link.address + count, link.length - count);
            done += count;
        }
    }

    /** Fills the chain with the bytes at {@code source}. */
    public void fillFrom(long source) {
        long from = source;
        for (Segment link = this; link != null; link = link.next) {
            Memory.copy(from, link.address, link.length);
            from += link.length;
        }
    }

    /** Fills {@code destination} from the start of the chain. */
    public void copyTo(MemorySegment destination) {
        long done = 0;
        for (Segment link = this; link != null; link = link.next) {
            long count = Math.min(link.length, destination.byteSize() - done);
            MemorySegment.copy(Memory.ALL, link.address, destination, done, count);
            done += count;
        }
    }

    /** The first of the {@code count} bytes at {@code other} that the chain lacks from {@code offset} on; or -1. */
    public long mismatch(long offset, long other, long count) {
        long skip = offset;
        long done = 0;
        for (Segment link = this; link != null && done < count; link = link.next) {
            long skipped = Math.min(skip, link.length);
            long bytes = Math.min(link.length - skipped, count - done);
            long ours = link.address + skipped;
            long at = MemorySegment.mismatch(
                    Memory.ALL, ours, ours + bytes, Memory.ALL, other + done, other + done + bytes);
            if (at >= 0) {
                return done + at;
            }
            skip -= skipped;
            done += bytes;
        }
        return done == count ? -1 : done;
    }

    /**
     * ORs the chain, from {@code offset} on, into the {@code count} bytes at {@code other}. Both are in whole longs.
     */
    public void orInto(long offset, long other, long count) {
        long skip = offset;
        long to = other;
        for (Segment link = this; link != null && to < other + count; link = link.next) {
            for (long at = skip; at < link.length && to < other + count; at += Long.BYTES, to += Long.BYTES) {
                Memory.putLong(to, Memory.getLong(to) | Memory.getLong(link.address + at));
            }
            skip = Math.max(0, skip - link.length);
        }
    }

    /** Fills the chain with copies of its first {@code bytes}, which divide the length of every link. */
    public void repeat(int bytes) {
        for (Segment link = this; link != null; link = link.next) {
            for (long at = 0; at < link.length; at += bytes) {
                Memory.copy(address, link.address + at, bytes);
            }
        }
    }
}
