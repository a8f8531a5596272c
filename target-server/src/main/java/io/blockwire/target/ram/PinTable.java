package io.blockwire.target.ram;

import io.blockwire.fabric.linux.Memory;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Counts the RDMA Writes in flight from each 32 KiB <i>granule</i> of a {@link RamRegion}, and keeps those granules
 * unchanged without making any write wait. A write to a pinned granule goes to an <i>overlay</i> from the
 * {@link OverlayPool}, where later reads find it. A granule that has an overlay takes no new pin, and its last unpin
 * copies the overlay's sectors to the region.
 *
 * <p>It is thread-safe, and relies on the volume's range lock to order operations on the same sectors. Offsets are
 * bytes from the region's start, and offsets and lengths are multiples of 512.
 */
final class PinTable {
    private static final int GRANULE_SHIFT = 15;
    private static final int SECTOR_SHIFT = 9;

    /** A granule has 64 sectors, so that one long tells which of them an overlay holds. */
    static final int GRANULE = 1 << GRANULE_SHIFT;

    // A granule's state has its pins in the low bits, then a spin lock, and in the high half its overlay's index plus
    // 1.
    private static final long LOCKED = 1L << 31;
    private static final long PINS = LOCKED - 1;
    private static final int SPINS_BEFORE_YIELD = 1000;

    private final AtomicLongArray states;
    private final OverlayPool overlays;
    private final long base;

    PinTable(long base, long size, OverlayPool overlays) {
        this.base = base;
        this.overlays = overlays;
        states = new AtomicLongArray(granule(size - 1) + 1);
    }

    private static int granule(long offset) {
        return (int) (offset >> GRANULE_SHIFT);
    }

    /** Returns how many granules a range touches. */
    static int granules(long offset, long length) {
        return granule(offset + length - 1) - granule(offset) + 1;
    }

    /** Returns how many of the {@code length} bytes at {@code offset} lie in the first granule. */
    static long inFirstGranule(long offset, long length) {
        return Math.min(length, GRANULE - (offset & (GRANULE - 1)));
    }

    private static int overlayOf(long state) {
        return (int) (state >>> Integer.SIZE) - 1;
    }

    /** Pins all granules of a range and returns true, or pins none if one has an overlay or is locked. */
    boolean pin(long offset, int length) {
        int first = granule(offset);
        for (int granule = first; granule <= granule(offset + length - 1); granule++) {
            if (!pin(granule)) {
                unpinGranules(first, granule - 1);
                return false;
            }
        }
        return true;
    }

    private boolean pin(int granule) {
        long state;
        do {
            state = states.get(granule);
        } while (state <= PINS && !states.compareAndSet(granule, state, state + 1));
        return state <= PINS;
    }

    void unpin(long offset, int length) {
        unpinGranules(granule(offset), granule(offset + length - 1));
    }

    private void unpinGranules(int first, int last) {
        for (int granule = first; granule <= last; granule++) {
            long state = states.get(granule);
            if (state > PINS || !states.compareAndSet(granule, state, state - 1)) {
                unpinLocked(granule);
            }
        }
    }

    private void unpinLocked(int granule) {
        long state = lock(granule) - 1;
        int overlay = overlayOf(state);
        if ((state & PINS) == 0 && overlay >= 0) {
            copySectors(overlay, overlays.sectors(overlay), base + ((long) granule << GRANULE_SHIFT));
            overlays.give(overlay);
            state = 0;
        }
        states.setRelease(granule, state);
    }

    boolean hasPins() {
        return unpinnedBytes(0, (long) states.length() << GRANULE_SHIFT) < (long) states.length() << GRANULE_SHIFT;
    }

    /** Returns how many bytes at the start of a range lie in granules without a pin. */
    long unpinnedBytes(long offset, long length) {
        long done = 0;
        while (done < length && states.get(granule(offset + done)) == 0) {
            done += inFirstGranule(offset + done, length - done);
        }
        return done;
    }

    /** Whether the region itself holds the range's current data, because no granule of the range has an overlay. */
    boolean isCurrent(long offset, long length) {
        for (int granule = granule(offset); granule <= granule(offset + length - 1); granule++) {
            if (states.get(granule) > PINS) {
                return false;
            }
        }
        return true;
    }

    /** Copies current data that lies within one granule to the address {@code to}. */
    void read(long offset, long to, long length) {
        long state = lock(granule(offset));
        Memory.copy(base + offset, to, length);
        int overlay = overlayOf(state);
        if (overlay >= 0) {
            copySectors(overlay, overlays.sectors(overlay) & sectorMask(offset, length), to - (offset & (GRANULE - 1)));
        }
        states.setRelease(granule(offset), state);
    }

    /** Writes the data at the address {@code from}, or zeroes if that is 0, to a range within one granule. */
    void write(long offset, long from, long length) {
        long state = lock(granule(offset));
        long to = base + offset;
        if (state != 0) {
            state |= overlayOf(state) < 0 ? (overlays.take() + 1L) << Integer.SIZE : 0;
            overlays.addSectors(overlayOf(state), sectorMask(offset, length));
            to = overlays.address(overlayOf(state)) + (offset & (GRANULE - 1));
        }
        if (from == 0) {
            Memory.zero(to, length);
        } else {
            Memory.copy(from, to, length);
        }
        states.setRelease(granule(offset), state);
    }

    private static long sectorMask(long offset, long length) {
        return -1L >>> (Long.SIZE - (length >> SECTOR_SHIFT)) << ((offset & (GRANULE - 1)) >> SECTOR_SHIFT);
    }

    /** Copies the sectors in {@code mask} from an overlay to their places in a granule that starts at {@code to}. */
    private void copySectors(int overlay, long mask, long to) {
        for (long left = mask; left != 0; ) {
            int first = Long.numberOfTrailingZeros(left);
            long at = (long) first << SECTOR_SHIFT;
            long bytes = (long) Long.numberOfTrailingZeros(~(left >>> first)) << SECTOR_SHIFT;
            Memory.copy(overlays.address(overlay) + at, to + at, bytes);
            left &= ~sectorMask(at, bytes);
        }
    }

    /** Locks a granule, and returns its state. The lock is held for at most two copies of the granule. */
    @SuppressWarnings("ThreadPriorityCheck")
    private long lock(int granule) {
        for (int spins = 0; ; spins++) {
            long state = states.get(granule) & ~LOCKED;
            if (states.compareAndSet(granule, state, state | LOCKED)) {
                return state;
            } else if (spins < SPINS_BEFORE_YIELD) {
                Thread.onSpinWait();
            } else {
                Thread.yield(); // the holder may have been preempted on this very CPU
            }
        }
    }
}
