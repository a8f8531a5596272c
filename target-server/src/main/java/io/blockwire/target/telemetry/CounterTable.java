package io.blockwire.target.telemetry;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.StructFields;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A table of labelled rows of counters, in one block of native memory. The conductor (control-plane) thread adds,
 * labels and removes rows, and any thread may read them. A row's layout, by byte offset, is:
 *
 * <pre>
 *  0 version | 8 subject + 1, or 0 for a free row | 64 counters | 576 a {@link LatencyHistogram}
 * 1280 labels: key NUL value NUL ... NUL
 * </pre>
 *
 * The version is a sequence lock: it is odd while the subject or labels change, so a reader can detect a torn copy.
 *
 * <p>The lowest free row is used first, and the memory of the rows that were never used is not touched. Each change of
 * a row raises its {@link ChangeFlags flag}, so that {@link CounterWriter} need not read the other rows.
 */
public final class CounterTable {
    /** A row's size in bytes. */
    static final int ROW_BYTES = 2304;

    /**
     * The table's capacity in rows. It has a row for each connection, volume, listener, status list entry, lost path,
     * storage, export and host that {@link Limits} allows, and 8192 more for devices, pools, pollers and their traffic.
     */
    static final int ROWS = Limits.CONNECTIONS
            + Limits.VOLUMES
            + Limits.LISTENERS
            + 2 * Limits.STATUS_LIST_ENTRIES
            + Limits.LOST_PATHS
            + Limits.STORAGES
            + Limits.EXPORTS
            + Limits.STATUS_HOST_ROWS
            + 8192;

    static final long SIZE = (long) ROW_BYTES * ROWS;

    private static final int SUBJECT = 8;
    private static final int VALUES = 64;
    private static final int HISTOGRAM = 576;
    private static final int LABELS = 1280;

    /**
     * How many times a reader tries to copy a row that is torn, that is, being changed. A daemon that died during a
     * change leaves that row torn for ever.
     */
    private static final int READ_ATTEMPTS = 100;

    private static final int NO_ROW = -1;

    private static final List<CounterSubject> SUBJECTS = List.of(CounterSubject.values());
    private static final VarHandle LONG = ValueLayout.JAVA_LONG.varHandle();

    static {
        if (Counter.values().length > (HISTOGRAM - VALUES) / Long.BYTES) {
            throw new IllegalStateException(
                    "a row is too small for all counters; change its layout and CounterFile.VERSION");
        }
    }

    private final MemorySegment memory;
    private final int capacity;
    private final ChangeFlags changes;
    private final BitSet used = new BitSet();

    /** One more than the highest row index that has ever been used. */
    private volatile int everUsed;

    CounterTable(MemorySegment memory) {
        this.memory = memory;
        capacity = (int) (memory.byteSize() / ROW_BYTES);
        changes = new ChangeFlags(capacity);
    }

    public static CounterTable inMemory() {
        return new CounterTable(MemoryMapping.sparse(SIZE));
    }

    @SuppressWarnings("EnumOrdinal") // the counter file's version changes if the order does
    static int offsetOf(Counter counter) {
        return VALUES + counter.ordinal() * Long.BYTES;
    }

    /**
     * Adds a row whose counters are all 0. If the table is full, returns a {@link CounterRow} that works but is not
     * published.
     */
    public CounterRow add(CounterSubject subject, Map<String, String> labels) {
        int index = used.nextClearBit(0);
        if (index >= capacity) {
            MemorySegment unpublished = Arena.ofAuto().allocate(ROW_BYTES, VALUES);
            return countersIn(NO_ROW, unpublished, ChangeFlags.Flag.UNWATCHED);
        }
        used.set(index);
        everUsed = Math.max(everUsed, index + 1);
        change(index, row -> {
            row.asSlice(VALUES, LABELS - VALUES).fill((byte) 0);
            row.set(ValueLayout.JAVA_LONG, SUBJECT, SUBJECTS.indexOf(subject) + 1L);
            putLabels(row, labels);
        });
        return countersAt(index);
    }

    private CounterRow countersAt(int index) {
        return countersIn(index, row(index), changes.flag(index));
    }

    private static CounterRow countersIn(int index, MemorySegment row, ChangeFlags.Flag flag) {
        return new CounterRow(index, row.address(), new LatencyHistogram(row.asSlice(HISTOGRAM), flag), flag);
    }

    public void relabel(CounterRow counters, Map<String, String> labels) {
        change(counters.row, row -> putLabels(row, labels));
    }

    public void remove(CounterRow counters) {
        change(counters.row, row -> row.set(ValueLayout.JAVA_LONG, SUBJECT, 0));
        if (counters.row != NO_ROW) {
            used.clear(counters.row);
        }
    }

    /** Removes every row that has this label with this value. */
    public void removeAll(String key, String value) {
        for (int index : used.stream().toArray()) {
            if (labelsOf(row(index), UnaryOperator.identity())
                    .getOrDefault(key, "")
                    .equals(value)) {
                remove(countersAt(index));
            }
        }
    }

    private void change(int index, Consumer<MemorySegment> change) {
        if (index == NO_ROW) {
            return;
        }
        MemorySegment row = row(index);
        long version = (long) LONG.get(row, 0L);
        LONG.setOpaque(row, 0L, version + 1);
        VarHandle.storeStoreFence(); // no reader may see a part of the change while the version is still even
        change.accept(row);
        LONG.setRelease(row, 0L, version + 2);
        changes.flag(index).onChange();
    }

