package io.blockwire.target.runtime;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.lang.management.ManagementFactory;

/**
 * The division of the machine's memory between buffer pools, {@code ram:} volumes and RDMA send queues. It is
 * immutable.
 *
 * @param poolBytes the size of each buffer pool. There is one pool for each NUMA node with pollers and each trust
 *     domain (group of listeners)
 * @param sendQueueBytes the memory that all RDMA send queues together may take, which limits the number of connections
 */
public record MemoryPlan(long poolBytes, long sendQueueBytes) {
    /**
     * Returns a plan with {@code pools} buffer pools, which together never take more than half of {@code ram}. A
     * {@code requestedPool} of 0 selects the default size, reduced if necessary. {@code ramVolumes} is the total size
     * of the {@code ram:} volumes. All sizes are in bytes.
     */
    public static MemoryPlan of(long ram, long requestedPool, int pools, long ramVolumes) {
        long largest = ram / 2 / pools / MemoryMapping.HUGE_PAGE * MemoryMapping.HUGE_PAGE;
        if (requestedPool > largest) {
            throw new InputException((pools == 1 ? "the buffer pool" : "the " + pools + " buffer pools")
                    + " may take only half of the machine's memory; set --pool-size to at most " + (largest >> 20)
                    + "M");
        }
        long pool = requestedPool == 0
                ? Math.min(Limits.DEFAULT_POOL_BYTES, largest)
                : Memory.alignUp(requestedPool, MemoryMapping.HUGE_PAGE);
        long left = ram - pool * pools;
        if (ramVolumes > left) {
            throw new InputException("the ram: volumes need " + Sizes.format(ramVolumes) + ", and only "
                    + Sizes.format(left) + " is left after the buffer pool; make the volumes smaller");
        }
        return new MemoryPlan(pool, (left - ramVolumes) / 2);
    }

    /**
     * Returns the bytes that are left for {@code ram:} volumes if every NUMA node gets a buffer pool.
     * {@code requestedPool} is a pool's size in bytes, or 0 for the default.
     */
    public static long forVolumes(long requestedPool) {
        long nodes = Math.max(1, Numa.nodesByCpu().values().stream().distinct().count());
        long pool = requestedPool == 0
                ? Limits.DEFAULT_POOL_BYTES
                : Memory.alignUp(Math.min(requestedPool, ram()), MemoryMapping.HUGE_PAGE);
        return ram() - Math.min(ram() / 2, nodes * pool);
    }

    /** Returns the machine's memory in bytes, or the limit of its container. */
    public static long ram() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getTotalMemorySize();
    }
}
