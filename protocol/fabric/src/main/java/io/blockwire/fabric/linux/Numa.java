package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.wire.text.CpuList;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The NUMA topology, CPU affinity and memory policy. A container may forbid binding to a CPU or a node, so the methods
 * that bind do not throw when the kernel refuses. Stateless.
 */
public final class Numa {
    /** The node number for a device or CPU whose NUMA node is not known. */
    public static final int UNKNOWN = -1;

    private static final Path NODES = Path.of("/sys/devices/system/node");
    /** The size of a CPU or node mask: 8192 bits, the largest CPU count that Linux can be built for. */
    private static final int MASK_BYTES = 1024;

    private static final int MAX_NODES = 1024;
    private static final NativeFunction GET_AFFINITY = NativeFunction.of(
            "sched_getaffinity", libc_h.sched_getaffinity$address(), libc_h.sched_getaffinity$descriptor());
    private static final NativeFunction SET_AFFINITY = NativeFunction.of(
            "sched_setaffinity", libc_h.sched_setaffinity$address(), libc_h.sched_setaffinity$descriptor());
    private static final NativeFunction SYSCALL = NativeFunction.of(
            "syscall",
            libc_h.syscall.address(),
            libc_h.syscall.BASE_DESC.appendArgumentLayouts(
                    Collections.nCopies(6, libc_h.C_LONG).toArray(MemoryLayout[]::new)));

    private Numa() {}

    /** Returns the CPUs that the calling thread may run on, in ascending order. */
    public static List<Integer> allowedCpus() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mask = arena.allocate(MASK_BYTES);
            GET_AFFINITY.checked(0, MASK_BYTES, mask.address());
            return BitSet.valueOf(mask.toArray(ValueLayout.JAVA_BYTE)).stream()
                    .boxed()
                    .toList();
        }
    }

    /** Returns a map from CPU to NUMA node. The map is empty on a kernel without NUMA. */
    public static Map<Integer, Integer> nodesByCpu() {
        Map<Integer, Integer> nodes = new TreeMap<>();
        for (int node : readList(NODES.resolve("online"))) {
            readList(NODES.resolve("node" + node + "/cpulist")).forEach(cpu -> nodes.put(cpu, node));
        }
        return nodes;
    }

    /**
     * Returns the NUMA node of the device with this sysfs folder, or {@link #UNKNOWN}. For a virtio device the
     * {@code numa_node} file is one folder up, at the PCI function.
     */
    public static int nodeOfDevice(Path device) {
        return Platform.read(device.resolve("numa_node"))
                .or(() -> Platform.read(device.resolve("../numa_node")))
                .map(Integer::parseInt)
                .orElse(UNKNOWN);
    }

    /** Returns the NUMA node of the network interface with this name, or {@link #UNKNOWN}. */
    public static int nodeOfInterface(String name) {
        return nodeOfDevice(Path.of("/sys/class/net", name, "device"));
    }

    public static long freeHugePages(int node) {
        return Platform.read(NODES.resolve("node" + node + "/hugepages/hugepages-2048kB/free_hugepages"))
                .map(Long::parseLong)
                .orElse(0L);
    }

    /** Pins the calling thread to a CPU. Returns false if the kernel refused. */
    public static boolean pin(int cpu) {
        return pin(List.of(cpu));
    }

    public static boolean pin(List<Integer> cpus) {
        try (Arena arena = Arena.ofConfined()) {
            BitSet set = new BitSet();
            cpus.forEach(set::set);
            long mask = arena.allocate(MASK_BYTES)
                    .copyFrom(MemorySegment.ofArray(set.toByteArray()))
                    .address();
            return SET_AFFINITY.call(0, MASK_BYTES, mask).value() == 0;
        }
    }

    /**
     * Binds an mmap region to NUMA node {@code node} with mbind(2). Call this before the region's pages are touched.
     * Returns false if the kernel refused.
     */
    public static boolean bind(MemoryMapping memory, int node) {
        try (Arena arena = Arena.ofConfined()) {
            long mask = mask(arena, node);
            return SYSCALL.call(
                                    Abi.current().sysMbind(),
                                    memory.address(),
                                    memory.size(),
                                    libc_h.MPOL_BIND(),
                                    mask,
                                    MAX_NODES,
                                    0)
                            .value()
                    == 0;
        }
    }

    /**
     * Makes {@code node} the preferred node for the calling thread's new pages. {@link #UNKNOWN} restores the default.
     */
    public static void prefer(int node) {
        try (Arena arena = Arena.ofConfined()) {
            if (node == UNKNOWN) {
                SYSCALL.call(Abi.current().sysSetMempolicy(), libc_h.MPOL_DEFAULT(), 0, 0, 0, 0, 0);
            } else {
                SYSCALL.call(
                        Abi.current().sysSetMempolicy(),
                        libc_h.MPOL_PREFERRED(),
                        mask(arena, node),
                        MAX_NODES,
                        0,
                        0,
                        0);
            }
        }
    }

    private static long mask(Arena arena, int bit) {
        MemorySegment mask = arena.allocate(MASK_BYTES);
        mask.set(ValueLayout.JAVA_BYTE, bit / Byte.SIZE, (byte) (1 << (bit % Byte.SIZE)));
        return mask.address();
    }

    private static List<Integer> readList(Path file) {
        return Platform.read(file).map(CpuList::parse).orElse(List.of());
    }
}