    /**
     * Writes a row's labels. If they are too long, the middle third of the longest value is replaced by dots,
     * repeatedly until they fit.
     */
    private static void putLabels(MemorySegment row, Map<String, String> labels) {
        Map<String, String> fitted = new TreeMap<>(labels);
        while (join(fitted).getBytes(StandardCharsets.UTF_8).length >= ROW_BYTES - LABELS) {
            Map.Entry<String, String> longest = Collections.max(
                    fitted.entrySet(),
                    Comparator.comparingInt(label -> label.getValue().length()));
            String value = longest.getValue();
            longest.setValue(value.substring(0, value.length() / 3) + "..." + value.substring(value.length() * 2 / 3));
        }
        StructFields.putText(row, LABELS, ROW_BYTES - LABELS, join(fitted));
    }

    private static String join(Map<String, String> labels) {
        StringBuilder text = new StringBuilder();
        labels.forEach(
                (key, value) -> text.append(key).append('\0').append(value).append('\0'));
        return text.toString();
    }

    int rowsEverUsed() {
        return everUsed;
    }

    /** Returns the sum of a counter over a subject's rows, without the cost of a snapshot. Any thread may call it. */
    public long total(CounterSubject subject, Counter counter) {
        long total = 0;
        for (int index = 0; index < everUsed; index++) {
            long row = memory.address() + (long) index * ROW_BYTES;
            if (Memory.getLongOpaque(row + SUBJECT) == SUBJECTS.indexOf(subject) + 1L) {
                total += Memory.getLongOpaque(row + offsetOf(counter));
            }
        }
        return total;
    }

    boolean hasChanges() {
        return changes.anyRaised(everUsed);
    }

    /** Returns those of the first {@code rows} rows that have changed since the last call. One thread may call it. */
    BitSet takeChanges(int rows) {
        BitSet changed = new BitSet();
        changes.take(rows, changed::set);
        return changed;
    }

    /**
     * Copies a row's bytes, and returns the row's version (sequence lock), which is odd if the copy is torn. Any thread
     * may call it.
     */
    long copyRow(int index, MemorySegment into) {
        MemorySegment row = row(index);
        long version = 0;
        for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
            version = (long) LONG.getAcquire(row, 0L);
            into.copyFrom(row);
            VarHandle.acquireFence();
            version |= version == (long) LONG.getAcquire(row, 0L) ? 0 : 1;
            if (version % 2 == 0) {
                break;
            }
        }
        into.set(ValueLayout.JAVA_LONG, 0, version);
        return version;
    }

    /** Returns a copy of every row. Any thread may call it. */
    public CounterTableSnapshot snapshot() {
        List<CounterTableSnapshot.Row> rows = new ArrayList<>();
        // Connections repeat the same few names, so equal strings are shared.
        Map<String, String> strings = new HashMap<>();
        UnaryOperator<String> shared = text -> strings.computeIfAbsent(text, Function.identity());
        // Rows are allocated lowest first, so the first row that was never used ends the table.
        for (int index = 0; index < capacity && (long) LONG.getAcquire(row(index), 0L) != 0; index++) {
            read(row(index), shared).ifPresent(rows::add);
        }
        return new CounterTableSnapshot(rows);
    }

    private static Optional<CounterTableSnapshot.Row> read(MemorySegment row, UnaryOperator<String> shared) {
        for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
            long version = (long) LONG.getAcquire(row, 0L);
            long subject = row.get(ValueLayout.JAVA_LONG, SUBJECT);
            if (subject < 1 || subject > SUBJECTS.size()) {
                break;
            }
            CounterTableSnapshot.Row copy = decode(row, SUBJECTS.get((int) subject - 1), shared);
            VarHandle.acquireFence();
            if (version % 2 == 0 && version == (long) LONG.getAcquire(row, 0L)) {
                return Optional.of(copy);
            }
        }
        return Optional.empty();
    }

    private static CounterTableSnapshot.Row decode(
            MemorySegment row, CounterSubject subject, UnaryOperator<String> shared) {
        List<Counter> counters = subject.counters();
        long[] values = new long[counters.size()];
        Arrays.setAll(values, i -> (long) LONG.getOpaque(row, (long) offsetOf(counters.get(i))));
        return new CounterTableSnapshot.Row(
                subject,
                labelsOf(row, shared),
                new CounterValues(counters, values),
                new LatencyHistogram(row.asSlice(HISTOGRAM), ChangeFlags.Flag.UNWATCHED).read());
    }

    private static Map<String, String> labelsOf(MemorySegment row, UnaryOperator<String> shared) {
        Map<String, String> labels = new TreeMap<>();
        byte[] text = row.asSlice(LABELS).toArray(ValueLayout.JAVA_BYTE);
        for (int key = 0; key < text.length && text[key] != 0; ) {
            int value = Math.min(text.length, endOfString(text, key) + 1);
            int end = endOfString(text, value);
            labels.put(
                    shared.apply(new String(text, key, value - 1 - key, StandardCharsets.UTF_8)),
                    shared.apply(new String(text, value, end - value, StandardCharsets.UTF_8)));
            key = end + 1;
        }
        return labels;
    }

    private static int endOfString(byte[] text, int start) {
        int end = start;
        while (end < text.length && text[end] != 0) {
            end++;
        }
        return end;
    }

    private MemorySegment row(int index) {
        return memory.asSlice((long) index * ROW_BYTES, ROW_BYTES);
    }
}
