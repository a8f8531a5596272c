package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.PoolMemory;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One {@link TrustDomain}'s memory pool on one NUMA node, with its counters. Half of the pool is data buffers, which
 * the node's pollers divide. The other half is queue memory, which is reserved here for connections and for RDMA
 * receive buffers. Each reservation is also charged to the Java heap's budget, for the request objects that go with it.
 * The conductor (control-plane) thread owns it.
 */
public final class NumaNodePool implements Resource {
    /** A free range of fewer bytes may be too small for a queue, and does not count as free capacity. */
    private static final long MIN_USEFUL_RANGE = 1 << 20;

    /**
     * A queue's request objects take at most one byte of heap for this many bytes of queue memory. The worst case is
     * NVMe/RDMA, which has two request objects for each receive buffer.
     */
    private static final int BYTES_PER_HEAP_BYTE = 2;

    /**
     * The bytes of queue memory that are never promised to I/O queues. They cover admin queues, connections that are
     * not yet admitted to an export, and fragmentation. A small pool keeps a sixteenth of its queue memory instead.
     */
    private static final long HEADROOM = 4 << 20;

    /**
     * The fewest I/O queues that an empty pool is counted as holding. {@link #fullDepth} is lowered until that many
     * fit, or a small pool would seem to hold none.
     */
    private static final int MIN_QUEUES = 8;

    private final PoolMemory memory;
    private final CounterRow counters;
    private final ResourceBudget heap;

    NumaNodePool(long bytes, int node, String domain, CounterTable table, ResourceBudget heap) {
        this.heap = heap;
        memory = new PoolMemory(bytes, node);
        counters = table.add(
                CounterSubject.POOL,
                Map.of(
                        CounterSubject.DOMAIN_LABEL,
                        domain,
                        "pages",
                        EnumNames.name(memory.pages()),
                        "address",
                        Long.toHexString(memory.all().address())));
        counters.set(Counter.NODE, memory.isBound() ? node : Numa.UNKNOWN);
        counters.set(Counter.SIZE_BYTES, memory.all().length());
    }

    public static InputException tooSmall() {
        return new InputException(
                "the pool is too small for this many pollers and this queue depth; raise --pool-size");
    }

    public PoolMemory memory() {
        return memory;
    }

    /**
     * Reserves memory from the half of the pool that is for queues. Returns null if the queue memory or the heap budget
     * is exhausted.
     */
    public @Nullable Extent reserve(long bytes) {
        if (!heap.tryReserve(heapFor(bytes), 0)) {
            return null;
        }
        Extent extent = memory.reserve(bytes);
        heap.release(extent == null ? heapFor(bytes) : 0);
        counters.set(Counter.QUEUE_BYTES, memory.reservedBytes());
        return extent;
    }

    /** Returns the free fraction of the queue memory, or of the heap budget if that is lower. */
    double freeFraction() {
        return Math.min(2.0 * memory.freeBytes(MIN_USEFUL_RANGE) / memory.all().length(), heap.freeFraction());
    }

    /** Returns the fraction of the queue memory that is {@link #HEADROOM}, and so never promised to I/O queues. */
    double headroomFraction() {
        return (double) headroom() / usableQueueBytes();
    }

    private static long heapFor(long bytes) {
        return Memory.alignUp(bytes, Memory.PAGE) / BYTES_PER_HEAP_BYTE;
    }

    /** Returns the size of the queue memory, or as much of it as the heap budget allows to be used. */
    private long usableQueueBytes() {
        return Math.min(memory.all().length() / 2, heap.total() * BYTES_PER_HEAP_BYTE);
    }

    /**
     * Returns the I/O queue depth that capacity estimates assume. It is the target's {@code queueDepth}, or less if the
     * pool would hold too few queues of that depth.
     */
    public int fullDepth(int queueDepth) {
        return Math.clamp(usableQueueBytes() / MIN_QUEUES / Limits.IN_CAPSULE_DATA, Limits.MIN_QUEUE_DEPTH, queueDepth);
    }

    /** Returns how many more reservations of {@code bytes} would succeed. */
    public long countReservable(long bytes) {
        return Math.min(memory.countReservable(bytes), heap.free() / heapFor(bytes));
    }

    /** Returns how many more reservations of {@code bytes} would succeed and still leave the {@link #HEADROOM} free. */
    public long countReservableWithHeadroom(long bytes) {
        return countReservable(bytes) - Math.ceilDiv(headroom(), bytes);
    }

    /** Returns how many more reservations of {@code bytes} fit in the heap budget, which all pools share. */
    long countThatFitHeap(long bytes) {
        return (heap.free() - heapFor(headroom())) / heapFor(bytes);
    }

    private long headroom() {
        return Math.min(HEADROOM, usableQueueBytes() / 16);
    }

    /** Returns what the operator should raise when a reservation fails. */
    public String capacityAdvice() {
        return isLimitedByHeap() ? "raise the JVM's -Xmx" : "raise --pool-size";
    }

    /** Whether the heap budget runs out before the queue memory does. */
    public boolean isLimitedByHeap() {
        return heap.free() * BYTES_PER_HEAP_BYTE < memory.freeBytes(0);
    }

    public void release(Extent extent) {
        memory.release(extent);
        heap.release(heapFor(extent.length()));
        counters.set(Counter.QUEUE_BYTES, memory.reservedBytes());
    }

    @Override
    public void close() {
        memory.close();
    }
}
