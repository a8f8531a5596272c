package io.blockwire.target.runtime;

import io.blockwire.fabric.linux.CpuTopology;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.wire.text.InputException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The choice of CPUs for the pollers. It is immutable.
 *
 * @param bindings one entry for each poller
 * @param notes log lines that tell the operator which devices could not get pollers on their own NUMA nodes
 */
public record PollerPlacement(List<CpuBinding> bindings, List<String> notes) {
    /** A poller's CPU, and that CPU's NUMA node or {@link Numa#UNKNOWN}. */
    public record CpuBinding(int cpu, int node) {}

    /**
     * Places a poller on each {@code requested} CPU. If none is requested, places one on half of the physical cores of
     * each device's NUMA node. The other half is left for the kernel's network and disk work, and for librbd. The
     * highest-numbered cores are taken, because the kernel tends to keep the lowest-numbered ones busy.
     *
     * @param deviceNodes each network device's node, by device name
     * @param most given the number of nodes that get pollers, returns the most pollers to choose on each. A container's
     *     CPU quota lowers that further
     */
    public static PollerPlacement plan(
            List<Integer> requested, CpuTopology machine, Map<String, Integer> deviceNodes, IntUnaryOperator most) {
        List<Integer> allowed =
                machine.cpus().stream().map(CpuTopology.Cpu::number).toList();
        for (int cpu : requested) {
            if (!allowed.contains(cpu)) {
                throw new InputException("this process may not run on CPU " + cpu + "; choose among " + allowed);
            }
        }
        List<CpuTopology.Cpu> usable = machine.cpus().stream()
                .filter(cpu -> requested.isEmpty() || requested.contains(cpu.number()))
                .toList();
        Set<Integer> nodes = new TreeSet<>();
        List<String> notes = new ArrayList<>();
        deviceNodes.forEach((device, node) -> {
            if (node == Numa.UNKNOWN) {
                notes.add("the NUMA node of " + device + " is not known; its pollers use the allowed CPUs");
            } else if (usable.stream().noneMatch(cpu -> cpu.node() == node)) {
                notes.add(device + " is on NUMA node " + node + ", where no poller may run; its traffic crosses nodes");
            } else {
                nodes.add(node);
            }
        });
        int nodeCount = Math.max(1, nodes.size());
        int mostOnEach = Math.min(most.applyAsInt(nodeCount), machine.quota() / 2 / nodeCount);
        List<CpuTopology.Cpu> chosen = requested.isEmpty() ? choose(usable, nodes, mostOnEach) : usable;
        return new PollerPlacement(
                chosen.stream()
                        .sorted(Comparator.comparingInt(CpuTopology.Cpu::number))
                        .map(cpu -> new CpuBinding(cpu.number(), cpu.node()))
                        .toList(),
                notes);
    }

    /** Chooses CPUs on each of {@code nodes}, or among all CPUs if there is no node. Every node gets at least one. */
    private static List<CpuTopology.Cpu> choose(List<CpuTopology.Cpu> cpus, Set<Integer> nodes, int most) {
        return nodes.isEmpty()
                ? topHalfOfCores(cpus.stream(), most)
                : nodes.stream()
                        .flatMap(node -> topHalfOfCores(cpus.stream().filter(cpu -> cpu.node() == node), most).stream())
                        .toList();
    }

    /** Returns one CPU of each core in the upper half of the cores, but at least one CPU and at most {@code most}. */
    private static List<CpuTopology.Cpu> topHalfOfCores(Stream<CpuTopology.Cpu> cpus, int most) {
        List<CpuTopology.Cpu> cores = List.copyOf(
                cpus.collect(Collectors.toMap(CpuTopology.Cpu::core, cpu -> cpu, (first, _) -> first, TreeMap::new))
                        .values());
        return cores.subList(cores.size() - Math.max(1, Math.min(cores.size() / 2, most)), cores.size());
    }

    /** Returns the number of pollers on the node that has the most. */
    int mostOnOneNode() {
        return Collections.max(bindings.stream()
                .collect(Collectors.toMap(CpuBinding::node, _ -> 1, Integer::sum))
                .values());
    }

    /** Returns the number of NUMA nodes that have a poller. */
    public int nodes() {
        return (int) bindings.stream().map(CpuBinding::node).distinct().count();
    }
}
