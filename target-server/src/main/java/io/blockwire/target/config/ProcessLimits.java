package io.blockwire.target.config;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * What the process may use, and how long it waits for a disk.
 *
 * @param ramBytes the machine's memory, or its container's limit
 * @param heapBytes the most that the Java heap can grow to
 * @param descriptors how many more files and sockets it may open
 * @param openTimeoutMs how long a start waits for a disk to open, and a reload for one to say its size
 * @param reloadTimeoutMs how long a reload waits for a disk to open or grow
 */
public record ProcessLimits(long ramBytes, long heapBytes, long descriptors, long openTimeoutMs, long reloadTimeoutMs) {
    /** What a target without hosts needs of the heap. */
    private static final long BASE_HEAP = 16 << 20;

    /** For orders, the state folder, the configuration's files and RDMA devices. */
    private static final int OWN_DESCRIPTORS = 40;

    /** Its epoll, its ring and their eventfds, and a completion channel. */
    private static final int POLLER_DESCRIPTORS = 6;

    public static ProcessLimits current() {
        UnixOperatingSystemMXBean system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        return new ProcessLimits(
                system.getTotalMemorySize(),
                Runtime.getRuntime().maxMemory(),
                system.getMaxFileDescriptorCount() - system.getOpenFileDescriptorCount(),
                Limits.OPEN_TIMEOUT_MS,
                Limits.RELOAD_TIMEOUT_MS);
    }

    public ProcessLimits withRam(long bytes) {
        return new ProcessLimits(bytes, heapBytes, descriptors, openTimeoutMs, reloadTimeoutMs);
    }

    public ProcessLimits withHeap(long bytes) {
        return new ProcessLimits(ramBytes, bytes, descriptors, openTimeoutMs, reloadTimeoutMs);
    }

    public ProcessLimits withDescriptors(long count) {
        return new ProcessLimits(ramBytes, heapBytes, count, openTimeoutMs, reloadTimeoutMs);
    }

    public ProcessLimits withDiskTimeout(long ms) {
        return new ProcessLimits(ramBytes, heapBytes, descriptors, ms, ms);
    }

    /** The heap that queues may take. The other half is for volumes, reloads, metrics and the collector. */
    public ResourceBudget queueHeap() {
        return new ResourceBudget((heapBytes - BASE_HEAP) / 2);
    }

    /** The descriptors that volumes, listeners and connections share. */
    public ResourceBudget sharedDescriptors(int pollers) {
        return new ResourceBudget(descriptors - OWN_DESCRIPTORS - (long) pollers * POLLER_DESCRIPTORS);
    }
}
