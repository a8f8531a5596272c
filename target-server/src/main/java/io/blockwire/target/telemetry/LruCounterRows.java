package io.blockwire.target.telemetry;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;

/**
 * A bounded set of counter rows for recent events of one kind, such as refused hosts. When the set is full, a new row
 * replaces the least recently updated row. The conductor (control-plane) thread owns the set.
 */
public final class LruCounterRows {
    private final CounterTable table;
    private final CounterSubject subject;
    private final int limit;

    /** The rows by their labels, with the least recently updated row first. */
    private final SequencedMap<Map<String, String>, CounterRow> rows = new LinkedHashMap<>();

    public LruCounterRows(CounterTable table, CounterSubject subject, int limit) {
        this.table = table;
        this.subject = subject;
        this.limit = limit;
    }

    /** Counts an event in the row with these labels, and notes its time. */
    public void count(Map<String, String> labels) {
        CounterRow row = rows.remove(labels);
        if (rows.size() == limit) {
            table.remove(requireNonNull(rows.pollFirstEntry()).getValue());
        }
        row = row != null ? row : table.add(subject, labels);
        row.add(Counter.ATTEMPTS, 1);
        row.set(Counter.LAST_MS, System.currentTimeMillis());
        rows.put(labels, row);
    }
}
