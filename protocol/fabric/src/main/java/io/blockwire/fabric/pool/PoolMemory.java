package io.blockwire.fabric.pool;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Numa;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one NUMA node's buffer pool: a single mmap region, divided into three parts.
 *
 * <pre>
 *  | queues: receive buffers, responses (1/2) | outbound: data to hosts (1/4) | inbound: data from hosts (1/4) |
 * </pre>
 *
 * <p>Inbound data has a separate part because iWARP requires it to be remotely writable, and so that stalled writes
 * cannot starve reads of buffers. Only the conductor (control-plane) thread may reserve and release queue memory.
 */
public final class PoolMemory implements Resource {
    private final MemoryMapping memory;
    private final boolean bound;
    /**
     * The free ranges of the region that {@link #reserve} allocates from, as a map from start address to length in
     * bytes.
     */
    private final TreeMap<Long, Long> freeQueueMemory = new TreeMap<>();

    public PoolMemory(long bytes, int node) {
        memory = MemoryMapping.huge(bytes, node);
        bound = node != Numa.UNKNOWN && Numa.bind(memory, node);
        freeQueueMemory.put(memory.address(), memory.size() / 2);
    }

    /**
     * Returns whether the memory is bound to its NUMA node. It is unbound if the node is unknown or the kernel refused.
     */
    public boolean isBound() {
        return bound;
    }

    public MemoryMapping.Pages pages() {
        return memory.pages();
    }

    public Extent all() {
        return new Extent(memory.address(), memory.size());
    }

    public Extent outbound() {
        return all().part(2, 4, Memory.PAGE);
    }

    public Extent inbound() {
        return all().part(3, 4, Memory.PAGE);
    }

    /**
     * Allocates page-aligned memory for a connection's queues, such as receive buffers and responses, by first fit.
     * Returns null if no free range is large enough.
     */
    public @Nullable Extent reserve(long bytes) {
        long length = Memory.alignUp(bytes, Memory.PAGE);
        Extent free = freeQueueMemory.entrySet().stream()
                .map(range -> new Extent(range.getKey(), range.getValue()))
                .filter(range -> range.length() >= length)
                .findFirst()
                .orElse(null);
        if (free == null) {
            return null;
        }
        freeQueueMemory.remove(free.address());
        if (free.length() > length) {
            freeQueueMemory.put(free.address() + length, free.length() - length);
        }
        return new Extent(free.address(), length);
    }

    /** Frees memory that {@link #reserve} returned, and merges it with adjacent free ranges. */
    public void release(Extent extent) {
        Long after = freeQueueMemory.remove(extent.end());
        long length = extent.length() + (after == null ? 0 : after);
        Map.Entry<Long, Long> before = freeQueueMemory.floorEntry(extent.address());
        if (before != null && before.getKey() + before.getValue() == extent.address()) {
            freeQueueMemory.put(before.getKey(), before.getValue() + length);
        } else {
            freeQueueMemory.put(extent.address(), length);
        }
    }

    /**
     * Returns the bytes that are free for {@link #reserve}, counting only ranges at least {@code minRangeBytes} long.
     */
    public long freeBytes(long minRangeBytes) {
        return freeQueueMemory.values().stream()
                .mapToLong(Long::longValue)
                .filter(length -> length >= minRangeBytes)
                .sum();
    }

    /** Returns how many more calls of {@link #reserve} for {@code bytes} would succeed. */
    public long countReservable(long bytes) {
        long length = Memory.alignUp(bytes, Memory.PAGE);
        return freeQueueMemory.values().stream()
                .mapToLong(range -> range / length)
                .sum();
    }

    public long reservedBytes() {
        return memory.size() / 2 - freeBytes(0);
    }

    @Override
    public void close() {
        memory.close();
    }
}
