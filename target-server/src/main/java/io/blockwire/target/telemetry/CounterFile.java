package io.blockwire.target.telemetry;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import net.openhft.chronicle.bytes.MappedBytes;

/**
 * A read-only view of a daemon's counter file, mapped with Chronicle Bytes. Reading it needs no help from the daemon,
 * and works after a crash. The daemon's {@link CounterWriter} updates the file up to ten times a second. Any thread may
 * read it until it is closed. The layout, by byte offset, is:
 *
 * <pre>
 *  0 magic | 8 version | 16 pid | 24 start (ms) | 32 heartbeat (ms) | 40 stopped | 48 time of the copy (ms)
 * 56 number of rows | 4096 the {@link CounterTable}
 * </pre>
 */
public final class CounterFile implements Resource {
    static final int HEADER = 4096;
    static final long SIZE = HEADER + CounterTable.SIZE;

    private static final long MAGIC = 0x5352_544E_4357_4221L;

    /**
     * The version of the file's format. Raise it whenever the layout, {@link Counter} or {@link CounterSubject} changes
     * other than by appending.
     */
    private static final long VERSION = 4;

    private static final int VERSION_AT = 8;
    private static final int PID_AT = 16;
    private static final int STARTED_AT = 24;
    private static final int HEARTBEAT_AT = 32;
    private static final int STOPPED_AT = 40;
    private static final int COPIED_AT = 48;
    private static final int ROWS_AT = 56;
    private static final long PID = ProcessHandle.current().pid();

    static {
        // Otherwise Chronicle prints a banner, and starts a thread that watches every disk it has mapped a file on.
        System.setProperty("chronicle.announcer.disable", "true");
        System.setProperty("chronicle.disk.monitor.disable", "true");
    }

    private final MappedBytes bytes;

    private CounterFile(Path file) throws IOException {
        bytes = MappedBytes.singleMappedBytes(file.toFile(), SIZE, true);
        bytes.singleThreadedCheckDisabled(true);
    }

    /** Builds the header for this process's counter file. */
    static MemorySegment header(long startedMs, long heartbeatMs, boolean stopped, int rows) {
        MemorySegment header = noHeader();
        LittleEndian.put64(header, 0, MAGIC);
        LittleEndian.put64(header, VERSION_AT, VERSION);
        LittleEndian.put64(header, PID_AT, PID);
        LittleEndian.put64(header, STARTED_AT, startedMs);
        LittleEndian.put64(header, HEARTBEAT_AT, heartbeatMs);
        LittleEndian.put64(header, STOPPED_AT, stopped ? 1 : 0);
        LittleEndian.put64(header, COPIED_AT, System.currentTimeMillis());
        LittleEndian.put64(header, ROWS_AT, rows);
        return header;
    }

    /** Returns the zeroes that stand in the header's place while some rows could not be written. */
    static MemorySegment noHeader() {
        return MemorySegment.ofArray(new byte[ROWS_AT + Long.BYTES]);
    }

    /**
     * Maps a counter file. Its size is checked first, because Chronicle Bytes does not check the bounds of reads from
     * the mapping.
     */
    public static CounterFile open(Path file) throws IOException {
        if (Files.size(file) != SIZE) {
            throw damagedOrIncompatible(file);
        }
        try (InputStream in = Files.newInputStream(file)) {
            if (Arrays.equals(in.readNBytes(Long.BYTES), new byte[Long.BYTES])) {
                throw new TargetException(
                        ErrorCode.EXHAUSTED,
                        "the daemon could not write " + SafeText.quoted(file.toString())
                                + "; if its disk is full, free some space there");
            }
        }
        CounterFile counters = new CounterFile(file);
        if (counters.get(0) != MAGIC || counters.get(VERSION_AT) != VERSION) {
            counters.close();
            throw damagedOrIncompatible(file);
        }
        return counters;
    }

    static FabricException damagedOrIncompatible(Path path) {
        return new TargetException(
                ErrorCode.BAD_STATE,
                SafeText.quoted(path.toString())
                        + " is damaged or from another version of Blockwire; restarting the daemon replaces it");
    }

    public CounterTable table() {
        return tableIn(Memory.view(bytes.bytesStore().addressForRead(0), SIZE));
    }

    /** Returns the rows that the header of a mapped counter file counts. What follows them may be an earlier run's. */
    static CounterTable tableIn(MemorySegment file) {
        long rows = Math.clamp(file.get(ValueLayout.JAVA_LONG, ROWS_AT), 0, CounterTable.ROWS);
        return new CounterTable(file.asSlice(HEADER, rows * CounterTable.ROW_BYTES));
    }

    public long pid() {
        return get(PID_AT);
    }

    public Instant started() {
        return Instant.ofEpochMilli(get(STARTED_AT));
    }

    /** Returns when the daemon's conductor (control-plane) thread last showed that it was running. */
    public Instant lastHeartbeat() {
        return Instant.ofEpochMilli(get(HEARTBEAT_AT));
    }

    /** Returns when the counters were copied to the file. */
    public Instant copied() {
        return Instant.ofEpochMilli(get(COPIED_AT));
    }

    /** Returns true if the daemon shut down cleanly. */
    public boolean isStopped() {
        return get(STOPPED_AT) != 0;
    }

    private long get(int offset) {
        return bytes.bytesStore().readVolatileLong(offset);
    }

    @Override
    public void close() {
        bytes.close();
    }
}
