package io.blockwire.target.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.linux.CpuTopology;
import io.blockwire.fabric.linux.Numa;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the choice of CPUs for poller (I/O) threads, and the division of memory. */
class ResourcePlanningTest {
    private static final long MIB = 1L << 20;
    private static final long GIB = 1L << 30;
    private static final IntUnaryOperator ANY_NUMBER = _ -> Integer.MAX_VALUE;

    /** Returns a machine with two NUMA nodes. As on most servers, a core's second thread is {@code cores} CPUs on. */
    private static CpuTopology machine(int cores, int threads) {
        return new CpuTopology(
                IntStream.range(0, cores * threads)
                        .mapToObj(cpu -> new CpuTopology.Cpu(cpu, cpu % cores, cpu % cores / (cores / 2)))
                        .toList(),
                cores * threads);
    }

    private static List<Integer> cpusOf(PollerPlacement placement) {
        return placement.bindings().stream()
                .map(PollerPlacement.CpuBinding::cpu)
                .toList();
    }

    @Test
    void pollersArePlacedOnTheirDevicesNodesWithinTheCpuset() {
        CpuTopology cpuset = new CpuTopology(machine(8, 1).cpus().subList(0, 6), 6);
        assertThat(PollerPlacement.plan(List.of(), cpuset, Map.of("a", 1), ANY_NUMBER))
                .isEqualTo(new PollerPlacement(List.of(new PollerPlacement.CpuBinding(5, 1)), List.of()));
        assertThat(cpusOf(PollerPlacement.plan(List.of(), machine(8, 1), Map.of("a", 0, "b", 1), ANY_NUMBER)))
                .containsExactly(2, 3, 6, 7);
    }

    @Test
    void aLargerMachineGetsMorePollersAndNoTwoShareACore() {
        assertThat(cpusOf(PollerPlacement.plan(List.of(), machine(128, 2), Map.of("a", 1), ANY_NUMBER)))
                .isEqualTo(IntStream.range(96, 128).boxed().toList());
        CpuTopology adjacentThreads = new CpuTopology(
                IntStream.range(0, 8)
                        .mapToObj(cpu -> new CpuTopology.Cpu(cpu, cpu & ~1, 0))
                        .toList(),
                8);
        assertThat(cpusOf(PollerPlacement.plan(List.of(), adjacentThreads, Map.of(), ANY_NUMBER)))
                .containsExactly(4, 6);
    }

    @Test
    void aContainersCpuQuotaAndMemoryLimitTheDefaultPollersButNotAList() {
        CpuTopology container = new CpuTopology(machine(64, 2).cpus(), 4);
        assertThat(cpusOf(PollerPlacement.plan(List.of(), container, Map.of(), ANY_NUMBER)))
                .hasSize(2);
        assertThat(cpusOf(PollerPlacement.plan(List.of(1, 2, 65), container, Map.of(), _ -> 1)))
                .containsExactly(1, 2, 65);
        assertThat(cpusOf(PollerPlacement.plan(
                        List.of(), machine(64, 2), Map.of(), nodes -> MemoryPlan.mostPollers(GIB, 0, nodes, 1, 0))))
                .hasSize(6);
        assertThat(LongStream.of(32 * MIB, 512 * MIB).mapToInt(pool -> MemoryPlan.mostPollers(64 * GIB, pool, 2, 1, 0)))
                .as("on each node, with --pool-size")
                .containsExactly(1, 8);
    }

    @Test
    void aDeviceOnAnUnknownNodeOrOnANodeWithoutPollersGetsANote() {
        CpuTopology withoutNuma = new CpuTopology(List.of(new CpuTopology.Cpu(3, 3, Numa.UNKNOWN)), 1);
        PollerPlacement unknown = PollerPlacement.plan(List.of(), withoutNuma, Map.of("a", Numa.UNKNOWN), ANY_NUMBER);
        assertThat(unknown.bindings()).containsExactly(new PollerPlacement.CpuBinding(3, Numa.UNKNOWN));
        assertThat(unknown.notes()).singleElement().asString().contains("not known");

        PollerPlacement far = PollerPlacement.plan(List.of(0, 1), machine(8, 1), Map.of("a", 1), ANY_NUMBER);
        assertThat(cpusOf(far)).containsExactly(0, 1);
        assertThat(far.notes()).singleElement().asString().contains("crosses nodes");
    }

    @Test
    void aCpuOutsideTheCpusetIsRefused() {
        assertThatThrownBy(() -> PollerPlacement.plan(List.of(9), machine(8, 1), Map.of(), ANY_NUMBER))
                .hasMessageContaining("CPU 9");
    }

    @ParameterizedTest
    @CsvSource({"512,1,128", "2048,1,192", "2048,4,64", "16384,4,192", "16384,32,64", "262144,32,192"})
    void defaultBuffersFollowThePollersAndTheMachine(long ramMib, int pollers, long mibForEachPoller) {
        long ram = ramMib * MIB;
        MemoryPlan plan = MemoryPlan.of(ram, 0, pollers, 1, 1, 0);
        assertThat(plan.bufferBytes(1, pollers)).isEqualTo(pollers * mibForEachPoller * MIB);
        assertThat(plan.startBytes(1) + plan.growthBytes(1, 0) + plan.sendQueueBytes(1, 0))
                .isLessThan(ram * 9 / 10);
    }

    @Test
    void aReloadMayAddTrustDomainsWhichGetSmallerPools() {
        MemoryPlan plan = MemoryPlan.of(16 * GIB, 0, 16, 1, 1, 0);
        plan.check(8, 0, 0);
        assertThat(List.of(plan.bufferBytes(1, 16), plan.bufferBytes(4, 16))).containsExactly(2 * GIB, GIB / 2);
    }

    @Test
    void aPoolOfAGivenSizeIsHalfQueuesAndNeverGrows() {
        MemoryPlan plan = MemoryPlan.of(16 * GIB, GIB / 2, 8, 2, 1, GIB);
        assertThat(List.of(
                        plan.firstQueueBytes(1),
                        plan.bufferBytes(1, 4),
                        plan.growthBytes(1, GIB),
                        plan.sendQueueBytes(1, GIB)))
                .containsExactly(GIB / 4, GIB / 4, 0L, 7 * GIB);
    }

    @Test
    void poolsStartWithAtMostHalfOfRamAndLeaveRoomForRamVolumes() {
        assertThatThrownBy(() -> MemoryPlan.of(GIB, GIB, 1, 1, 1, 0)).hasMessageContaining("at most 512M");
        assertThatThrownBy(() -> MemoryPlan.of(GIB, 0, 1, 1, 1, GIB)).hasMessageContaining("ram: volumes");
        MemoryPlan plan = MemoryPlan.of(64 * GIB, 0, 6, 1, 1, 63 * GIB + GIB / 2);
        assertThatThrownBy(() -> plan.check(1, 63 * GIB, GIB)).hasMessageContaining("ram: volumes");
    }
}
