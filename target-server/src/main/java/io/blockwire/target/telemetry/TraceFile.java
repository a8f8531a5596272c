package io.blockwire.target.telemetry;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Resource;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.text.Choices;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * A daemon's trace, in a file that Chronicle Bytes maps. Each run goes on where the last one ended. There are four
 * rings of entries, and an entry that a crash or a reader catches half written fails its checksum.
 *
 * <pre>
 * 0 CRC32C of the rest | 8 number, from 1 | 16 time (ms) | 24 kind, host, export, volume and text, each ended by NUL
 * </pre>
 */
public final class TraceFile implements Trace, Resource {
    private static final int ENTRY = 640;
    private static final int RINGS = 4;
    private static final int NUMBER = 8;
    private static final int TIME = 16;
    private static final int TEXT = 24;
    private static final int FIELDS = 5;
    private static final long RING = (long) ENTRY * Limits.TRACE_EVENTS;
    private static final long SIZE = RINGS * RING;

    private final MappedFile file;
    private final long[] next = new long[RINGS];
    private long number;
    private boolean closed;

    private TraceFile(Path path) throws IOException {
        file = MappedFile.open(path, SIZE, false);
        long[] newest = new long[RINGS];
        for (long at = 0; at < SIZE; at += ENTRY) {
            int ring = (int) (at / RING);
            long found = file.memory().get(ValueLayout.JAVA_LONG, at + NUMBER);
            if (found > newest[ring] && isSound(copyOf(file.memory(), at))) {
                newest[ring] = found;
                next[ring] = (at + ENTRY) % RING;
            }
        }
        number = LongStream.of(newest).max().orElseThrow();
    }

    /** For the daemon. It keeps what earlier runs wrote, unless the file has another size. */
    public static TraceFile resume(Path path) throws IOException {
        if (!Files.exists(path) || Files.size(path) != SIZE) {
            Files.move(MappedFile.blankBeside(path, SIZE), path, StandardCopyOption.ATOMIC_MOVE);
        }
        return new TraceFile(path);
    }

    /** Its events, oldest first. */
    public static List<Event> read(Path path) throws IOException {
        if (Files.size(path) != SIZE) {
            throw MappedFile.foreign(path);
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
                .filter(kind -> Choices.name(kind).equals(fields[0]))
                .findFirst()
                .map(kind -> new Event(
                        Instant.ofEpochMilli(entry.getLong(TIME)), kind, fields[1], fields[2], fields[3], fields[4]));
    }

    /** A text that does not fit loses its end. */
    @Override
    public synchronized void add(Event event) {
        if (closed) {
            return;
        }
        byte[] text = Stream.of(Choices.name(event.kind()), event.host(), event.export(), event.volume(), event.text())
                .map(field -> field.replace('\0', ' '))
                .collect(Collectors.joining("\0"))
                .getBytes(UTF_8);
        ByteBuffer entry = ByteBuffer.allocate(ENTRY).order(ByteOrder.LITTLE_ENDIAN);
        entry.putLong(NUMBER, ++number)
                .putLong(TIME, event.time().toEpochMilli())
                .put(TEXT, text, 0, Math.min(text.length, ENTRY - TEXT));
        entry.putLong(0, checksum(entry));
        int ring = event.kind().ring();
        file.memory().asSlice(ring * RING + next[ring]).copyFrom(MemorySegment.ofArray(entry.array()));
        next[ring] = (next[ring] + ENTRY) % RING;
    }

    @Override
    public synchronized void close() {
        closed = true;
        file.close();
    }
}
