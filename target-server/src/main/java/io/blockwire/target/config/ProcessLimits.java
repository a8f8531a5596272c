package io.blockwire.target.config;

import com.sun.management.UnixOperatingSystemMXBean;
import io.blockwire.fabric.linux.CpuTopology;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * The CPUs, memory and file descriptors that the target's process may use, and its disk timeouts. Immutable.
 *
 * @param ramBytes the machine's memory, or the container's memory limit
 * @param heapBytes the maximum size of the Java heap
 * @param descriptors how many more files and sockets the process may open
 * @param openTimeoutMs see {@link Limits#OPEN_TIMEOUT_MS}
 * @param reloadTimeoutMs see {@link Limits#RELOAD_TIMEOUT_MS}
 */
public record ProcessLimits(
        CpuTopology cpus, long ramBytes, long heapBytes, long descriptors, long openTimeoutMs, long reloadTimeoutMs) {
    /** The advice for an operator whose target has run out of file descriptors. */
    public static final String DESCRIPTOR_ADVICE = "raise the limit of open files (`ulimit -n`, or LimitNOFILE)";

    /** The heap that a target needs before any host has connected. */
    private static final long BASE_HEAP_BYTES = 16 << 20;

    /** The descriptors kept for the control socket, the state folder, configuration files and RDMA devices. */
    private static final int DAEMON_DESCRIPTORS = 40;

    /** The descriptors kept for each poller: its epoll, its io_uring, their eventfds and a completion channel. */
    private static final int POLLER_DESCRIPTORS = 6;

    /** The heap that one host with eight I/O queues needs, rounded up. */
    private static final long ONE_HOST_HEAP_BYTES = 1 << 20;

    /** The nine sockets of such a host, and a few for discovery and volumes. */
    private static final int ONE_HOST_DESCRIPTORS = 16;

    public static ProcessLimits current() {
        UnixOperatingSystemMXBean system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        return new ProcessLimits(
                CpuTopology.current(),
                system.getTotalMemorySize(),
                Runtime.getRuntime().maxMemory(),
                system.getMaxFileDescriptorCount() - system.getOpenFileDescriptorCount(),
                Limits.OPEN_TIMEOUT_MS,
                Limits.RELOAD_TIMEOUT_MS);
    }

    public ProcessLimits withDescriptors(long count) {
        return new ProcessLimits(cpus, ramBytes, heapBytes, count, openTimeoutMs, reloadTimeoutMs);
    }

    /**
     * Returns the heap budget for hosts' queues, in bytes: half of the heap above the base. The other half is for
     * volumes, reloads, metrics and the garbage collector.
     */
    public long queueHeapBytes() {
        return Math.max(0, heapBytes - BASE_HEAP_BYTES) / 2;
    }

    /** Returns a warning for each limit that leaves no room for even one host's queues. */
    public List<String> shortages(int pollers) {
        List<String> warnings = new ArrayList<>();
        if (queueHeapBytes() < ONE_HOST_HEAP_BYTES) {
            warnings.add("the Java heap is too small for a host's queues; raise the JVM's -Xmx to at least 32m");
        }
        if (sharedDescriptors(pollers) < ONE_HOST_DESCRIPTORS) {
            warnings.add("there are too few file descriptors for a host's TCP queues; " + DESCRIPTOR_ADVICE);
        }
        return warnings;
    }

    /** Returns the number of file descriptors that volumes, listeners and connections share. */
    public long sharedDescriptors(int pollers) {
        return descriptors - DAEMON_DESCRIPTORS - (long) pollers * POLLER_DESCRIPTORS;
    }
}
