package io.blockwire.target.telemetry;

import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import net.openhft.chronicle.bytes.MappedBytes;

/**
 * A daemon's counters, in a file that Chronicle Bytes maps. Other processes read it without the daemon's help, and
 * it outlives a crash. Each start replaces it.
 *
 * <pre>
 *  0 magic | 8 version | 16 pid | 24 start (ms) | 32 heartbeat (ms) | 40 stopped | 4096 the {@link CounterTable}
 * </pre>
 */
public final class CounterFile implements Resource {
    private static final long MAGIC = 0x5352_544E_4357_4221L;
    /** Raise it whenever the layout, {@link Counter} or {@link Subject} changes other than by appending. */
    private static final long VERSION = 3;

    private static final int VERSION_AT = 8;
    private static final int PID_AT = 16;
    private static final int STARTED_AT = 24;
    private static final int HEARTBEAT_AT = 32;
    private static final int STOPPED_AT = 40;
    private static final int HEADER = 4096;
    private static final long SIZE = HEADER + CounterTable.SIZE;

    private final MappedBytes bytes;
    private final CounterTable table;

    private CounterFile(Path file, boolean readOnly) throws IOException {
        MappedFile mapped = MappedFile.open(file, SIZE, readOnly);
        bytes = mapped.bytes();
        table = new CounterTable(mapped.memory().asSlice(HEADER));
    }

    public static CounterFile create(Path file) throws IOException {
        Path fresh = MappedFile.blankBeside(file, SIZE);
        CounterFile counters = new CounterFile(fresh, false);
        counters.bytes.writeOrderedLong(VERSION_AT, VERSION);
        counters.bytes.writeOrderedLong(PID_AT, ProcessHandle.current().pid());
        counters.bytes.writeOrderedLong(STARTED_AT, System.currentTimeMillis());
        counters.beat();
        counters.bytes.writeOrderedLong(0, MAGIC);
        Files.move(fresh, file, StandardCopyOption.ATOMIC_MOVE);
        return counters;
    }

    public static CounterFile open(Path file) throws IOException {
        CounterFile counters = new CounterFile(file, true);
        if (counters.get(0) != MAGIC || counters.get(VERSION_AT) != VERSION) {
            counters.close();
            throw MappedFile.foreign(file);
        }
        return counters;
    }

    public CounterTable table() {
        return table;
    }

    /** Shows that the conductor is running. */
    public void beat() {
        bytes.writeOrderedLong(HEARTBEAT_AT, System.currentTimeMillis());
    }

    public void markStopped() {
        bytes.writeOrderedLong(STOPPED_AT, 1);
    }

    public long pid() {
        return get(PID_AT);
    }

    public Instant started() {
        return Instant.ofEpochMilli(get(STARTED_AT));
    }

    public Instant lastHeartbeat() {
        return Instant.ofEpochMilli(get(HEARTBEAT_AT));
    }

    /** Whether the daemon ended in order. */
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
