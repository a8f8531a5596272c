package io.blockwire.target.telemetry;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Resource;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Trace.Event;
import io.blockwire.target.telemetry.Trace.Kind;
import io.blockwire.wire.text.EnumNames;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * The file that holds a daemon's trace, as four ring buffers of fixed-size entries. Each run continues where the last
 * run ended. A half-written entry, left by a crash or seen by a concurrent reader, fails its checksum and is skipped.
 * The {@code bw-telemetry} thread owns the writer. An entry's layout, by byte offset, is:
 *
 * <pre>
 * 0 CRC32C of the rest | 8 number, from 1 | 16 time (ms) | 24 kind, host, export, volume and text, each ended by NUL
 * </pre>
 */
public final class TraceFile implements Resource {
    private static final int ENTRY_BYTES = 640;
    private static final int RINGS = 4;
    private static final int NUMBER = 8;
    private static final int TIME = 16;
    private static final int TEXT = 24;
    private static final int FIELDS = 5;
    private static final long RING_BYTES = (long) ENTRY_BYTES * Limits.TRACE_EVENTS;
    private static final long SIZE = RINGS * RING_BYTES;

    private final TelemetryFile file;

    /** For each ring buffer, the byte offset within the ring at which the next entry is written. */
    private final long[] nextOffsets = new long[RINGS];

    private long lastNumber;

    /** Opens the file for writing. It keeps the entries of earlier runs, unless the file has the wrong size. */
    TraceFile(Path path) {
        file = new TelemetryFile(path, SIZE, SIZE);
        boolean resumes = path.toFile().length() == SIZE;
        if (file.reopenIfNeeded() && resumes) {
            try (InputStream in = new BufferedInputStream(Files.newInputStream(path), 1 << 16)) {
                for (int ring = 0; ring < RINGS; ring++) {
                    in.skipNBytes(RING_BYTES - findEnd(in, ring));
                }
            } catch (IOException e) {
                // A ring whose end was not found is written from its start.
            }
        }
    }

    /**
     * Finds a ring buffer's newest entry, after which this run continues. It stops at the first entry that was never
     * written, and returns the bytes that it has read.
     */
    private long findEnd(InputStream in, int ring) throws IOException {
        long newest = 0;
        long at = 0;
        ByteBuffer entry = ByteBuffer.allocate(ENTRY_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        do {
            at += in.readNBytes(entry.putLong(NUMBER, 0).array(), 0, ENTRY_BYTES);
            if (entry.getLong(NUMBER) > newest && isValid(entry)) {
                newest = entry.getLong(NUMBER);
                nextOffsets[ring] = at % RING_BYTES;
            }
        } while (at < RING_BYTES && entry.getLong(NUMBER) != 0);
        lastNumber = Math.max(lastNumber, newest);
        return at;
    }

    /** Returns the events in a trace file, oldest first. Any thread or process may call it. */
    public static List<Event> read(Path path) throws IOException {
        if (Files.size(path) != SIZE) {
            throw CounterFile.damagedOrIncompatible(path);
        }
        MemorySegment all = MemorySegment.ofArray(Files.readAllBytes(path));
        return LongStream.range(0, all.byteSize() / ENTRY_BYTES)
                .mapToObj(index -> copyOf(all, index * ENTRY_BYTES))
                .filter(TraceFile::isValid)
                .sorted(Comparator.<ByteBuffer>comparingLong(entry -> entry.getLong(TIME))
                        .thenComparingLong(entry -> entry.getLong(NUMBER)))
                .flatMap(entry -> decode(entry).stream())
                .toList();
    }

    private static ByteBuffer copyOf(MemorySegment all, long at) {
        return ByteBuffer.wrap(all.asSlice(at, ENTRY_BYTES).toArray(ValueLayout.JAVA_BYTE))
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    private static long checksum(ByteBuffer entry) {
        CRC32C crc = new CRC32C();
        crc.update(entry.slice(NUMBER, ENTRY_BYTES - NUMBER));
        return crc.getValue();
    }

    private static boolean isValid(ByteBuffer entry) {
        return entry.getLong(NUMBER) > 0 && entry.getLong(0) == checksum(entry);
    }

    /** Decodes an entry. Returns empty for a kind of event that this release does not know. */
    private static Optional<Event> decode(ByteBuffer entry) {
        String[] fields = (UTF_8.decode(entry.slice(TEXT, ENTRY_BYTES - TEXT)) + "\0".repeat(FIELDS)).split("\0", -1);
        return Stream.of(Kind.values())
                .filter(kind -> EnumNames.name(kind).equals(fields[0]))
                .findFirst()
                .map(kind -> new Event(
                        Instant.ofEpochMilli(entry.getLong(TIME)), kind, fields[1], fields[2], fields[3], fields[4]));
    }

    void append(List<Event> events) {
        boolean _ = file.reopenIfNeeded();
        events.forEach(this::append);
    }

    /** Writes one entry, and truncates text that does not fit. */
    private void append(Event event) {
        byte[] text = Stream.of(
                        EnumNames.name(event.kind()), event.host(), event.export(), event.volume(), event.text())
                .map(field -> field.replace('\0', ' '))
                .collect(Collectors.joining("\0"))
                .getBytes(UTF_8);
        ByteBuffer entry = ByteBuffer.allocate(ENTRY_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        entry.putLong(NUMBER, ++lastNumber)
                .putLong(TIME, event.time().toEpochMilli())
                .put(TEXT, text, 0, Math.min(text.length, ENTRY_BYTES - TEXT));
        entry.putLong(0, checksum(entry));
        int ring = event.kind().ring();
        boolean _ = file.write(MemorySegment.ofArray(entry.array()), ring * RING_BYTES + nextOffsets[ring]);
        nextOffsets[ring] = (nextOffsets[ring] + ENTRY_BYTES) % RING_BYTES;
    }

    @Override
    public void close() {
        file.close();
    }
}
