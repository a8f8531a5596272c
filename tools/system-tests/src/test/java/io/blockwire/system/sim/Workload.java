package io.blockwire.system.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.PolledQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One host's operations on its volume, which overlap at will. Each result is held against the model. */
final class Workload {
    static final int DEPTH = 8;
    static final int SLOT_BYTES = Medium.BLOCKS / 2 * Medium.BLOCK;

    /** What a slot holds while no operation has it. */
    private static final MemorySegment POISON =
            Arena.global().allocate(SLOT_BYTES).fill((byte) 0xEE);

    final Model model;
    int succeeded;
    int failed;

    private final RandomGenerator random;
    private final Consumer<String> trace;
    private final PolledQueue queue;
    private final Ending[] slots = new Ending[DEPTH];

    private interface Ending {
        void onDone(boolean success);
    }

    Workload(PolledQueue queue, Model model, RandomGenerator random, Consumer<String> trace) {
        this.queue = queue;
        this.model = model;
        this.random = random;
        this.trace = trace;
        IntStream.range(0, DEPTH).forEach(slot -> memoryOf(slot).copyFrom(POISON));
    }

    private MemorySegment memoryOf(int slot) {
        return queue.buffers().asSlice((long) slot * SLOT_BYTES, SLOT_BYTES);
    }

    boolean isIdle() {
        return Stream.of(slots).allMatch(Objects::isNull);
    }

    /** Starts an operation, if there is room for one. Most fall on the first few blocks, so that they meet. */
    void startAny() {
        int slot = Arrays.asList(slots).indexOf(null);
        if (slot < 0) {
            return;
        }
        int count = 1 + random.nextInt(random.nextInt(8) == 0 ? SLOT_BYTES / Medium.BLOCK : 16);
        int first = random.nextInt(random.nextBoolean() ? 32 : Medium.BLOCKS - count + 1);
        switch (random.nextInt(12)) {
            case 0 -> flush(slot);
            case 1 -> zero(slot, first, count, random.nextBoolean());
            case 2, 3, 4, 5, 6 -> write(slot, first, count);
            default -> read(slot, first, count);
        }
    }

    private void begin(int slot, String what, Ending ending) {
        assertThat(memoryOf(slot).mismatch(POISON))
                .as("where memory changed after its operation had ended")
                .isEqualTo(-1);
        trace.accept(slot + " " + what);
        slots[slot] = ending;
    }

    void read(int slot, int first, int count) {
        long start = model.now();
        begin(slot, "reads " + first + "+" + count, success -> {
            for (int i = 0; success && i < count; i++) {
                model.check(
                        first + i,
                        memoryOf(slot)
                                .asSlice((long) i * Medium.BLOCK, Medium.BLOCK)
                                .toArray(ValueLayout.JAVA_BYTE),
                        start);
            }
        });
        queue.read((long) first * Medium.BLOCK, (long) slot * SLOT_BYTES, count * Medium.BLOCK, slot);
    }

    void write(int slot, int first, int count) {
        Model.Write write = model.begin(first, count, false);
        begin(slot, "writes " + first + "+" + count + " as " + write.start, success -> model.end(write, success));
        for (int i = 0; i < count; i++) {
            memoryOf(slot).asSlice((long) i * Medium.BLOCK).copyFrom(MemorySegment.ofArray(write.content(first + i)));
        }
        queue.write((long) first * Medium.BLOCK, (long) slot * SLOT_BYTES, count * Medium.BLOCK, slot);
    }

    /** A discard is only advice. */
    private void zero(int slot, int first, int count, boolean discard) {
        Model.Write write = model.begin(first, count, true);
        begin(
                slot,
                (discard ? "discards " : "zeroes ") + first + "+" + count,
                success -> model.end(write, success && !discard));
        if (discard) {
            queue.discard((long) first * Medium.BLOCK, (long) count * Medium.BLOCK, slot);
        } else {
            queue.writeZeroes((long) first * Medium.BLOCK, (long) count * Medium.BLOCK, slot);
        }
    }

    private void flush(int slot) {
        long start = model.now();
        begin(slot, "flushes", success -> {
            if (success) {
                model.onFlushed(start);
            }
        });
        queue.flush(slot);
    }

    int poll() {
        return queue.poll((tag, status) -> {
            int slot = (int) tag;
            trace.accept(slot + " ends with " + status);
            succeeded += status == 0 ? 1 : 0;
            failed += status == 0 ? 0 : 1;
            slots[slot].onDone(status == 0);
            slots[slot] = null;
            memoryOf(slot).copyFrom(POISON);
        });
    }
}
