package io.blockwire.tools.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import java.util.List;

/**
 * The fuzz harness for {@link DiskSignatures}. An input describes the first bytes of a disk: a 16-bit length, followed
 * by edits to a zeroed buffer of that length. It runs on one thread.
 */
public final class DiskSignaturesFuzzer {
    private DiskSignaturesFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            FuzzStep step = steps.getFirst();
            try {
                DiskSignatures.checkAbsent("disk", step.patch(new byte[step.u16()]));
            } catch (FabricException e) {
                assertThat(e.getMessage()).contains("holds");
            }
        });
    }

    /** Returns a seed with the magic numbers of an MBR and of ext4. */
    public static List<byte[]> seeds() {
        return List.of(FuzzStep.hex("1000 01fe55 01ffaa 043853 0439ef"));
    }
}
