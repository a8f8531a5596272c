package io.blockwire.target.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.linux.Numa;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests the choice of CPUs for poller (I/O) threads, and the division of memory. */
class ResourcePlanningTest {
    private static final long GIB = 1L << 30;
    private static final List<Integer> ALL = IntStream.range(0, 8).boxed().toList();
    private static final Map<Integer, Integer> NODES =
            ALL.stream().collect(Collectors.toMap(cpu -> cpu, cpu -> cpu / 4));

    @Test
    void pollersArePlacedOnTheirDevicesNodesWithinTheCpuset() {
        PollerPlacement placement = PollerPlacement.plan(List.of(), List.of(0, 1, 2, 3, 4, 5), NODES, Map.of("a", 1));
        assertThat(placement).isEqualTo(new PollerPlacement(List.of(new PollerPlacement.CpuBinding(5, 1)), List.of()));
        assertThat(PollerPlacement.plan(List.of(), ALL, NODES, Map.of("a", 0, "b", 1))
                        .bindings())
                .map(PollerPlacement.CpuBinding::cpu)
                .containsExactly(2, 3, 6, 7);
    }

    @Test
    void aDeviceOnAnUnknownNodeOrOnANodeWithoutPollersGetsANote() {
        PollerPlacement unknown = PollerPlacement.plan(List.of(), List.of(3), Map.of(), Map.of("a", Numa.UNKNOWN));
        assertThat(unknown.bindings()).containsExactly(new PollerPlacement.CpuBinding(3, Numa.UNKNOWN));
        assertThat(unknown.notes()).singleElement().asString().contains("not known");
        PollerPlacement far = PollerPlacement.plan(List.of(0, 1), ALL, NODES, Map.of("a", 1));
        assertThat(far.bindings()).map(PollerPlacement.CpuBinding::cpu).containsExactly(0, 1);
        assertThat(far.notes()).singleElement().asString().contains("crosses nodes");
    }

    @Test
    void aCpuOutsideTheCpusetIsRefused() {
        assertThatThrownBy(() -> PollerPlacement.plan(List.of(9), ALL, NODES, Map.of()))
                .hasMessageContaining("CPU 9");
    }

    @Test
    void poolsNeverTakeMoreThanHalfOfRam() {
        assertThat(MemoryPlan.of(16 * GIB, 0, 2, GIB)).isEqualTo(new MemoryPlan(GIB / 2, 7 * GIB));
        assertThat(MemoryPlan.of(GIB, 0, 2, 0).poolBytes()).isEqualTo(GIB / 4);
        assertThatThrownBy(() -> MemoryPlan.of(GIB, GIB, 1, 0)).hasMessageContaining("at most 512M");
        assertThatThrownBy(() -> MemoryPlan.of(GIB, 0, 1, GIB)).hasMessageContaining("ram: volumes");
    }
}
