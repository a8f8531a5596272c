package io.blockwire.fabric.pool;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * An allocator of data buffers, each a chain (linked list) of page-aligned {@link Segment}s. A transfer of up to 4 KiB
 * gets one small (4 KiB) segment if one is free. Any other transfer gets large (32 KiB) segments. The most recently
 * freed segments are reused first, because they are still in the CPU cache. One thread owns each allocator.
 */
public final class SegmentAllocator {
    public static final int SMALL = Memory.PAGE;
    public static final int LARGE = 32 * 1024;
    /** One fifth of the memory is divided into small (4 KiB) segments, and the rest into large (32 KiB) ones. */
    private static final int SMALL_DIVISOR = 5;

    /** The large segments take this many times the memory of the small ones. */
    private static final int SMALL_WEIGHT = SMALL_DIVISOR - 1;

    private final FreeList small;
    private final FreeList large;
    private final long largeStart;

    public SegmentAllocator(Extent memory) {
        long smallBytes = memory.length() / SMALL_DIVISOR / LARGE * LARGE;
        largeStart = memory.address() + smallBytes;
        small = new FreeList(memory.address(), smallBytes, SMALL);
        large = new FreeList(largeStart, memory.length() - smallBytes, LARGE);
    }

    /**
     * Returns the bytes that a buffer of {@code length} bytes is charged in limits and quotas. That is its length,
     * rounded up to whole large segments. A small segment is charged fourfold, because the small segments have a
     * quarter of the memory of the large ones. So equal charges are equal fractions of either kind.
     */
    public static int chargeFor(int length) {
        return length <= SMALL ? SMALL_WEIGHT * SMALL : (int) Memory.alignUp(length, LARGE);
    }

    /**
     * Returns a buffer of exactly {@code length} bytes as a chain of segments, or null if too few segments are free.
     */
    public @Nullable Segment allocate(int length) {
        return fitsInSmall(length) ? small.pop(length) : large.pop(length);
    }

    /** Returns whether a buffer of {@code length} bytes would now get a small (4 KiB) segment instead of large ones. */
    public boolean fitsInSmall(int length) {
        return length <= SMALL && small.free > 0;
    }

    /** Returns the size of all large segments less the {@link #chargeFor charges} of the buffers that are in use. */
    public long uncharged() {
        return (long) large.free * LARGE - SMALL_WEIGHT * small.bytesInUse();
    }

    public void free(Segment chain) {
        (chain.address() < largeStart ? small : large).push(chain);
    }

    public long bytesInUse() {
        return small.bytesInUse() + large.bytesInUse();
    }

    /** The free buffer segments of one size, as a stack. */
    @Contended
    private static final class FreeList {
        private final int size;
        private final int total;
        private int free;
        private @Nullable Segment head;

        FreeList(long address, long bytes, int size) {
            this.size = size;
            total = (int) (bytes / size);
            free = total;
            for (long i = total - 1L; i >= 0; i--) {
                head = new Segment().set(address + i * size, size, head);
            }
        }

        @Nullable
        Segment pop(int length) {
            int count = length <= size ? 1 : Math.ceilDiv(length, size); // most transfers need no division
            if (count > free) {
                return null;
            }
            Segment first = requireNonNull(head);
            Segment last = first;
            for (int i = 1; i < count; i++) {
                last = requireNonNull(last.next());
            }
            head = last.next();
            last.set(last.address(), length - (count - 1) * size, null);
            free -= count;
            return first;
        }

        /**
         * Frees all the segments of a buffer. Their order is kept, so that segments that are adjacent in memory can
         * again be merged into one SGE or iovec.
         */
        void push(Segment chain) {
            Segment last = chain;
            free++;
            for (Segment next = chain.next(); next != null; next = next.next()) {
                last = next;
                free++;
            }
            last.set(last.address(), size, head);
            head = chain;
        }

        long bytesInUse() {
            return (long) (total - free) * size;
        }
    }
}
