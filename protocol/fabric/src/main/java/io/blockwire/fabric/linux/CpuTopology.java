package io.blockwire.fabric.linux;

import io.blockwire.wire.text.CpuList;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * The CPUs that a process may use. Immutable.
 *
 * @param cpus the CPUs of the process's affinity mask, in ascending order
 * @param quota how many CPUs' worth of time the process may use, which a container may set below the number of CPUs
 */
public record CpuTopology(List<Cpu> cpus, int quota) {
    /**
     * One logical CPU.
     *
     * @param core identifies the physical core: it is the lowest number among the core's hardware threads
     * @param node the NUMA node, or {@link Numa#UNKNOWN}
     */
    public record Cpu(int number, int core, int node) {}

    public static CpuTopology current() {
        Map<Integer, Integer> nodes = Numa.nodesByCpu();
        return new CpuTopology(
                Numa.allowedCpus().stream()
                        .map(cpu -> new Cpu(cpu, coreOf(cpu), nodes.getOrDefault(cpu, Numa.UNKNOWN)))
                        .toList(),
                Runtime.getRuntime().availableProcessors());
    }

    private static int coreOf(int cpu) {
        return Platform.read(Path.of("/sys/devices/system/cpu/cpu" + cpu + "/topology/thread_siblings_list"))
                .map(siblings -> Collections.min(CpuList.parse(siblings)))
                .orElse(cpu);
    }
}
