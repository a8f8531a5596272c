package io.blockwire.target.telemetry;

import io.blockwire.fabric.Resource;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;

/**
 * The writer of the {@link CounterFile}, which copies the changed rows of a {@link CounterTable} to it. The file is
 * sparse: only its first rows have blocks. The {@code bw-telemetry} thread owns it.
 */
final class CounterWriter implements Resource {
    /** The file has blocks for this many rows beyond those in use, for hosts that connect after the disk is full. */
    static final int SPARE_ROWS = 1024;

    /** The most rows in one write. */
    private static final int CHUNK_ROWS = 64;

    /** A write takes in up to this many unchanged rows between two changed ones: that costs less than a system call. */
    private static final int GAP_ROWS = 2;

    private static final long UNWRITTEN = -1;

    private final CounterTable table;
    private final TelemetryFile file;
    private final long startedMs = System.currentTimeMillis();
    private final MemorySegment chunk = Arena.ofAuto().allocate((long) CHUNK_ROWS * CounterTable.ROW_BYTES, Long.BYTES);

    /** The rows to write in the next round even if they do not change again: see {@link ChangeFlags}. */
    private BitSet again = new BitSet();

    /** Each counter row's version (sequence lock), as last written to the file. */
    private long[] versions = {};

    /** The number of rows, from the first on, that have been written since the file was opened. */
    private int rowsInFile;

    CounterWriter(Path path, CounterTable table) {
        this.table = table;
        file = new TelemetryFile(path, CounterFile.SIZE, 0);
    }

    /** Returns whether {@link #write} has a row to write. */
    boolean isBehind() {
        return !again.isEmpty() || table.hasChanges();
    }

    /** Brings the file up to date, and returns the number of rows that it tried to write. */
    int write(long heartbeatMs, boolean stopped) {
        if (file.reopenIfNeeded()) {
            Arrays.fill(versions, UNWRITTEN);
            rowsInFile = 0;
        }
        int used = table.rowsEverUsed();
        BitSet due = again;
        again = table.takeChanges(used);
        due.or(again);
        int count = writeChanged(due.get(0, rowsInFile)) + extendTo(used);
        int wanted = Math.min(CounterTable.ROWS, Math.ceilDiv(used + SPARE_ROWS, CHUNK_ROWS) * CHUNK_ROWS);
        if (rowsInFile >= used && rowsInFile < wanted && file.hasRoomFor(positionOf(wanted - rowsInFile))) {
            count += extendTo(wanted);
        }
        // On a full tmpfs, a process that reads a hole through a mapping is killed. A reader maps only a file that has
        // a header, and reads only the rows that the header counts.
        boolean _ = file.write(
                rowsInFile >= used ? CounterFile.header(startedMs, heartbeatMs, stopped, used) : CounterFile.noHeader(),
                0);
        return count;
    }

    private int writeChanged(BitSet rows) {
        int count = 0;
        for (int first = rows.nextSetBit(0), end; first >= 0; first = rows.nextSetBit(end)) {
            end = first + 1;
            for (int next = rows.nextSetBit(end);
                    next >= 0 && next <= end + GAP_ROWS && next < first + CHUNK_ROWS;
                    next = rows.nextSetBit(end)) {
                end = next + 1;
            }
            if (!writeRows(first, end)) {
                again.set(first, end);
            }
            count += end - first;
        }
        return count;
    }

    /** Writes further rows until the file has {@code rows} of them, or a write fails. Returns how many it tried. */
    private int extendTo(int rows) {
        int count = 0;
        for (boolean written = true; written && rowsInFile < rows; ) {
            int end = Math.min(rows, rowsInFile + CHUNK_ROWS);
            if (versions.length < end) {
                versions = Arrays.copyOf(versions, 2 * end);
            }
            count += end - rowsInFile;
            written = writeRows(rowsInFile, end);
            rowsInFile = written ? end : rowsInFile;
        }
        return count;
    }

    private boolean writeRows(int first, int end) {
        boolean written = true;
        int endOfUsed = Math.clamp(table.rowsEverUsed(), first, end);
        chunk.asSlice(
                        (long) (endOfUsed - first) * CounterTable.ROW_BYTES,
                        (long) (end - endOfUsed) * CounterTable.ROW_BYTES)
                .fill((byte) 0);
        for (int index = first; index < endOfUsed; index++) {
            MemorySegment row = chunk.asSlice((long) (index - first) * CounterTable.ROW_BYTES, CounterTable.ROW_BYTES);
            long version = table.copyRow(index, row);
            if (version != versions[index] && version != 0) {
                written &= writeRelabelled(index, row, version);
            }
        }
        return written
                && file.write(chunk.asSlice(0, (long) (end - first) * CounterTable.ROW_BYTES), positionOf(first));
    }

    /**
     * Writes a row whose subject or labels have changed. During the write the row's version in the file is odd, so that
     * readers can detect a torn copy. Returns whether the write succeeded.
     */
    private boolean writeRelabelled(int index, MemorySegment row, long version) {
        long at = positionOf(index);
        MemorySegment field = row.asSlice(0, Long.BYTES);
        LittleEndian.put64(field, 0, version - 1 | 1);
        boolean written = file.write(field, at) && file.write(row, at);
        LittleEndian.put64(field, 0, version);
        written = written && file.write(field, at);
        versions[index] = written ? version : UNWRITTEN;
        return written;
    }

    private static long positionOf(int row) {
        return CounterFile.HEADER + (long) row * CounterTable.ROW_BYTES;
    }

    @Override
    public void close() {
        file.close();
    }
}
