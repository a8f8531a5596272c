package io.blockwire.target.telemetry;

import java.util.List;
import java.util.Map;

/** The counters at one moment. Devices and pollers include their traffic. */
public final class Snapshot {
    /** One device, pool, poller or connection. Labels may hold a peer's text. */
    public record Row(Subject subject, Map<String, String> labels, Map<Counter, Long> values) {
        public long get(Counter counter) {
            return values.getOrDefault(counter, 0L);
        }

        public String label(String key) {
            return labels.getOrDefault(key, "");
        }
    }

    private final List<Row> rows;

    Snapshot(List<Row> rows) {
        this.rows = rows;
        for (Row traffic : rows(Subject.TRAFFIC)) {

            rows(Subject.DEVICE).stream()
                    .filter(row -> row.labels.entrySet().containsAll(traffic.labels.entrySet()))
                    .forEach(row -> addTo(row, traffic));
            rows(Subject.POLLER).stream()
                    .filter(row -> row.get(Counter.POLLER) == traffic.get(Counter.POLLER))
                    .forEach(row -> addTo(row, traffic));
        }
    }

    private static void addTo(Row total, Row traffic) {
        for (Counter counter : Subject.traffic()) {
            total.values.merge(counter, traffic.get(counter), counter == Counter.MAX_SGES ? Math::max : Long::sum);
        }
    }

    public List<Row> rows(Subject subject) {
        return rows.stream().filter(row -> row.subject == subject).toList();
    }

    public long total(Subject subject, Counter counter) {
        return rows(subject).stream().mapToLong(row -> row.get(counter)).sum();
    }
}
