package io.blockwire.target.runtime;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.lang.management.ManagementFactory;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The division of the machine's memory between pools, {@code ram:} volumes and RDMA send queues. Each trust domain
 * (group of listeners) has a pool on every NUMA node that has pollers. All sizes are in bytes. It is immutable.
 *
 * <p>With {@code --pool-size}, each pool has that size from the start, and half of it is for queues. By default a pool
 * starts with data buffers for each of its pollers and one piece of queue memory, and gets more queue memory as hosts
 * connect. Of the memory that the pools' starting size and the {@code ram:} volumes leave, a third is for that growth
 * and half for send queues. The rest is for the Java heap and the kernel.
 *
 * @param ram the machine's memory, or the container's limit
 * @param fixedPool the size of each pool, or 0 by default
 * @param firstDomains the number of trust domains at the start
 * @param firstRamVolumes the total size of the {@code ram:} volumes at the start
 */
public record MemoryPlan(long ram, int pollers, int nodes, long fixedPool, int firstDomains, long firstRamVolumes) {
    /**
     * The data buffers of one poller, on a machine with enough memory. Half are for reads and half for writes. One
     * volume can then have 32 transfers of 1 MiB in flight in each direction.
     */
    static final long POLLER_BUFFERS = 192L << 20;

    /** By default, a machine gets no more pollers than can each have this many bytes of data buffers. */
    private static final long SMALL_POLLER_BUFFERS = 32L << 20;

    /** The fewest bytes that hold the four buffer pools of a poller. */
    private static final long MIN_POLLER_BUFFERS = 8L << 20;

    /** The smallest piece by which queue memory grows. It holds the largest CQ group. */
    public static final long QUEUE_PIECE = 64L << 20;

    /**
     * Parses {@code --pool-size}. Returns 0, which selects the default, if the option is absent. An explicit size of 0
     * becomes 1 byte, so that it is refused as too small.
     */
    public static long parsePool(@Nullable String size) {
        return size == null ? 0 : Math.max(1, Sizes.parse(size));
    }

    /** Plans for a configuration's trust domains and {@code ram:} volumes. {@code requestedPool} is 0 by default. */
    public static MemoryPlan of(long ram, long requestedPool, int pollers, int nodes, int domains, long ramVolumes) {
        long fixedPool = Memory.alignUp(Math.min(requestedPool, ram), MemoryMapping.HUGE_PAGE);
        MemoryPlan plan = new MemoryPlan(ram, pollers, nodes, fixedPool, domains, ramVolumes);
        plan.check(domains, ramVolumes, 0);
        return plan;
    }

    /**
     * Returns the most data buffers that one trust domain gets by default. All domains together get an eighth of what
     * the {@code ram:} volumes leave. On a small machine they get up to a quarter, for one poller's full amount.
     */
    private static long bufferBudget(long ram, int domains, long ramVolumes) {
        return Math.max((ram - ramVolumes) / 8 / domains, Math.min(POLLER_BUFFERS, ram / 4 / domains));
    }

    /** Returns the most pollers on each of {@code nodes} nodes that the memory is enough for, if no CPUs are listed. */
    public static int mostPollers(long ram, long requestedPool, int nodes, int domains, long ramVolumes) {
        return requestedPool == 0
                ? (int) (bufferBudget(ram, domains, ramVolumes) / nodes / SMALL_POLLER_BUFFERS)
                : (int) Math.max(1, Math.min(requestedPool, ram) / 2 / SMALL_POLLER_BUFFERS);
    }

    private static long wholeHugePages(long bytes) {
        return bytes / MemoryMapping.HUGE_PAGE * MemoryMapping.HUGE_PAGE;
    }

    /**
     * Returns the size of the data buffers in the pool of a node with this many pollers. {@code domain} is the position
     * of the pool's trust domain, from 1: a domain that a reload adds gets the size that it would have had at a start.
     */
    public long bufferBytes(int domain, int pollersOnNode) {
        long budget = bufferBudget(ram, Math.max(domain, firstDomains), firstRamVolumes);
        return fixedPool == 0
                ? pollersOnNode * Math.clamp(wholeHugePages(budget / pollers), MIN_POLLER_BUFFERS, POLLER_BUFFERS)
                : fixedPool / 2;
    }

