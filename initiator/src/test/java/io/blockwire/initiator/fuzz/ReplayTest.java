package io.blockwire.initiator.fuzz;

import io.blockwire.fabric.fuzz.Seeds;
import org.junit.jupiter.api.Test;

/** Runs {@link InitiatorFuzzer} on its seeds as an ordinary test, without Jazzer. */
class ReplayTest {
    @Test
    void noCorruptedResponseHarmsTheInitiator() {
        Seeds.replay(InitiatorFuzzer.seeds(), InitiatorFuzzer::fuzzerTestOneInput);
    }
}
