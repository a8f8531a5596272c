package io.blockwire.target.ram;

import io.blockwire.fabric.linux.MemoryMapping;
import java.lang.foreign.MemorySegment;

/**
 * A target's overlays: the buffers that take writes to pinned granules of RAM volumes (see {@link PinTable}). Only a
 * pinned granule has an overlay, and each poller pins a limited number of granules, so the pool never runs out. An
 * overlay takes RAM only once it has been used, and the last one freed is used first. Thread-safe.
 */
public final class OverlayPool {
    /** The most granules that one poller's reads may pin: 64 MiB. Further reads are copied. */
    public static final int PINS_PER_POLLER = 2048;

    private final MemorySegment memory;

    /** For each overlay, one bit for each sector that it holds. The lock of the overlay's granule guards the entry. */
    private final long[] sectors;

    private final int[] freed;
    private int freedCount;
    private int everUsed;

    public OverlayPool(int pollers) {
        sectors = new long[pollers * PINS_PER_POLLER];
        freed = new int[sectors.length];
        memory = MemoryMapping.sparse((long) sectors.length * PinTable.GRANULE);
    }

    /** Returns the index of an overlay that holds no sector. */
    synchronized int take() {
        int overlay = freedCount > 0 ? freed[--freedCount] : everUsed++;
        sectors[overlay] = 0;
        return overlay;
    }

    synchronized void give(int overlay) {
        freed[freedCount++] = overlay;
    }

    long address(int overlay) {
        return memory.address() + (long) overlay * PinTable.GRANULE;
    }

    long sectors(int overlay) {
        return sectors[overlay];
    }

    void addSectors(int overlay, long mask) {
        sectors[overlay] |= mask;
    }
}
