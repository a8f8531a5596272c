package io.blockwire.target.fuzz;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.Seeds;
import io.blockwire.target.Target;
import io.blockwire.target.api.ApiFuzzer;
import io.blockwire.target.catalog.StateFuzzer;
import io.blockwire.target.ceph.SharedListenersFuzzer;
import io.blockwire.target.config.toml.ConfigFuzzer;
import io.blockwire.target.managed.VolumeRecordFuzzer;
import io.blockwire.target.telemetry.CounterTableFuzzer;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.slf4j.LoggerFactory;

/** Runs the target's fuzz harnesses on their seeds as ordinary tests, without Jazzer, and tests {@link FuzzMonitor}. */
@Isolated("it reads the log of the whole process")
class ReplayTest {
    @Test
    void aLoggedErrorAndALargeAllocationFailAnInput() {
        assertThatThrownBy(() -> FuzzMonitor.run(
                        new byte[0], _ -> LoggerFactory.getLogger(Target.class).error("a bug")))
                .hasMessageContaining("a bug");
        assertThatThrownBy(() -> FuzzMonitor.run(new byte[0], _ -> ByteBuffer.allocate(65 << 20)))
                .hasMessageContaining("bytes allocated");
    }

    @Test
    void noNvmeSeedHarmsTheTarget() {
        try (FuzzedTarget _ = NvmeFuzzer.TARGET) {
            Seeds.replay(NvmeFuzzer.seeds(), NvmeFuzzer::fuzzerTestOneInput);
        }
    }

    @Test
    void everyFileIsReadOrRefused() {
        Seeds.replay(ConfigFuzzer.seeds(), ConfigFuzzer::fuzzerTestOneInput);
        Seeds.replay(StateFuzzer.seeds(), StateFuzzer::fuzzerTestOneInput);
        Seeds.replay(SharedListenersFuzzer.seeds(), SharedListenersFuzzer::fuzzerTestOneInput);
        Seeds.replay(VolumeRecordFuzzer.seeds(), VolumeRecordFuzzer::fuzzerTestOneInput);
        Seeds.replay(CounterTableFuzzer.seeds(), CounterTableFuzzer::fuzzerTestOneInput);
    }

    @Test
    void noScsiSeedHarmsTheTarget() {
        try (FuzzedTarget _ = ScsiFuzzer.TARGET) {
            Seeds.replay(ScsiFuzzer.seeds(), ScsiFuzzer::fuzzerTestOneInput);
        }
    }

    @Test
    void noSrpSeedHarmsTheTarget() {
        try (FuzzedTarget _ = SrpFuzzer.TARGET) {
            Seeds.replay(SrpFuzzer.seeds(), SrpFuzzer::fuzzerTestOneInput);
        }
    }

    @Test
    void noApiSeedHarmsTheTarget(@TempDir Path folder) {
        try (ApiFuzzer harness = new ApiFuzzer(folder)) {
            Seeds.replay(ApiFuzzer.seeds(), harness::run);
        }
    }
}
