package io.blockwire.fabric.disk;

import io.blockwire.fabric.fuzz.Seeds;
import org.junit.jupiter.api.Test;

/** Runs {@link ImageFormatFuzzer} on its seeds as an ordinary test, without Jazzer. */
class ImageFormatReplayTest {
    @Test
    void noImageSeedBreaksTheRecognitionOfFormats() {
        Seeds.replay(ImageFormatFuzzer.seeds(), ImageFormatFuzzer::fuzzerTestOneInput);
    }
}
