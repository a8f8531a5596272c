package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.PolledQueue;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.BitSet;
import java.util.SplittableRandom;

/**
 * A load of random writes that can be verified afterwards. Each write's data encodes its block and its sequence number.
 * The test's thread owns it.
 */
final class VerifiedWriteLoad {
    static final int DEPTH = 32;
    static final int BYTES = 4 << 20;

    private static final int BLOCK = 16 << 10;
    private static final int BLOCKS = BYTES / BLOCK;

    private final SplittableRandom random = new SplittableRandom(9);
    private final long[] sent = new long[BLOCKS];
    private final long[] acknowledged = new long[BLOCKS];
    private final BitSet busy = new BitSet();
    private long sequence;

    /**
     * Fills the queue with writes and waits up to 1 ms for completions, which must be successful. Returns the number of
     * completions.
     */
    int step(PolledQueue queue) {
        for (int block = random.nextInt(BLOCKS); busy.cardinality() < DEPTH; block = random.nextInt(BLOCKS)) {
            if (!busy.get(block)) {
                busy.set(block);
                sent[block] = ++sequence * BLOCKS + block;
                for (long at = (long) block * BLOCK; at < (block + 1L) * BLOCK; at += Long.BYTES) {
                    queue.buffers().set(ValueLayout.JAVA_LONG, at, sent[block]);
                }
                queue.write((long) block * BLOCK, (long) block * BLOCK, BLOCK, block);
            }
        }
        queue.submit();
        return collect(queue);
    }

    private int collect(PolledQueue queue) {
        return queue.await(
                (block, status) -> {
                    assertThat(status)
                            .as(() -> queue.failure(status).getMessage())
                            .isZero();
                    acknowledged[(int) block] = sent[(int) block];
                    busy.clear((int) block);
                },
                1_000_000);
    }

    void drain(PolledQueue queue) {
        while (!busy.isEmpty()) {
            collect(queue);
        }
    }

    /** Reads the volume through {@code queue}, which must be idle, and verifies it. */
    void verify(PolledQueue queue) {
        busy.clear();
        queue.read(0, 0, BYTES, 0);
        queue.submit();
        queue.await((_, status) -> assertThat(status).isZero());
        verify(queue.buffers());
    }

    /**
     * Checks that no sector is torn. Each sector must come from the last acknowledged write to its block, or from a
     * write in flight.
     */
    void verify(MemorySegment volume) {
        for (int block = 0; block < BLOCKS; block++) {
            for (long at = (long) block * BLOCK; at < (block + 1L) * BLOCK; at += 512) {
                long[] words = volume.asSlice(at, 512).toArray(ValueLayout.JAVA_LONG_UNALIGNED);
                assertThat(words[0]).as("block %d", block).isBetween(acknowledged[block], sent[block]);
                assertThat(words[0] == 0 || words[0] % BLOCKS == block)
                        .as("the sector is in the right block")
                        .isTrue();
                assertThat(words[63]).isEqualTo(words[0]);
            }
        }
    }
}
