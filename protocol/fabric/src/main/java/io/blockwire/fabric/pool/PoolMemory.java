package io.blockwire.fabric.pool;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Numa;

/**
 * The memory of one NUMA node's buffer pool. It begins as a single mmap region of three parts:
 *
 * <pre>
 *  | queues: receive buffers, responses | outbound: data to hosts | inbound: data from hosts |
 * </pre>
 *
 * <p>Inbound data has a separate part because iWARP requires it to be remotely writable, and so that stalled writes
 * cannot starve reads of buffers. Further regions can be added for queues. Only the conductor (control-plane) thread
 * may add, reserve and release queue memory.
 */
public final class PoolMemory implements Resource {
    /** The largest piece of queue memory. It is the largest MR, because Soft-RoCE refuses a larger one. */
    public static final long MAX_PIECE_BYTES = 1L << 30;

    private final Closer regions = new Closer();
    private final ExtentAllocator queues = new ExtentAllocator();
    private final MemoryMapping first;
    private final long firstQueueBytes;
    private final int node;
    private final boolean bound;

    /** The sum of the two sizes must be a multiple of {@link MemoryMapping#HUGE_PAGE}. */
    public PoolMemory(long queueBytes, long bufferBytes, int node) {
        this.node = node;
        firstQueueBytes = queueBytes;
        first = regions.add(MemoryMapping.huge(queueBytes + bufferBytes, node));
        bound = node != Numa.UNKNOWN && Numa.bind(first, node);
        for (long offset = 0; offset < queueBytes; offset += MAX_PIECE_BYTES) {
            queues.add(new Extent(first.address() + offset, Math.min(MAX_PIECE_BYTES, queueBytes - offset)));
        }
    }

    /**
     * Returns whether the memory is bound to its NUMA node. It is unbound if the node is unknown or the kernel refused.
     */
    public boolean isBound() {
        return bound;
    }

    /** Returns the kind of pages that the first region has. */
    public MemoryMapping.Pages pages() {
        return first.pages();
    }

    public Extent firstRegion() {
        return new Extent(first.address(), first.size());
    }

    public Extent outbound() {
        return buffers().part(0, 2, Memory.PAGE);
    }

    public Extent inbound() {
        return buffers().part(1, 2, Memory.PAGE);
    }

    private Extent buffers() {
        return new Extent(first.address() + firstQueueBytes, first.size() - firstQueueBytes);
    }

    /** Returns the allocator of the memory for queues. */
    public ExtentAllocator queues() {
        return queues;
    }

    /** Maps a further region for queues, of at most {@link #MAX_PIECE_BYTES}. Throws if the kernel refuses. */
    public void addQueueMemory(long bytes) {
        MemoryMapping region = regions.add(MemoryMapping.huge(bytes, node));
        boolean _ = bound && Numa.bind(region, node);
        queues.add(new Extent(region.address(), region.size()));
    }

    /** Returns the size of the regions that {@link #addQueueMemory} has mapped. */
    public long addedBytes() {
        return queues.totalBytes() - firstQueueBytes;
    }

    @Override
    public void close() {
        regions.close();
    }
}
