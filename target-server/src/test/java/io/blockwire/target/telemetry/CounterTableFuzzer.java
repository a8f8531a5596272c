package io.blockwire.target.telemetry;

import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.Stream;

/**
 * The fuzz harness for reading a {@link CounterTable} whose memory holds arbitrary bytes, as a damaged counter file
 * would. It runs on one thread.
 */
public final class CounterTableFuzzer {
    // Byte offsets in a row of the counter table, from the layout in CounterTable's comment.
    private static final int VALUES = 64;
    private static final int LABELS = 1280;

    /**
     * The offset in a table row to which the rest of a fuzz step is copied. It covers the last counters, the histogram
     * and the labels.
     */
    private static final int TAIL = 512;

    private CounterTableFuzzer() {}

    /**
     * Builds one table row from each {@link FuzzStep} of the input, and takes a snapshot. A step starts with 16 bytes
     * for the row's version and subject. Next come an offset, a length, and that many bytes to put among the counters.
     * The remaining bytes fill the row from {@link #TAIL} on.
     */
    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, rows -> {
            try (Arena arena = Arena.ofConfined()) {
                // The unused row at the end stops the snapshot.
                MemorySegment memory = arena.allocate((rows.size() + 1L) * CounterTable.ROW_BYTES, Long.BYTES);
                long at = 0;
                for (FuzzStep row : rows) {
                    memory.asSlice(at).copyFrom(MemorySegment.ofArray(row.take(16)));
                    memory.asSlice(at + VALUES + row.u8()).copyFrom(MemorySegment.ofArray(row.take(row.u8())));
                    memory.asSlice(at + TAIL).copyFrom(MemorySegment.ofArray(row.take(CounterTable.ROW_BYTES - TAIL)));
                    at += CounterTable.ROW_BYTES;
                }
                new CounterTable(memory).snapshot();
            }
        });
    }

    public static List<byte[]> seeds() {
        byte[] labels = FuzzStep.of("device\0a\0problem\0b\0access\0c\0");
        // Inputs are cut at 4 KiB, so each seed has only two rows. The second is a TRAFFIC row, whose counters the
        // snapshot adds to the row of its device or poller.
        return Stream.of(CounterSubject.values())
                .map(subject -> FuzzStep.join(row(subject, labels), row(CounterSubject.TRAFFIC, labels)))
                .toList();
    }

    private static byte[] row(CounterSubject subject, byte[] labels) {
        return FuzzStep.of(
                2, new byte[7], subject.ordinal() + 1, new byte[7], 0, 2, 1, 1, new byte[LABELS - TAIL], labels);
    }
}
