package io.blockwire.csi.node;

import io.blockwire.fabric.fuzz.Seeds;
import org.junit.jupiter.api.Test;

/** Runs the driver's fuzz harness on its seed inputs as an ordinary test, without Jazzer. */
class ReplayTest {
    @Test
    void everyInputIsReadOrRefused() {
        Seeds.replay(CsiInputFuzzer.seeds(), CsiInputFuzzer::fuzzerTestOneInput);
    }
}
