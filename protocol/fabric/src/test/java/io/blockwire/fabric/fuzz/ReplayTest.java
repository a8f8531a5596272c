package io.blockwire.fabric.fuzz;

import org.junit.jupiter.api.Test;

/** Runs the iWARP and TLS fuzz harnesses on their seeds as ordinary tests, without Jazzer. */
class ReplayTest {
    @Test
    void noIwarpSeedHarmsTheProvider() {
        Seeds.replay(IwarpFuzzer.seeds(), IwarpFuzzer::fuzzerTestOneInput);
    }

    @Test
    void noTlsSeedHarmsAHandshake() {
        Seeds.replay(TlsFuzzer.seeds(), TlsFuzzer::fuzzerTestOneInput);
    }
}
