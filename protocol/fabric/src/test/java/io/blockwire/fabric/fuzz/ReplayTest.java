package io.blockwire.fabric.fuzz;

import org.junit.jupiter.api.Test;

/** Runs the iWARP fuzz harness on its seeds as an ordinary test, without Jazzer. */
class ReplayTest {
    @Test
    void noIwarpSeedHarmsTheProvider() {
        Seeds.replay(IwarpFuzzer.seeds(), IwarpFuzzer::fuzzerTestOneInput);
    }
}
