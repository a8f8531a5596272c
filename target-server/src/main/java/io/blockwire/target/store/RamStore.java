package io.blockwire.target.store;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Segment;
import java.util.stream.Stream;

/**
 * A store in anonymous memory. It grows by adding mmap regions, so no data moves while pollers use it. It is
 * thread-safe, and relies on the volume's range lock to order overlapping operations.
 */
public final class RamStore implements Store {
    /**
     * A range of at least this size is zeroed by returning its pages to the kernel. That takes too long for a poller,
     * so the call is submitted to the disk queue.
     */
    private static final long MIN_DROP_BYTES = 256 << 10;

    /** The size of the pages that the kernel frees. The two ends of a range are zeroed by writing. */
    private final int pageBytes;

    /**
     * The mmap regions that make up the store, in the order of their offsets in it. Growing the store replaces the
     * array.
     */
    private volatile MemoryMapping[] mappings = {};

    public RamStore(long size) {
        this(size, MemoryMapping.KERNEL_PAGE);
    }

    RamStore(long size, int pageBytes) {
        this.pageBytes = pageBytes;
        extendTo(size);
    }

    @Override
    public boolean extendTo(long size) {
        long missing = size - Stream.of(mappings).mapToLong(MemoryMapping::size).sum();
        if (missing > 0) {
            mappings = Stream.concat(Stream.of(mappings), Stream.of(MemoryMapping.transparent(missing)))
                    .toArray(MemoryMapping[]::new);
        }
        return missing > 0;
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
        boolean read = op.action() == StoreOp.Action.READ;
        MemoryMapping[] all = mappings;
        int index = 0;
        long at = op.position();
        long left = op.bytes();
        for (Segment segment = op.chain(); segment != null && left > 0; segment = segment.next()) {
            long length = Math.min(segment.length(), left);
            left -= length;
            for (long done = 0; done < length; ) {
                while (at >= all[index].size()) {
                    at -= all[index++].size();
                }
                long count = Math.min(length - done, all[index].size() - at);
                long storeAddress = all[index].address() + at;
                long bufferAddress = segment.address() + done;
                Memory.copy(read ? storeAddress : bufferAddress, read ? bufferAddress : storeAddress, count);
                done += count;
                at += count;
            }
        }
        op.finish(0);
    }

    @Override
    public boolean isInMemory() {
        return true;
    }

    /** Returns the memory address of a range, or 0 if the range spans two of the store's mmap regions. */
    @Override
    public long addressOf(long position, long length) {
        long at = position;
        for (MemoryMapping mapping : mappings) {
            if (at < mapping.size()) {
                return at + length <= mapping.size() ? mapping.address() + at : 0;
            }
            at -= mapping.size();
        }
        return 0;
    }

    /**
     * Zeroes the rest of the range, one mmap region at a time. A large part is zeroed by returning its pages to the
     * kernel through the disk queue, and the work then continues in {@link #resume}.
     */
    private void zero(StoreOp op) {
        MemoryMapping[] all = mappings;
        while (op.progress() < op.bytes()) {
            int index = 0;
            long at = op.position() + op.progress();
            while (at >= all[index].size()) {
                at -= all[index++].size();
            }
            long start = all[index].address() + at;
            long count = Math.min(op.bytes() - op.progress(), all[index].size() - at);
            boolean _ = op.advance(count);
            if (count >= MIN_DROP_BYTES) {
                long firstPage = Memory.alignUp(start, pageBytes);
                long endOfPages = (start + count) & -pageBytes;
                Memory.zero(start, firstPage - start);
                Memory.zero(endOfPages, start + count - endOfPages);
                op.set(DiskOp.Kind.DROP_PAGES, -1, firstPage, endOfPages - firstPage, null, 0);
                op.submit();
                return;
            }
            Memory.zero(start, count);
        }
        op.finish(0);
    }

    @Override
    public void resume(StoreOp op, long result) {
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
        Stream.of(mappings).forEach(MemoryMapping::close);
    }
}
