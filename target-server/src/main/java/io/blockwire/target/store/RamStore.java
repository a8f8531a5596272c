package io.blockwire.target.store;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.ram.OverlayPool;
import io.blockwire.target.ram.RamRegion;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A store in anonymous memory. It grows by adding mmap regions, so no data moves while pollers use it. It is
 * thread-safe, and relies on the volume's range lock to order overlapping operations.
 */
public final class RamStore implements Store {
    /** Zeroing this many bytes takes too long for a poller, so such a range is submitted to the disk queue. */
    private static final long MIN_SUBMITTED_BYTES = 256 << 10;

    private final String volume;
    private final OverlayPool overlays;

    /** The size of the pages that the kernel frees. The two ends of a range are zeroed by writing. */
    private final int pageBytes;

    /** The regions that make up the store, in the order of their positions. Growing the store replaces the array. */
    private volatile RamRegion[] regions = {};

    /** {@code volume} is the volume's name, for messages. */
    public RamStore(String volume, long size, OverlayPool overlays) {
        this(volume, size, overlays, MemoryMapping.KERNEL_PAGE);
    }

    RamStore(String volume, long size, OverlayPool overlays, int pageBytes) {
        this.volume = volume;
        this.overlays = overlays;
        this.pageBytes = pageBytes;
        extendTo(size);
    }

    @Override
    public boolean extendTo(long size) {
        long end = regions.length == 0 ? 0 : regions[regions.length - 1].end();
        if (size > end) {
            regions = Stream.concat(Stream.of(regions), Stream.of(new RamRegion(volume, end, size - end, overlays)))
                    .toArray(RamRegion[]::new);
        }
        return size > end;
    }

    private RamRegion regionAt(long position) {
        RamRegion[] all = regions;
        int index = 0;
        while (position >= all[index].end()) {
            index++;
        }
        return all[index];
    }

    @Override
    public void start(StoreOp op) {
        switch (op.action()) {
            case READ, WRITE -> transfer(op);
            case SYNC, MAP -> op.finish(0);
            case DISCARD, ZERO, ZERO_SPARSE -> zero(op);
            case COMPARE_AND_WRITE -> op.finish(Errno.EOPNOTSUPP);
        }
    }

    private void transfer(StoreOp op) {
        long at = op.position();
        long end = at + op.bytes();
        for (Segment segment = op.chain(); segment != null && at < end; segment = segment.next()) {
            long buffer = segment.address();
            for (long segmentEnd = Math.min(end, at + segment.length()), count; at < segmentEnd; at += count) {
                RamRegion region = regionAt(at);
                count = Math.min(segmentEnd, region.end()) - at;
                if (op.action() == StoreOp.Action.READ) {
                    region.read(at, buffer, count);
                } else {
                    region.write(at, buffer, count);
                }
                buffer += count;
            }
        }
        op.finish(0);
    }

    @Override
    public boolean isInMemory() {
        return true;
    }

    @Override
    public long addressOf(long position, long length) {
        RamRegion region = regionOf(position, length);
        return region != null && region.isCurrent(position, length) ? region.addressOf(position) : 0;
    }

    @Override
    public long writableAddressOf(long position, long length) {
        RamRegion region = regionOf(position, length);
        return region != null && region.unpinnedBytes(position, length) == length ? region.addressOf(position) : 0;
    }

    @Override
    public @Nullable RamRegion regionOf(long position, long length) {
        RamRegion region = regionAt(position);
        return position + length <= region.end() ? region : null;
    }

    /**
     * Zeroes the rest of the range. A long part is submitted to the disk queue, as is the next part once this call has
     * itself zeroed as much. The work then continues in {@link #resume}.
     */
    private void zero(StoreOp op) {
        long submitFrom = op.progress() + MIN_SUBMITTED_BYTES;
        while (op.progress() < op.bytes()) {
            long at = op.position() + op.progress();
            RamRegion region = regionAt(at);
            long inRegion = Math.min(op.bytes() - op.progress(), region.end() - at);
            long count = region.unpinnedBytes(at, inRegion);
            if (count >= MIN_SUBMITTED_BYTES && region.beginDrop()) {
                dropPages(op, region.addressOf(at), count);
                return;
            } else if (op.progress() + count >= submitFrom) {
                submit(op, DiskOp.Kind.ZERO_MEMORY, region.addressOf(at), count, count);
                return;
            }
            Memory.zero(region.addressOf(at), count);
            boolean _ = op.advance(count == 0 ? region.zeroPinned(at, inRegion) : count);
        }
        op.finish(0);
    }

    private void dropPages(StoreOp op, long start, long count) {
        long firstPage = Memory.alignUp(start, pageBytes);
        long endOfPages = (start + count) & -pageBytes;
        Memory.zero(start, firstPage - start);
        Memory.zero(endOfPages, start + count - endOfPages);
        submit(op, DiskOp.Kind.DROP_PAGES, firstPage, endOfPages - firstPage, count);
    }

    private static void submit(StoreOp op, DiskOp.Kind kind, long address, long bytes, long progress) {
        boolean _ = op.advance(progress);
        op.set(kind, -1, address, bytes, null, 0);
        op.submit();
    }

    @Override
    public void resume(StoreOp op, long result) {
        if (op.kind() == DiskOp.Kind.DROP_PAGES) {
            regionAt(op.position() + op.progress() - 1).endDrop();
        }
        if (result < 0) {
            op.finish((int) -result);
        } else {
            zero(op);
        }
    }

    @Override
    public boolean discardZeroes() {
        return true;
    }

    @Override
    public void close() {
        Stream.of(regions).forEach(RamRegion::close);
    }
}
