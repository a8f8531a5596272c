package io.blockwire.fabric.disk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The fuzz harness for {@link ImageFormat}. An input is divided into {@link FuzzStep}s. The first step is a file's
 * contents. Each later step is a name for the file, from which the conversion command is built. The harness runs on one
 * thread.
 */
public final class ImageFormatFuzzer {
    private ImageFormatFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> recognise(steps.getFirst().rest(), steps.subList(1, steps.size())));
    }

    private static void recognise(byte[] file, List<FuzzStep> names) {
        MemorySegment whole = MemorySegment.ofArray(file);
        Optional<ImageFormat> format = ImageFormat.of(whole);
        assertThat(ImageFormat.of(whole.asSlice(0, Math.min(file.length, ImageFormat.HEAD_BYTES))))
                .isEqualTo(format);
        format.ifPresent(found -> names.forEach(name ->
                assertThat(found.conversion(new String(name.rest(), UTF_8))).doesNotContainPattern("\\p{Cntrl}")));
    }

    /**
     * Returns three seed inputs, which begin like a qcow2 image, a gzip file, and a zstd file with a skippable frame.
     */
    public static List<byte[]> seeds() {
        return Stream.of("514649fb00000003", "1f8b0808", "502a4d18040000000000000028b52ffd")
                .map(magic -> FuzzStep.join(
                        FuzzStep.of(FuzzStep.hex(magic), new byte[600]), FuzzStep.of("-it's a:b/{out}\n")))
                .toList();
    }
}
