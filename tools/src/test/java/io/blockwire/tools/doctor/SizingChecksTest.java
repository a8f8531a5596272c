package io.blockwire.tools.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.linux.CpuTopology;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.runtime.MemoryPlan;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the doctor's report of the default sizes, on a machine with 8 cores and 64 GiB. */
class SizingChecksTest {
    private static final long GIB = 1L << 30;

    private static List<Finding> check(long pool, long heapBytes, long descriptors) {
        CpuTopology cpus = new CpuTopology(
                IntStream.range(0, 8)
                        .mapToObj(i -> new CpuTopology.Cpu(i, i, 0))
                        .toList(),
                8);
        ProcessLimits limits = new ProcessLimits(cpus, 64 * GIB, heapBytes, descriptors, 1000, 1000);
        return SizingChecks.of(Optional.empty(), pool, limits, Map.of()).run();
    }

    @Test
    void theReportHasThePollersAndNoMoreQueuesThanTheLimitOfConnections() {
        List<Finding> findings = check(0, 16 * GIB, 1 << 20);

        assertThat(findings).allMatch(finding -> finding.level() == Finding.Level.OK);
        assertThat(findings.getFirst().text()).endsWith("4 pollers, on CPUs 4,5,6,7");
        assertThat(findings.getLast().text()).contains("about 65,535 over TCP", "allow 65,535 TCP connections");
    }

    @Test
    void aHeapOrALimitOfOpenFilesThatAdmitsNoHostIsAProblem() {
        List<Finding> findings = check(0, 8 << 20, 20);

        assertThat(findings.get(2).text()).contains("about 0 over TCP or 0 over RDMA", "allow 0 TCP connections");
        assertThat(findings)
                .filteredOn(finding -> finding.level() == Finding.Level.PROBLEM)
                .satisfiesExactly(
                        heap -> assertThat(heap.text()).contains("-Xmx"),
                        files -> assertThat(files.text()).contains("ulimit -n"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1", "14M"})
    void aPoolThatServeRefusesIsRefusedWithTheSmallestSize(String size) {
        assertThatThrownBy(() -> check(MemoryPlan.parsePool(size), GIB, 1000))
                .hasMessage("the pool is too small for a poller; raise --pool-size to at least 16M");
        assertThat(check(MemoryPlan.parsePool("16M"), GIB, 1000)).hasSize(3);
    }
}
