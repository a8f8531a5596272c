package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.PolledQueue;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.BitSet;
import java.util.SplittableRandom;

/** Random writes whose contents tell their block and their order, and what must therefore be found on the volume. */
final class NumberedWrites {
    static final int DEPTH = 32;
    static final int BYTES = 4 << 20;

    private static final int BLOCK = 16 << 10;
    private static final int BLOCKS = BYTES / BLOCK;

    private final SplittableRandom random = new SplittableRandom(9);
    private final long[] sent = new long[BLOCKS];
    private final long[] acknowledged = new long[BLOCKS];
    private final BitSet busy = new BitSet();
    private long sequence;

    /** Fills the queue, and waits a moment for completions, all of which must be good. Returns how many came. */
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

    /** Through a queue that has nothing under way. */
    void verify(PolledQueue queue) {
        busy.clear();
        queue.read(0, 0, BYTES, 0);
        queue.submit();
        queue.await((_, status) -> assertThat(status).isZero());
        verify(queue.buffers());
    }

    /** Each sector is whole, and from the last write that was acknowledged or the one that was under way. */
    void verify(MemorySegment volume) {
        for (int block = 0; block < BLOCKS; block++) {
            for (long at = (long) block * BLOCK; at < (block + 1L) * BLOCK; at += 512) {
                long[] words = volume.asSlice(at, 512).toArray(ValueLayout.JAVA_LONG_UNALIGNED);
                assertThat(words[0]).as("block %d", block).isBetween(acknowledged[block], sent[block]);
                assertThat(words[0] == 0 || words[0] % BLOCKS == block)
                        .as("in its place")
                        .isTrue();
                assertThat(words[63]).isEqualTo(words[0]);
            }
        }
    }
}
