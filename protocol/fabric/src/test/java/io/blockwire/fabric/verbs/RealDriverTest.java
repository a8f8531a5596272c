package io.blockwire.fabric.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.testing.RdmaPeerPair;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.fabric.verbs.PretendKernel.Driver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Tests the verbs provider against rdma-core's real user-space drivers, over a {@link PretendKernel}. That shows
 * set-up, posting and teardown. No data moves, and no WR completes. The expected values are those of Debian 12's
 * rdma-core 44.
 */
@Tag("system")
@ParameterizedClass(name = "{0}")
@EnumSource(Driver.class)
class RealDriverTest {
    private static final Map<Driver, List<String>> OUTPUT = new EnumMap<>(Driver.class);

    private final Driver driver;

    RealDriverTest(Driver driver) {
        this.driver = driver;
    }

    @BeforeAll
    static void probeEachDriver(@TempDir Path folder) throws IOException, InterruptedException {
        boolean present = Files.exists(Path.of("/usr/bin/gcc"))
                && Files.exists(Path.of("/usr/include/rdma/erdma-abi.h"))
                && Stream.of(Driver.values()).allMatch(Driver::isInstalled);
        assumeTrue(present || System.getenv("CI") != null, "needs gcc, libc6-dev, librdmacm1 and ibverbs-providers");
        PretendKernel kernel = new PretendKernel(folder);
        kernel.compile();
        for (Driver driver : Driver.values()) {
            OUTPUT.put(driver, kernel.probe(driver));
        }
    }

    /** Returns the values that were printed under {@code name} during one phase of the probe. */
    private List<String> values(String phase, String name) {
        return OUTPUT.get(driver).stream()
                .dropWhile(line -> !line.equals("phase: " + phase))
                .skip(1)
                .takeWhile(line -> !line.startsWith("phase: "))
                .filter(line -> line.startsWith(name + ": "))
                .map(line -> line.substring(name.length() + 2))
                .toList();
    }

    private String value(String name) {
        assertThat(values("present", name)).as(name).hasSize(1);
        return values("present", name).getFirst();
    }

    @Test
    void theDefaultSendQueueIsTheLargestThatTheDriverAllows() {
        assertThat(value("granted NVMEOF"))
                .isEqualTo(
                        switch (driver) {
                            case MLX5 -> "8192 x 14, inline 220";
                            case BNXT_RE -> "8192 x 6";
                            case IRDMA -> "4063 x 13";
                            case ERDMA -> "8192 x 1";
                        });
    }

    @Test
    void theLatencyPresetGetsInlineDataThoughMostDriversRefuseItsSize() {
        assertThat(value("granted LATENCY"))
                .endsWith(
                        switch (driver) {
                            case MLX5 -> "inline 156";
                            case BNXT_RE -> "inline 96";
                            case IRDMA, ERDMA -> "inline 64";
                        });
    }

    @ParameterizedTest
    @EnumSource(RdmaTuning.Preset.class)
    void theSoftProfileGrantsWhatTheDriverGrantsAndTheQueueHoldsThatMany(RdmaTuning.Preset preset) {
        try (RdmaPeerPair soft = new RdmaPeerPair(
                RdmaProviderFixture.soft(driver.profile), preset.tuning().ioShape(128))) {
            SendQueueShape granted = soft.server.qp.granted();
            assertThat(value("granted " + preset)).isEqualTo(granted.toString());
            assertThat(value("fill " + preset)).isEqualTo(granted.depth() + " posted");
        }
    }

    @Test
    void theTargetsReceivesAndReadsArePosted() {
        assertThat(value("target's receives")).isEqualTo("posted");
        assertThat(value("read")).isEqualTo("1 posted");
        assertThat(value("completions")).isEqualTo("0");
    }

    @Test
    void responsesThatShouldInvalidateArePostedAsPlainSendsWhereTheDriverHasNoOther() {
        boolean refuses = driver == Driver.BNXT_RE || driver == Driver.ERDMA;
        assertThat(List.of(value("first responses"), value("later responses"))).containsOnly("4 posted");
        assertThat(value("invalidations")).isEqualTo(refuses ? "0" : "4");
        assertThat(values("present", "fallback")).hasSize(refuses ? 1 : 0);
    }

    @Test
    void theInitiatorUsesWindowsOnlyWhereOneCanBeAllocated() {
        assertThat(value("claims windows"))
                .isEqualTo(String.valueOf(driver == Driver.MLX5 || driver == Driver.BNXT_RE));
        assertThat(value("has windows")).isEqualTo(String.valueOf(driver == Driver.MLX5));
        assertThat(value("granted initiator"))
                .isEqualTo(String.valueOf(driver.profile.grant(DriverProbe.INITIATOR_SHAPE, driver == Driver.MLX5)));
        assertThat(value("initiator's receives")).isEqualTo("posted");
        assertThat(value("command")).isEqualTo(driver == Driver.MLX5 ? "3 posted" : "1 posted");
    }

    @Test
    void someDriversRefuseReceivesForABrokenQp() {
        assertThat(value("receives for a broken QP"))
                .isEqualTo(driver == Driver.BNXT_RE || driver == Driver.ERDMA ? "refused" : "posted");
    }

    @Test
    void memoryIsRegisteredWithRelaxedOrdering() {
        assertThat(values("present", "kernel mr"))
                .filteredOn(mr -> mr.startsWith(DriverProbe.MEMORY_BYTES + " bytes"))
                .containsOnly(DriverProbe.MEMORY_BYTES + " bytes, relaxed ordering");
    }

    @Test
    void aCqGetsItsVectorModuloTheDevicesEight() {
        assertThat(values("present", "kernel cq vector")).containsExactly("3");
        assertThat(values("removed", "kernel cq vector")).containsExactly("5");
    }

    @Test
    void theTosAndTheAckTimeoutReachTheKernelInTimeAndOnlyIfChosen() {
        assertThat(values("chosen path", "kernel cm"))
                .containsExactly("tos 234", "listen", "tos 234", "ack timeout 14", "resolve route");
        assertThat(values("default path", "kernel cm")).containsExactly("listen", "resolve route");
    }

    @Test
    void noQpIsTriedForAConnectRequestThatItsPeerHasGivenUp() {
        assertThat(values("abandoned", "error")).containsExactly("the peer has given up its connect request");
        assertThat(values("abandoned", "kernel created")).doesNotContain("qp");
    }

    @Test
    void teardownDestroysEverythingThatWasCreated() {
        assertThat(values("present", "kernel destroyed"))
                .contains("pd", "mr", "cq", "qp")
                .containsExactlyInAnyOrderElementsOf(values("present", "kernel created"));
    }

    @Test
    void afterTheAdapterIsRemovedNoQpIsCreatedAndEverythingCanBeClosed() {
        assertThat(values("removed", "QP after removal")).containsExactly("EIO");
        assertThat(values("removed", "completion channel after removal")).containsExactly("closed");
    }
}
