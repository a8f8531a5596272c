package io.blockwire.target.ram;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Extent;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One mmap region of a RAM volume. RDMA devices may register it, and then read the ranges that are {@link #pin pinned}.
 * The region is unmapped when its volume has closed it and no device has it registered. It is thread-safe, and relies
 * on the volume's range lock to order overlapping operations. Positions are bytes from the volume's start.
 */
public final class RamRegion implements Resource {
    /** The most bytes that {@link #unpinnedBytes} looks at, so that one call takes a poller only microseconds. */
    private static final long MAX_SCAN = 256L << 20;

    // The parts of the field `users`.
    private static final long CLOSED = 1;
    private static final long DROP = 1L << 1;
    private static final long REGISTRATION = 1L << Integer.SIZE;

    private final String volume;
    private final MemoryMapping mapping;
    private final OverlayPool overlays;
    private final long start;
    private final long end;

    /** What is added to a position to get its address. */
    private final long displacement;

    /** The count of registrations, the count of page drops in progress, and whether the volume has closed. */
    private final AtomicLong users = new AtomicLong();

    /** Null until the first registration, so that a volume without RDMA hosts pays nothing for it. */
    private volatile @Nullable PinTable pins;

    /** Maps at least {@code bytes} bytes, for the volume's positions from {@code start} on. */
    public RamRegion(String volume, long start, long bytes, OverlayPool overlays) {
        this.volume = volume;
        this.start = start;
        this.overlays = overlays;
        mapping = MemoryMapping.transparent(bytes);
        end = start + mapping.size();
        displacement = mapping.address() - start;
    }

    /** Returns the volume's name, for messages. */
    public String volume() {
        return volume;
    }

    /** Returns the first position after the region. */
    public long end() {
        return end;
    }

    public Extent memory() {
        return new Extent(mapping.address(), mapping.size());
    }

    public long addressOf(long position) {
        return displacement + position;
    }

    /** Whether the bytes at a range's {@link #addressOf address} are its current data. */
    public boolean isCurrent(long position, long length) {
        PinTable table = pins;
        return table == null || table.isCurrent(position - start, length);
    }

    /** Copies a range's current data to the address {@code to}. */
    public void read(long position, long to, long length) {
        if (isCurrent(position, length)) {
            Memory.copy(addressOf(position), to, length);
            return;
        }
        for (long done = 0, count; done < length; done += count) {
            count = PinTable.inFirstGranule(position - start + done, length - done);
            requireNonNull(pins).read(position - start + done, to + done, count);
        }
    }

    /** Writes the data at the address {@code from} to a range, without changing a pinned byte. */
    public void write(long position, long from, long length) {
        long done = unpinnedBytes(position, length);
        Memory.copy(from, addressOf(position), done);
        for (long count; done < length; done += count) {
            count = PinTable.inFirstGranule(position - start + done, length - done);
            requireNonNull(pins).write(position - start + done, from + done, count);
        }
    }

    /**
     * Returns how many bytes at the start of a range are not pinned, or fewer if there are very many. The holder of the
     * range's exclusive lock may change those bytes at their address.
     */
    public long unpinnedBytes(long position, long length) {
        PinTable table = pins;
        return table == null ? length : table.unpinnedBytes(position - start, Math.min(length, MAX_SCAN));
    }

    /** Zeroes the start of a range for which {@link #unpinnedBytes} was 0, and returns how many bytes that was. */
    public long zeroPinned(long position, long length) {
        long count = PinTable.inFirstGranule(position - start, length);
        requireNonNull(pins).write(position - start, 0, count);
        return count;
    }

    /** Returns how many of a poller's {@link OverlayPool#PINS_PER_POLLER pins} a range takes. */
    public int pinsFor(long position, int length) {
        return PinTable.granules(position - start, length);
    }

    /**
     * Keeps the bytes at a range's address unchanged until {@link #unpin}, and returns true. Returns false if they may
     * not be the current data. The region must be registered, and the caller must hold the range's lock.
     */
    public boolean pin(long position, int length) {
        return requireNonNull(pins).pin(position - start, length);
    }

    public void unpin(long position, int length) {
        requireNonNull(pins).unpin(position - start, length);
    }

    /**
     * Faults in the region's pages until {@code stop} is true, so that the first write to each does not delay a poller.
     * Hosts may use the region meanwhile.
     */
    public void populate(BooleanSupplier stop) {
        for (long at = 0; at < mapping.size() && !stop.getAsBoolean() && beginDrop(); at += MemoryMapping.HUGE_PAGE) {
            mapping.populate(at, Math.min(MemoryMapping.HUGE_PAGE, mapping.size() - at));
            endDrop();
        }
    }

    /**
     * Returns whether pages may be returned to the kernel, and if so prevents registration and unmapping until {@link
     * #endDrop}. An MR would keep the dropped pages, and its device would go on sending their old data.
     */
    public boolean beginDrop() {
        return mayDrop(users.getAndUpdate(before -> mayDrop(before) ? before + DROP : before));
    }

    private static boolean mayDrop(long users) {
        return users < REGISTRATION && (users & CLOSED) == 0;
    }

    public void endDrop() {
        release(-DROP);
    }

    /**
     * Keeps the region's pages in place until {@link #endRegistration}, and returns true. Returns false if the volume
     * has closed, or pages are being dropped. Throws if the heap is too small.
     */
    public synchronized boolean beginRegistration() {
        if (pins == null) {
            try {
                pins = new PinTable(mapping.address(), mapping.size(), overlays);
            } catch (OutOfMemoryError e) {
                throw new FabricException(
                        "the Java heap has no room for 256 KiB for each GiB of the volume; raise -Xmx");
            }
        }
        long before = users.get();
        return before % REGISTRATION == 0 && users.compareAndSet(before, before + REGISTRATION);
    }

    public void endRegistration() {
        release(-REGISTRATION);
    }

    /** Whether the volume has closed and its last pinned read has ended, so that no device needs the region. */
    public boolean isFinished() {
        PinTable table = pins;
        return (users.get() & CLOSED) != 0 && (table == null || !table.hasPins());
    }

    /** Ends the volume's use of the region. No operation may be running, but reads may still be pinned. */
    @Override
    public void close() {
        if ((users.get() & CLOSED) == 0) {
            release(CLOSED);
        }
    }

    private void release(long change) {
        if (users.addAndGet(change) == CLOSED) {
            mapping.close();
        }
    }
}