    /** Returns the queue memory with which a pool starts. {@code domain} is as for {@link #bufferBytes}. */
    public long firstQueueBytes(int domain) {
        return fixedPool == 0
                ? Math.min(QUEUE_PIECE, wholeHugePages(ram / 16 / nodes / Math.max(domain, firstDomains)))
                : fixedPool / 2;
    }

    /** Returns the size with which all pools together start. */
    public long startBytes(int domains) {
        return fixedPool == 0
                ? IntStream.rangeClosed(1, domains)
                        .mapToLong(domain -> bufferBytes(domain, pollers) + nodes * firstQueueBytes(domain))
                        .sum()
                : fixedPool * domains * nodes;
    }

    /** Returns the most queue memory that one pool may add to {@link #firstQueueBytes}. */
    public long growthBytes(int domains, long ramVolumes) {
        return fixedPool == 0 ? wholeHugePages(left(domains, ramVolumes) / 3 / nodes / domains) : 0;
    }

    /** Returns the memory that all RDMA send queues together may take. */
    public long sendQueueBytes(int domains, long ramVolumes) {
        return left(domains, ramVolumes) / 2;
    }

    private long left(int domains, long ramVolumes) {
        return ram - startBytes(domains) - ramVolumes;
    }

    /** Throws unless a node's pool has the data buffers for this many pollers. */
    void checkBuffersFor(int pollersOnNode) {
        if (bufferBytes(1, pollersOnNode) < pollersOnNode * MIN_POLLER_BUFFERS) {
            throw poolTooSmall(
                    pollersOnNode == 1 ? "a poller" : pollersOnNode + " pollers", pollersOnNode * MIN_POLLER_BUFFERS);
        }
    }

    /**
     * Returns the error for a pool that is too small. A pool of a fixed size is half data buffers and half queue
     * memory, and {@code halfBytes} is what the half that is too small must have.
     */
    public static InputException poolTooSmall(String purpose, long halfBytes) {
        return new InputException("the pool is too small for " + purpose + "; raise --pool-size to at least "
                + (Memory.alignUp(2 * halfBytes, MemoryMapping.HUGE_PAGE) >> 20) + "M");
    }

    /** Throws unless the pools, which have so far grown by {@code grownBytes}, and the {@code ram:} volumes fit. */
    public void check(int domains, long ramVolumes, long grownBytes) {
        int pools = nodes * domains;
        if (startBytes(domains) > ram / 2) {
            throw new InputException((pools == 1 ? "the buffer pool" : "the " + pools + " buffer pools")
                    + " may take only half of the machine's memory; set --pool-size to at most "
                    + (wholeHugePages(ram / 2 / pools) >> 20) + "M");
        } else if (ramVolumes > left(domains, grownBytes)) {
            throw new InputException("the ram: volumes need " + Sizes.format(ramVolumes) + ", and only "
                    + Sizes.format(Math.max(0, left(domains, grownBytes)))
                    + " is left after the buffer pool; make the volumes smaller");
        }
    }

    /**
     * Returns the bytes that are left for {@code ram:} volumes if every NUMA node gets the smallest default pool, or
     * one of {@code requestedPool} bytes if that is not 0.
     */
    public static long forVolumes(long requestedPool) {
        long nodes = Math.max(1, Numa.nodesByCpu().values().stream().distinct().count());
        long pools = requestedPool == 0
                ? POLLER_BUFFERS + nodes * QUEUE_PIECE
                : nodes * Memory.alignUp(Math.min(requestedPool, machineRam()), MemoryMapping.HUGE_PAGE);
        return machineRam() - Math.min(machineRam() / 2, pools);
    }

    /** Returns the machine's memory in bytes, or the limit of its container. */
    public static long machineRam() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getTotalMemorySize();
    }
}
