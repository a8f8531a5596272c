package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.PoolMemory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ResourceBudget;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A node's pool and its row of counters. The conductor reserves queue memory from it. */
public final class NodePool implements Resource {
    private static final long USEFUL_RUN = 1 << 20;

    /**
     * A queue's requests are objects in the heap, and take at most one byte of it for so many of queue memory. The most
     * is for NVMe/RDMA, which has two requests for each receive.
     */
    static final int BYTES_PER_HEAP_BYTE = 2;

    /**
     * What is left over when room is held for queues: for admin queues, connections that are not admitted, and gaps.
     */
    private static final long SLACK = 4 << 20;

    /** One queue is counted as no more than this part of the memory, or a small pool would seem to hold none. */
    private static final int LARGEST_QUEUE_SHARE = 8;

    private final PoolMemory memory;
    private final Counters counters;
    private final ResourceBudget heap;

    NodePool(long bytes, int node, String domain, CounterTable table, ResourceBudget heap) {
        this.heap = heap;
        memory = new PoolMemory(bytes, node);
        counters = table.add(
                Subject.POOL,
                Map.of(
                        Subject.DOMAIN_LABEL,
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

    /** Null if the budget for queues is spent. */
    public @Nullable Extent reserve(long bytes) {
        if (!heap.take(heapFor(bytes), 0)) {
            return null;
        }
        Extent extent = memory.reserve(bytes);
        heap.give(extent == null ? heapFor(bytes) : 0);
        counters.set(Counter.QUEUE_BYTES, memory.reservedBytes());
        return extent;
    }

    /** The part of its memory for queues that is free. Gaps that may be too small for a queue do not count. */
    double freeShare() {
        return Math.min(2.0 * memory.freeBytes(USEFUL_RUN) / memory.all().length(), heap.freeShare());
    }

    /** The part of its memory for queues that is never offered. */
    double slackShare() {
        return (double) slack() / queueBytes();
    }

    private static long heapFor(long bytes) {
        return Memory.alignUp(bytes, Memory.PAGE) / BYTES_PER_HEAP_BYTE;
    }

    private long queueBytes() {
        return Math.min(memory.all().length() / 2, heap.total() * BYTES_PER_HEAP_BYTE);
    }

    /** The depth that room is held for: the target's, unless that is too much for this pool. */
    public int fullDepth(int queueDepth) {
        return Math.clamp(
                queueBytes() / LARGEST_QUEUE_SHARE / Limits.IN_CAPSULE_DATA, Limits.MIN_QUEUE_DEPTH, queueDepth);
    }

    /** How many more reservations of that size it can make. */
    public long fits(long bytes) {
        return Math.min(memory.countReservable(bytes), heap.free() / heapFor(bytes));
    }

    /** The same, with some memory left over. */
    public long fitsWithSlack(long bytes) {
        return fits(bytes) - Math.ceilDiv(slack(), bytes);
    }

    /**
     * How many more I/O queues the heap takes, which all pools share. A queue is at most a quarter more than its data.
     */
    long queuesThatFitHeap(int depth) {
        return (heap.free() - heapFor(slack())) / heapFor((long) Limits.IN_CAPSULE_DATA * depth * 5 / 4);
    }

    private long slack() {
        return Math.min(SLACK, queueBytes() / 16);
    }

    /** What to do when it is spent. */
    public String remedy() {
        return lacksHeap() ? "raise the JVM's -Xmx" : "raise --pool-size";
    }

    /** Whether the heap runs out before the pool does. */
    public boolean lacksHeap() {
        return heap.free() * BYTES_PER_HEAP_BYTE < memory.freeBytes(0);
    }

    public void release(Extent extent) {
        memory.release(extent);
        heap.give(heapFor(extent.length()));
        counters.set(Counter.QUEUE_BYTES, memory.reservedBytes());
    }

    @Override
    public void close() {
        memory.close();
    }
}
