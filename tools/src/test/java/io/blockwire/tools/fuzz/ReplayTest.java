package io.blockwire.tools.fuzz;

import io.blockwire.fabric.fuzz.Seeds;
import io.blockwire.tools.bench.BenchInputFuzzer;
import io.blockwire.tools.host.DiskSignaturesFuzzer;
import io.blockwire.tools.status.StatusFuzzer;
import io.blockwire.tools.volume.BackupRecordFuzzer;
import org.junit.jupiter.api.Test;

/** Runs the fuzz harnesses of the CLI commands on their seed inputs as an ordinary test, without Jazzer. */
class ReplayTest {
    @Test
    void everyInputOfACommandIsReadOrRefused() {
        Seeds.replay(BenchInputFuzzer.seeds(), BenchInputFuzzer::fuzzerTestOneInput);
        Seeds.replay(DiskSignaturesFuzzer.seeds(), DiskSignaturesFuzzer::fuzzerTestOneInput);
        Seeds.replay(BackupRecordFuzzer.seeds(), BackupRecordFuzzer::fuzzerTestOneInput);
        Seeds.replay(StatusFuzzer.seeds(), StatusFuzzer::fuzzerTestOneInput);
    }
}
