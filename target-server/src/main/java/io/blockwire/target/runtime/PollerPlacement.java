package io.blockwire.target.runtime;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.wire.text.InputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The choice of CPUs for the pollers. It is immutable.
 *
 * @param bindings one entry for each poller
 * @param notes log lines that tell the operator which devices could not get pollers on their own NUMA nodes
 */
public record PollerPlacement(List<CpuBinding> bindings, List<String> notes) {
    private static final int MAX_POLLERS_PER_NODE = 4;

    /** A poller's CPU, and that CPU's NUMA node or {@link Numa#UNKNOWN}. */
    public record CpuBinding(int cpu, int node) {}

    /**
     * Places a poller on each {@code requested} CPU. If none is requested, uses half of the allowed CPUs of each RDMA
     * device's NUMA node, but at most four per node. It takes the highest-numbered CPUs, because the kernel tends to
     * keep the lowest-numbered ones busy. {@code deviceNodes} gives each device's node, by device name.
     */
    public static PollerPlacement plan(
            List<Integer> requested,
            List<Integer> allowed,
            Map<Integer, Integer> nodesByCpu,
            Map<String, Integer> deviceNodes) {
        for (int cpu : requested) {
            if (!allowed.contains(cpu)) {
                throw new InputException("this process may not run on CPU " + cpu + "; choose among " + allowed);
            }
        }
        List<Integer> usable = requested.isEmpty() ? allowed : requested;
        Set<Integer> cpus = new TreeSet<>(requested);
        List<String> notes = new ArrayList<>();
        deviceNodes.forEach((device, node) -> {
            List<Integer> onNode = usable.stream()
                    .filter(cpu -> node.equals(nodesByCpu.get(cpu)))
                    .toList();
            if (node == Numa.UNKNOWN) {
                notes.add("the NUMA node of " + device + " is not known; its pollers use the allowed CPUs");
            } else if (onNode.isEmpty()) {
                notes.add(device + " is on NUMA node " + node + ", where no poller may run; its traffic crosses nodes");
            } else if (requested.isEmpty()) {
                cpus.addAll(topHalf(onNode));
            }
        });
        if (cpus.isEmpty()) {
            cpus.addAll(topHalf(allowed));
        }
        return new PollerPlacement(
                cpus.stream()
                        .map(cpu -> new CpuBinding(cpu, nodesByCpu.getOrDefault(cpu, Numa.UNKNOWN)))
                        .toList(),
                notes);
    }

    private static List<Integer> topHalf(List<Integer> cpus) {
        return cpus.subList(cpus.size() - Math.clamp(cpus.size() / 2, 1, MAX_POLLERS_PER_NODE), cpus.size());
    }
}
