package io.blockwire.target.telemetry;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/**
 * A copy of all counters, which any thread may read. The rows of devices and pollers include the sums of their
 * {@link CounterSubject#TRAFFIC} rows.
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
            return values.getOrDefault(counter, 0L);
        }

        public String label(String key) {
            return labels.getOrDefault(key, "");
        }
    }

    private final List<Row> rows;

    CounterTableSnapshot(List<Row> rows) {
        List<Row> traffic = rows.stream()
                .filter(row -> row.subject == CounterSubject.TRAFFIC)
                .toList();
        this.rows = rows.stream()
                .map(row ->
                        traffic.stream().filter(part -> includes(row, part)).reduce(row, CounterTableSnapshot::plus))
                .toList();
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
        return rows.stream().filter(row -> row.subject == subject).toList();
    }

    /** Returns the sum of a counter over all rows of one kind. */
    public long total(CounterSubject subject, Counter counter) {
        return rows(subject).stream().mapToLong(row -> row.get(counter)).sum();
    }
}
