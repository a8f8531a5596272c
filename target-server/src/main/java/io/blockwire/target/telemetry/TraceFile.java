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
 * A daemon's trace, in a file that one thread writes. Each run goes on where the last one ended. There are four
 * rings of entries, and an entry that a crash or a reader catches half written fails its checksum.
 *
 * <pre>
 * 0 CRC32C of the rest | 8 number, from 1 | 16 time (ms) | 24 kind, host, export, volume and text, each ended by NUL
 * </pre>
 */
public final class TraceFile implements Resource {
    private static final int ENTRY = 640;
    private static final int RINGS = 4;
    private static final int NUMBER = 8;
    private static final int TIME = 16;
    private static final int TEXT = 24;
    private static final int FIELDS = 5;
    private static final long RING = (long) ENTRY * Limits.TRACE_EVENTS;
    private static final long SIZE = RINGS * RING;

    private final TelemetryFile file;
    private final long[] next = new long[RINGS];
    private long number;

    /** It keeps what earlier runs wrote, unless the file has another size. */
    TraceFile(Path path) {
        file = new TelemetryFile(path, SIZE);
        boolean resumes = path.toFile().length() == SIZE;
        if (file.reopenIfNeeded() && resumes) {
            try (InputStream in = new BufferedInputStream(Files.newInputStream(path), 1 << 16)) {
                findEnds(in);
            } catch (IOException e) {
                // It starts again from the first entry.
            }
        }
    }

    private void findEnds(InputStream in) throws IOException {
        long[] newest = new long[RINGS];
        ByteBuffer entry = ByteBuffer.allocate(ENTRY).order(ByteOrder.LITTLE_ENDIAN);
        for (long at = 0; at < SIZE && in.readNBytes(entry.array(), 0, ENTRY) == ENTRY; at += ENTRY) {
            int ring = (int) (at / RING);
            if (entry.getLong(NUMBER) > newest[ring] && isSound(entry)) {
                newest[ring] = entry.getLong(NUMBER);
                next[ring] = (at + ENTRY) % RING;
            }
        }
        number = LongStream.of(newest).max().orElseThrow();
    }

    /** Its events, oldest first. */
    public static List<Event> read(Path path) throws IOException {
        if (Files.size(path) != SIZE) {
            throw CounterFile.foreign(path);
        }
        MemorySegment all = MemorySegment.ofArray(Files.readAllBytes(path));
        return LongStream.range(0, all.byteSize() / ENTRY)
                .mapToObj(index -> copyOf(all, index * ENTRY))
                .filter(TraceFile::isSound)
                .sorted(Comparator.<ByteBuffer>comparingLong(entry -> entry.getLong(TIME))
                        .thenComparingLong(entry -> entry.getLong(NUMBER)))
                .flatMap(entry -> decode(entry).stream())
                .toList();
    }

    private static ByteBuffer copyOf(MemorySegment all, long at) {
        return ByteBuffer.wrap(all.asSlice(at, ENTRY).toArray(ValueLayout.JAVA_BYTE))
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    private static long checksum(ByteBuffer entry) {
        CRC32C crc = new CRC32C();
        crc.update(entry.slice(NUMBER, ENTRY - NUMBER));
        return crc.getValue();
    }

    private static boolean isSound(ByteBuffer entry) {
        return entry.getLong(NUMBER) > 0 && entry.getLong(0) == checksum(entry);
    }

    /** Empty for a kind that a later release wrote. */
    private static Optional<Event> decode(ByteBuffer entry) {
        String[] fields = (UTF_8.decode(entry.slice(TEXT, ENTRY - TEXT)) + "\0".repeat(FIELDS)).split("\0", -1);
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

    /** A text that does not fit loses its end. */
    private void append(Event event) {
        byte[] text = Stream.of(
                        EnumNames.name(event.kind()), event.host(), event.export(), event.volume(), event.text())
                .map(field -> field.replace('\0', ' '))
                .collect(Collectors.joining("\0"))
                .getBytes(UTF_8);
        ByteBuffer entry = ByteBuffer.allocate(ENTRY).order(ByteOrder.LITTLE_ENDIAN);
        entry.putLong(NUMBER, ++number)
                .putLong(TIME, event.time().toEpochMilli())
                .put(TEXT, text, 0, Math.min(text.length, ENTRY - TEXT));
        entry.putLong(0, checksum(entry));
        int ring = event.kind().ring();
        boolean _ = file.write(MemorySegment.ofArray(entry.array()), ring * RING + next[ring]);
        next[ring] = (next[ring] + ENTRY) % RING;
    }

    @Override
    public void close() {
        file.close();
    }
}
