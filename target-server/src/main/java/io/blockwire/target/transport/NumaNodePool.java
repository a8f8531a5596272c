package io.blockwire.target.transport;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.ExtentAllocator;
import io.blockwire.fabric.pool.PoolMemory;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.config.Limits;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.Sizes;
import java.util.Map;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One {@link TrustDomain}'s memory pool on one NUMA node, with its counters. Part of the pool is data buffers, which
 * the node's pollers divide. The rest is queue memory, which is reserved here for connections and for RDMA receive
 * buffers, and grows on demand as far as the {@link MemoryPlan} allows. Each reservation is also charged to the Java
 * heap's budget, for the request objects that go with it. The conductor (control-plane) thread owns it.
 */
public final class NumaNodePool implements Resource {
    /** A free range of fewer bytes may be too small for a queue, and does not count as free capacity. */
    private static final long MIN_USEFUL_RANGE = 1 << 20;

    /**
     * A queue's request objects take at most one byte of heap for this many bytes of queue memory. The worst case is
     * NVMe/RDMA, which has five request objects for four receive buffers.
     */
    public static final int BYTES_PER_HEAP_BYTE = 3;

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

    /** The largest piece by which queue memory grows. Registering it delays the conductor by tens of milliseconds. */
    private static final long MAX_PIECE = 4 * MemoryPlan.QUEUE_PIECE;

    /**
     * What a pool may use.
     *
     * @param domain the position of the pool's trust domain, from 1
     * @param growthLeft given the queue memory that a pool has added, returns how much more it may add
     * @param heap the heap budget, which all pools share
     */
    record Budgets(MemoryPlan plan, int domain, LongUnaryOperator growthLeft, ResourceBudget heap) {}

    private final Budgets budgets;
    private final ExtentAllocator queues;
    private final PoolMemory memory;
    private final CounterRow counters;
    private final ResourceBudget heap;

    NumaNodePool(Budgets budgets, int pollers, int node, String domain, CounterTable table) {
        this.budgets = budgets;
        heap = budgets.heap;
        memory = new PoolMemory(
                budgets.plan.firstQueueBytes(budgets.domain), budgets.plan.bufferBytes(budgets.domain, pollers), node);
        queues = memory.queues();
        counters = table.add(
                CounterSubject.POOL,
                Map.of(
                        CounterSubject.DOMAIN_LABEL,
                        domain,
                        "pages",
                        EnumNames.name(memory.pages()),
                        "address",
                        Long.toHexString(memory.firstRegion().address())));
        counters.set(Counter.NODE, memory.isBound() ? node : Numa.UNKNOWN);
        publishSize();
    }

    /** Publishes the pool's size, as the {@code --pool-size} that would hold as many queues, and its mapped memory. */
    void publishSize() {
        counters.set(Counter.SIZE_BYTES, 2 * queueLimit());
        counters.set(Counter.MAPPED_BYTES, memory.firstRegion().length() + memory.addedBytes());
    }

    /** Returns the bytes by which the queue memory may still grow. */
    private long growthLeft() {
        return budgets.growthLeft.applyAsLong(memory.addedBytes());
    }

    private long queueLimit() {
        return queues.totalBytes() + growthLeft();
    }

    public PoolMemory memory() {
        return memory;
    }

    /**
     * Reserves queue memory, and adds a piece to it if need be. Returns null if the queue memory or the heap budget
     * is exhausted.
     */
    public @Nullable Extent reserve(long bytes) {
        if (!heap.tryReserve(heapFor(bytes), 0)) {
            return null;
        }
        Extent extent = queues.reserve(bytes);
        if (extent == null && grow(bytes)) {
            extent = queues.reserve(bytes);
        }
        heap.release(extent == null ? heapFor(bytes) : 0);
        counters.set(Counter.QUEUE_BYTES, queues.reservedBytes());
        return extent;
    }

    /**
     * Adds a piece of about a quarter of the present queue memory. Returns false if no piece for {@code bytes} fits.
     */
    private boolean grow(long bytes) {
        long piece = Math.min(
                growthLeft(), Math.min(Memory.alignUp(queues.totalBytes() / 4 + 1, MemoryPlan.QUEUE_PIECE), MAX_PIECE));
        if (piece < bytes) {
            return false;
        }
        try {
            memory.addQueueMemory(piece);
        } catch (FabricException e) {
            return false; // the kernel's limit on address space; the caller refuses the host, and logs that
        }
        publishSize();
        return true;
    }

    /** Returns the free fraction of the queue memory, or of the heap budget if that is lower. */
    double freeFraction() {
        return Math.min(
                (double) (queues.freeBytes(MIN_USEFUL_RANGE) + growthLeft()) / queueLimit(), heap.freeFraction());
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
        return Math.min(queueLimit(), heap.total() * BYTES_PER_HEAP_BYTE);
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
        long length = Memory.alignUp(bytes, Memory.PAGE);
        long inNewPieces = growthLeft() / MemoryPlan.QUEUE_PIECE * (MemoryPlan.QUEUE_PIECE / length)
                + growthLeft() % MemoryPlan.QUEUE_PIECE / length;
        return Math.min(queues.countReservable(bytes, _ -> true) + inNewPieces, heap.free() / heapFor(bytes));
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
        if (isLimitedByHeap()) {
            return "raise the JVM's -Xmx";
        }
        return budgets.plan.fixedPool() == 0
                ? "give the machine or container more memory, or set --pool-size above "
                        + Sizes.format(2 * queueLimit())
                : "raise --pool-size";
    }

    /** Whether the heap budget runs out before the queue memory does. */
    public boolean isLimitedByHeap() {
        return heap.free() * BYTES_PER_HEAP_BYTE < queueLimit() - queues.reservedBytes();
    }

    public void release(Extent extent) {
        queues.release(extent);
        heap.release(heapFor(extent.length()));
        counters.set(Counter.QUEUE_BYTES, queues.reservedBytes());
    }

    @Override
    public void close() {
        memory.close();
    }
}
