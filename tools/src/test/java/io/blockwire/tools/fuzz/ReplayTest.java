package io.blockwire.tools.fuzz;

import io.blockwire.fabric.fuzz.Seeds;
import org.junit.jupiter.api.Test;

class ReplayTest {
    @Test
    void everyFileIsReadOrRefused() {
        Seeds.replay(FilesFuzzer.seeds(), FilesFuzzer::fuzzerTestOneInput);
    }

    @Test
    void noLieOfATargetHarmsTheInitiator() {
        Seeds.replay(InitiatorFuzzer.seeds(), InitiatorFuzzer::fuzzerTestOneInput);
    }
}
