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
    // Offsets in a row, from the layout in CounterTable's comment.
    private static final int VALUES = 64;
    private static final int LABELS = 1280;

    /** The offset from which the rest of a step is copied: the last counters, the histogram and the labels. */
    private static final int TAIL = 512;

    private CounterTableFuzzer() {}

    /**
     * Builds one row from each step, and takes a snapshot. A step has 16 bytes for the version and the subject, an
     * offset and a length for some bytes of counters, those bytes, and the rest of the row.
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
        // Inputs are cut at 4 KiB, so each seed has two rows. The snapshot adds a TRAFFIC row to its device or poller.
        return Stream.of(CounterSubject.values())
                .map(subject -> FuzzStep.join(row(subject, labels), row(CounterSubject.TRAFFIC, labels)))
                .toList();
    }

    private static byte[] row(CounterSubject subject, byte[] labels) {
        return FuzzStep.of(
                2, new byte[7], subject.ordinal() + 1, new byte[7], 0, 2, 1, 1, new byte[LABELS - TAIL], labels);
    }
}
