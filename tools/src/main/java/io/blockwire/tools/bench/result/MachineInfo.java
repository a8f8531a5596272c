package io.blockwire.tools.bench.result;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.tools.text.Json;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Describes the machine that runs a benchmark: CPU model, usable CPUs, NUMA nodes, kernel and JDK. Stateless. */
public final class MachineInfo {
    private MachineInfo() {}

    public static Map<String, @Nullable Object> describe() {
        String cpu = Platform.read(Path.of("/proc/cpuinfo"))
                .orElse("")
                .lines()
                .filter(line -> line.startsWith("model name"))
                .map(line -> line.replaceFirst(".*?: *", ""))
                .findFirst()
                .orElse("unknown");
        return Json.object(
                "cpu", cpu,
                "cpus_allowed", Numa.allowedCpus().size(),
                "numa_nodes",
                        Math.max(
                                1,
                                Numa.nodesByCpu().values().stream().distinct().count()),
                "kernel", System.getProperty("os.version"),
                "java", Runtime.version().toString());
    }
}
