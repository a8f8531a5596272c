package io.blockwire.target.ram;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks a {@link RamRegion} against a plain array, under random reads, writes and pins. */
class RamRegionTest {
    private static final int SECTOR = 512;
    private static final int SIZE = 256 << 10;

    /** The region is a volume's second, so that positions and offsets differ. */
    private static final long START = 12 << 10;

    private final RamRegion region = new RamRegion("default/1", START, SIZE, new OverlayPool(1));

    private record Pin(int at, byte[] data) {}

    @AfterEach
    void close() {
        region.close();
    }

    private byte[] atAddress(int at, int length) {
        return Memory.view(region.addressOf(START + at), length).toArray(ValueLayout.JAVA_BYTE);
    }

    /** Does random operations on the bytes from {@code from} to {@code to}, which no other thread may use. */
    private void exercise(long seed, int from, int to, int steps) {
        SplittableRandom random = new SplittableRandom(seed);
        byte[] model = new byte[SIZE];
        List<Pin> pins = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment buffer = arena.allocate(SIZE);
            for (int step = 0; step < steps; step++) {
                int at = random.nextInt(from / SECTOR, to / SECTOR) * SECTOR;
                int length = Math.min(to - at, random.nextInt(1, random.nextBoolean() ? 9 : 200) * SECTOR);
                switch (random.nextInt(6)) {
                    case 0 -> {
                        byte[] data = RdmaProviderFixture.randomBytes(length, random.nextLong());
                        region.write(
                                START + at,
                                buffer.copyFrom(MemorySegment.ofArray(data)).address(),
                                length);
                        System.arraycopy(data, 0, model, at, length);
                    }
                    case 1 -> {
                        if (region.unpinnedBytes(START + at, length) == 0) {
                            Arrays.fill(model, at, at + (int) region.zeroPinned(START + at, length), (byte) 0);
                        }
                    }
                    case 2 -> {
                        if (region.pin(START + at, length)) {
                            pins.add(new Pin(at, Arrays.copyOfRange(model, at, at + length)));
                        }
                    }
                    case 3 -> {
                        if (!pins.isEmpty()) {
                            unpin(pins.remove(random.nextInt(pins.size())));
                        }
                    }
                    default -> {
                        region.read(START + at, buffer.address(), length);
                        assertThat(buffer.asSlice(0, length)
                                        .mismatch(MemorySegment.ofArray(model).asSlice(at, length)))
                                .as("the first wrong byte in step %d of seed %d", step, seed)
                                .isEqualTo(-1);
                    }
                }
            }
        }
        pins.forEach(this::unpin);
    }

    private void unpin(Pin pin) {
        assertThat(Arrays.mismatch(atAddress(pin.at, pin.data.length), pin.data))
                .as("the first pinned byte that has changed")
                .isEqualTo(-1);
        region.unpin(START + pin.at, pin.data.length);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void readsSeeEveryWriteAndPinnedBytesSeeNone(long seed) {
        assertThat(region.beginRegistration()).isTrue();
        exercise(seed, 0, SIZE, 5000);
        assertThat(region.unpinnedBytes(START, SIZE)).isEqualTo(SIZE);
        region.endRegistration();
    }

    @Test
    void threadsThatShareAGranuleKeepEachOthersSectors() {
        assertThat(region.beginRegistration()).isTrue();
        IntStream.range(0, 4).parallel().forEach(i -> exercise(i, i * 8192, (i + 1) * 8192, 30_000));
        assertThat(region.unpinnedBytes(START, SIZE)).isEqualTo(SIZE);
        region.endRegistration();
    }

    @Test
    void droppingPagesAndRegistrationExcludeEachOther() {
        assertThat(region.beginDrop()).isTrue();
        assertThat(region.beginRegistration()).isFalse();
        region.endDrop();
        assertThat(region.beginRegistration()).isTrue();
        assertThat(region.beginDrop()).isFalse();
        region.endRegistration();
        assertThat(region.beginDrop()).isTrue();
        region.endDrop();
        region.close();
        assertThat(region.beginRegistration()).isFalse();
    }
}
