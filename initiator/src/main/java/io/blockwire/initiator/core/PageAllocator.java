package io.blockwire.initiator.core;

import io.blockwire.fabric.linux.Memory;
import java.util.BitSet;

/** A first-fit allocator of contiguous pages within a region of a queue's buffers. It is not thread-safe. */
final class PageAllocator {
    static final long NONE = -1;

    private final long start;
    private final int pageCount;
    private final BitSet used = new BitSet();

    PageAllocator(long start, int bytes) {
        this.start = start;
        pageCount = bytes / Memory.PAGE;
    }

    /** Returns the allocation's byte offset in the queue's buffers, or {@link #NONE} if no free run is long enough. */
    long allocate(int bytes) {
        int pages = Math.ceilDiv(bytes, Memory.PAGE);
        for (int first = used.nextClearBit(0); first + pages <= pageCount; ) {
            int nextUsed = used.nextSetBit(first);
            if (nextUsed < 0 || nextUsed >= first + pages) {
                used.set(first, first + pages);
                return start + (long) first * Memory.PAGE;
            }
            first = used.nextClearBit(nextUsed);
        }
        return NONE;
    }

    void free(long at, int bytes) {
        int first = (int) ((at - start) / Memory.PAGE);
        used.clear(first, first + Math.ceilDiv(bytes, Memory.PAGE));
    }
}
