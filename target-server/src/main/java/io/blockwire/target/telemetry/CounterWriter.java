package io.blockwire.target.telemetry;

import io.blockwire.fabric.Resource;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * The writer of the {@link CounterFile}, which copies the changed parts of a {@link CounterTable} to it. The
 * {@code bw-telemetry} thread owns it.
 */
final class CounterWriter implements Resource {
    /** Rows are compared and written this many at a time. */
    private static final int CHUNK_ROWS = 64;

    private static final long UNWRITTEN = -1;

    private final CounterTable table;
    private final TelemetryFile file;
    private final long startedMs = System.currentTimeMillis();
    private final MemorySegment chunk = Arena.ofAuto().allocate((long) CHUNK_ROWS * CounterTable.ROW_BYTES, Long.BYTES);

    /** Each counter row's version (sequence lock), as last written to the file. */
    private final long[] versions = new long[CounterTable.ROWS];

    /**
     * The CRC32C of each chunk of {@link #CHUNK_ROWS} rows, as last written to the file. A chunk with the same checksum
     * is not written again.
     */
    private final long[] checksums = new long[Math.ceilDiv(CounterTable.ROWS, CHUNK_ROWS)];

    CounterWriter(Path path, CounterTable table) {
        this.table = table;
        file = new TelemetryFile(path, CounterFile.SIZE);
    }

    void write(long heartbeatMs, boolean stopped) {
        if (file.reopenIfNeeded()) {
            Arrays.fill(versions, UNWRITTEN);
            Arrays.fill(checksums, UNWRITTEN);
        }
        int last = Math.min(table.rowsEverUsed() / CHUNK_ROWS, checksums.length - 1);
        // A reader stops at the first unused row. The file may still hold an earlier run's row at that position, so the
        // chunks are written last to first. That clears the old row before a reader can reach it.
        for (int index = last; index >= 0; index--) {
            writeChunk(index);
        }
        // On a full tmpfs, a process that reads a hole through a mapping is killed. No reader maps a file that has no
        // header, so the header is written only once all used rows are in the file.
        boolean _ = Arrays.stream(checksums, 0, last + 1).noneMatch(checksum -> checksum == UNWRITTEN)
                && file.write(CounterFile.header(startedMs, heartbeatMs, stopped), 0);
    }

    private void writeChunk(int index) {
        int first = index * CHUNK_ROWS;
        int count = Math.min(CHUNK_ROWS, CounterTable.ROWS - first);
        boolean written = true;
        for (int i = 0; i < count; i++) {
            MemorySegment row = chunk.asSlice((long) i * CounterTable.ROW_BYTES, CounterTable.ROW_BYTES);
            long version = table.copyRow(first + i, row);
            if (version != versions[first + i] && version != 0) {
                written &= writeRelabelled(first + i, row, version);
            }
        }
        MemorySegment rows = chunk.asSlice(0, (long) count * CounterTable.ROW_BYTES);
        CRC32C checksum = new CRC32C();
        checksum.update(rows.asByteBuffer());
        if (written && checksum.getValue() != checksums[index] && file.write(rows, positionOf(first))) {
            checksums[index] = checksum.getValue();
        }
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
