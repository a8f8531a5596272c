package io.blockwire.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests {@link Memory#copy} with overlapping ranges, on both sides of the length at which it switches to memmove. */
class MemoryTest {
    @ParameterizedTest
    @CsvSource({"0,7,16383", "7,0,16383", "0,7,16384", "7,0,16384", "1,70000,60001"})
    void aCopyOfAnySizeMayOverlapItsSource(int from, int to, int length) {
        byte[] bytes = RdmaProviderFixture.randomBytes(1 << 17, 1);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocateFrom(ValueLayout.JAVA_BYTE, bytes);
            Memory.copy(memory.address() + from, memory.address() + to, length);
            System.arraycopy(bytes, from, bytes, to, length);
            assertThat(memory.toArray(ValueLayout.JAVA_BYTE)).isEqualTo(bytes);
        }
    }
}
