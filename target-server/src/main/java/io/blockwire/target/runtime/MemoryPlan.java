package io.blockwire.target.runtime;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.lang.management.ManagementFactory;

/**
 * How the machine's memory is shared out.
 *
 * @param poolBytes for each node and trust domain
 * @param queueBytes what the devices' own queues may take in all, which decides how many connections fit
 */
public record MemoryPlan(long poolBytes, long queueBytes) {
    /** With {@code askedPool} 0, the default, cut down to fit. Pools never take more than half of {@code ram}. */
    public static MemoryPlan of(long ram, long askedPool, int pools, long ramVolumes) {
        long largest = ram / 2 / pools / MemoryMapping.HUGE_PAGE * MemoryMapping.HUGE_PAGE;
        if (askedPool > largest) {
            throw new InputException((pools == 1 ? "the pool" : "the " + pools + " pools")
                    + " may take half of the machine's memory; set --pool-size to at most " + (largest >> 20) + "M");
        }
        long pool = askedPool == 0
                ? Math.min(Limits.DEFAULT_POOL, largest)
                : Memory.alignUp(askedPool, MemoryMapping.HUGE_PAGE);
        long left = ram - pool * pools;
        if (ramVolumes > left) {
            throw new InputException("the ram: volumes need " + Sizes.format(ramVolumes) + ", and only "
                    + Sizes.format(left) + " is left beside the pool; make them smaller");
        }
        return new MemoryPlan(pool, (left - ramVolumes) / 2);
    }

    /** What {@code ram:} volumes can count on, on whichever nodes the pollers turn out to be. */
    public static long forVolumes(long askedPool) {
        long nodes = Math.max(1, Numa.nodesByCpu().values().stream().distinct().count());
        long pool = askedPool == 0
                ? Limits.DEFAULT_POOL
                : Memory.alignUp(Math.min(askedPool, ram()), MemoryMapping.HUGE_PAGE);
        return ram() - Math.min(ram() / 2, nodes * pool);
    }

    /** The machine's memory, or its container's limit. */
    public static long ram() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getTotalMemorySize();
    }
}
