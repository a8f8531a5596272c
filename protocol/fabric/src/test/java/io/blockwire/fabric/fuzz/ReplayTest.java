package io.blockwire.fabric.fuzz;

import org.junit.jupiter.api.Test;

class ReplayTest {
    @Test
    void noIwarpSeedHarmsTheProvider() {
        Seeds.replay(IwarpFuzzer.seeds(), IwarpFuzzer::fuzzerTestOneInput);
    }
}
