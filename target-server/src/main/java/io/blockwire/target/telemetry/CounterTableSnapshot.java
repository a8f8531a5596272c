package io.blockwire.target.telemetry;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A copy of all counters, which any thread may read. The rows of devices and pollers include the sums of their
 * {@link CounterSubject#TRAFFIC} rows. No volume, listener, storage, export, host or lost path is in it twice.
 */
public final class CounterTableSnapshot {
    /**
     * The labels, counters and latency histogram of one object, such as a device, volume or connection. Labels may hold
     * text that a remote peer sent, so escape them before printing.
     */
    public record Row(
            CounterSubject subject, Map<String, String> labels, Map<Counter, Long> values, LatencySnapshot latency) {
        /** Returns the fraction of an RDMA connection's send queue that is in use, or empty for any other row. */
        public OptionalDouble sendQueueFill() {
            return get(Counter.GRANTED_DEPTH) == 0
                    ? OptionalDouble.empty()
                    : OptionalDouble.of(
                            (double) Math.max(0, get(Counter.WORK_REQUESTS) - get(Counter.WORK_REQUESTS_DONE))
                                    / get(Counter.GRANTED_DEPTH));
        }

        public long get(Counter counter) {
            return Objects.requireNonNullElse(values.get(counter), 0L);
        }

        public String label(String key) {
            return labels.getOrDefault(key, "");
        }
    }

    private final Map<CounterSubject, List<Row>> rows = new EnumMap<>(CounterSubject.class);

    CounterTableSnapshot(List<Row> all) {
        all.forEach(
                row -> rows.computeIfAbsent(row.subject, _ -> new ArrayList<>()).add(row));
        keepLastOfEach(CounterSubject.VOLUME, "volume");
        keepLastOfEach(CounterSubject.LISTENER, "address");
        keepLastOfEach(CounterSubject.STORAGE, "storage");
        keepLastOfEach(CounterSubject.EXPORT, "export");
        keepLastOfEach(CounterSubject.HOST, "host");
        keepLastOfEach(CounterSubject.LOST_PATH, "host", "export");
        List<Row> traffic = rows(CounterSubject.TRAFFIC);
        for (CounterSubject subject : List.of(CounterSubject.DEVICE, CounterSubject.POLLER)) {
            replaceAll(
                    subject,
                    row -> traffic.stream()
                            .filter(part -> includes(row, part))
                            .reduce(row, CounterTableSnapshot::plus));
        }
        long collectedMs = total(CounterSubject.VOLUME_COLLECTION, Counter.LAST_MS);
        replaceAll(CounterSubject.VOLUME, row -> row.get(Counter.LAST_MS) == 0 ? collectedAt(row, collectedMs) : row);
    }

    /**
     * Leaves one row for each value of the labels that name an object. The table is read row by row, so an object whose
     * row is removed and added again meanwhile, as in a reload, may be read twice. The later row is the newer.
     */
    private void keepLastOfEach(CounterSubject subject, String... labels) {
        Map<List<String>, Row> byName = new LinkedHashMap<>();
        rows(subject)
                .forEach(row -> byName.put(Stream.of(labels).map(row::label).toList(), row));
        rows.put(subject, List.copyOf(byName.values()));
    }

    private void replaceAll(CounterSubject subject, UnaryOperator<Row> change) {
        rows.put(subject, rows(subject).stream().map(change).toList());
    }

    private static Row collectedAt(Row volume, long timeMs) {
        List<Counter> counters = volume.subject.counters();
        long[] values = new long[counters.size()];
        Arrays.setAll(values, i -> counters.get(i) == Counter.LAST_MS ? timeMs : volume.get(counters.get(i)));
        return new Row(volume.subject, volume.labels, new CounterValues(counters, values), volume.latency);
    }

    private static boolean includes(Row total, Row traffic) {
        return total.subject == CounterSubject.DEVICE
                ? total.labels.entrySet().containsAll(traffic.labels.entrySet())
                : total.subject == CounterSubject.POLLER && total.get(Counter.POLLER) == traffic.get(Counter.POLLER);
    }

    private static Row plus(Row total, Row traffic) {
        Map<Counter, Long> values = new LinkedHashMap<>(total.values);
        for (Counter counter : CounterSubject.traffic()) {
            values.merge(counter, traffic.get(counter), counter == Counter.MAX_SGES ? Math::max : Long::sum);
        }
        return new Row(total.subject, total.labels, values, total.latency.plus(traffic.latency));
    }

    public List<Row> rows(CounterSubject subject) {
        return Collections.unmodifiableList(rows.getOrDefault(subject, List.of()));
    }

    /** Returns the sum of a counter over all rows of one kind. */
    public long total(CounterSubject subject, Counter counter) {
        return rows(subject).stream().mapToLong(row -> row.get(counter)).sum();
    }
}
