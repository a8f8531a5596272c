package io.blockwire.initiator.core;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests how {@link ControllerInfo} recognises a Blockwire target from the Identify Controller data. */
class ControllerInfoTest {
    @ParameterizedTest
    @CsvSource({"Blockwire,'',false", "Linux,io.blockwire,true"})
    void writeOrderingIsDetectedFromTheVendorSignatureAndNotFromTheModel(
            String model, String signature, boolean ordered) {
        ByteBuffer page =
                ByteBuffer.allocate(4096).put(24, model.getBytes(US_ASCII)).put(3072, signature.getBytes(US_ASCII));

        assertThat(ControllerInfo.decode(MemorySegment.ofBuffer(page), 127).ordersWrites())
                .isEqualTo(ordered);
    }
}
