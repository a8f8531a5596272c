package io.blockwire.target.telemetry;

import io.blockwire.fabric.fuzz.FuzzStep;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Lets a harness in another package give a table of counters any bytes. */
public final class RawCounters {
    private RawCounters() {}

    /** Each row is its version and subject, its first values, and its labels. */
    public static Snapshot read(List<FuzzStep> rows) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocate((rows.size() + 1L) * CounterTable.ROW, Long.BYTES);
            long at = 0;
            for (FuzzStep row : rows) {
                memory.asSlice(at).copyFrom(MemorySegment.ofArray(row.take(16)));
                memory.asSlice(at + 64 + row.u8()).copyFrom(MemorySegment.ofArray(row.take(row.u8())));
                memory.asSlice(at + 512).copyFrom(MemorySegment.ofArray(row.take(CounterTable.ROW - 512)));
                at += CounterTable.ROW;
            }
            return new CounterTable(memory).snapshot();
        }
    }
}
