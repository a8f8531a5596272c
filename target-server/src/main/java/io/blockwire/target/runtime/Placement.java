package io.blockwire.target.runtime;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.wire.text.InputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Which CPUs get a poller.
 *
 * @param notes where the ideal could not be had, for the operator
 */
public record Placement(List<CpuBinding> bindings, List<String> notes) {
    private static final int MAX_POLLERS_PER_NODE = 4;

    /** A poller's CPU, and that CPU's node or {@link Numa#UNKNOWN}. */
    public record CpuBinding(int cpu, int node) {}

    /**
     * Seats pollers on the CPUs that were {@code asked} for, or else on half of the allowed ones of each device's
     * node, at most four, from the top: the kernel tends to keep the lowest busy.
     */
    public static Placement plan(
            List<Integer> asked,
            List<Integer> allowed,
            Map<Integer, Integer> nodesByCpu,
            Map<String, Integer> deviceNodes) {
        for (int cpu : asked) {
            if (!allowed.contains(cpu)) {
                throw new InputException("this process may not run on CPU " + cpu + "; choose among " + allowed);
            }
        }
        List<Integer> usable = asked.isEmpty() ? allowed : asked;
        Set<Integer> cpus = new TreeSet<>(asked);
        List<String> notes = new ArrayList<>();
        deviceNodes.forEach((device, node) -> {
            List<Integer> near = usable.stream()
                    .filter(cpu -> node.equals(nodesByCpu.get(cpu)))
                    .toList();
            if (node == Numa.UNKNOWN) {
                notes.add("the NUMA node of " + device + " is not known; its pollers use the allowed CPUs");
            } else if (near.isEmpty()) {
                notes.add(device + " is on NUMA node " + node + ", where no poller may run; its traffic crosses nodes");
            } else if (asked.isEmpty()) {
                cpus.addAll(topHalf(near));
            }
        });
        if (cpus.isEmpty()) {
            cpus.addAll(topHalf(allowed));
        }
        return new Placement(
                cpus.stream()
                        .map(cpu -> new CpuBinding(cpu, nodesByCpu.getOrDefault(cpu, Numa.UNKNOWN)))
                        .toList(),
                notes);
    }

    private static List<Integer> topHalf(List<Integer> cpus) {
        return cpus.subList(cpus.size() - Math.clamp(cpus.size() / 2, 1, MAX_POLLERS_PER_NODE), cpus.size());
    }
}
