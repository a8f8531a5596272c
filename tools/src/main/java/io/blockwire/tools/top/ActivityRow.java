package io.blockwire.tools.top;

import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.telemetry.LatencySnapshot;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One row of {@code blockwire top}: the I/O of one volume, host or poller (I/O) thread between two counter snapshots.
 * Immutable.
 *
 * @param seconds the length of the interval
 * @param latency the commands answered in the interval, with their bytes and latencies
 * @param sendQueueFill the used fraction of the fullest RDMA send queue; empty if the row has no RDMA connection
 * @param waits how often a command waited for buffers or at a configured limit; empty for a volume
 * @param errors for a volume, its disk errors; for a host or poller, its failed commands
 */
record ActivityRow(
        String name,
        double seconds,
        LatencySnapshot latency,
        OptionalDouble sendQueueFill,
        long workRequests,
        long doorbells,
        OptionalLong waits,
        long errors) {
    /**
     * Returns the table rows for volumes, hosts or poller threads, as {@code subject} selects, highest IOPS first. The
     * connections of a host are summed into one row, and connections that belong to no export are left out.
     */
    static List<ActivityRow> of(
            CounterSubject subject, CounterTableSnapshot before, CounterTableSnapshot now, double seconds) {
        Map<String, CounterTableSnapshot.Row> earlier = before.rows(subject).stream()
                .collect(Collectors.toMap(ActivityRow::keyOf, row -> row, (first, _) -> first));
        Map<String, ActivityRow> byName = new TreeMap<>();
        for (CounterTableSnapshot.Row row : now.rows(subject)) {
            if (subject != CounterSubject.CONNECTION || !row.label("export").isEmpty()) {
                ActivityRow activity = between(earlier.get(keyOf(row)), row, seconds, sendQueueFillOf(row, now));
                byName.merge(activity.name, activity, ActivityRow::plus);
            }
        }
        return byName.values().stream()
                .sorted(Comparator.comparingDouble(ActivityRow::iops).reversed())
                .toList();
    }

    private static String nameOf(CounterTableSnapshot.Row row) {
        return switch (row.subject()) {
            case VOLUME -> row.label("volume");
            case CONNECTION -> row.label("host");
            default -> row.get(Counter.POLLER) + (row.get(Counter.CPU) < 0 ? "" : " on CPU " + row.get(Counter.CPU));
        };
    }

    /** Returns a key that identifies the same volume, connection or poller in two snapshots. */
    private static String keyOf(CounterTableSnapshot.Row row) {
        return String.join(
                " ",
                nameOf(row),
                row.label("peer"),
                row.label("address"),
                row.label("controller"),
                Long.toString(row.get(Counter.QID)));
    }

    /**
     * Returns the used fraction of a connection's RDMA send queue. For a poller thread, returns the highest fraction
     * among its connections.
     */
    private static OptionalDouble sendQueueFillOf(CounterTableSnapshot.Row row, CounterTableSnapshot snapshot) {
        return row.subject() != CounterSubject.POLLER
                ? row.sendQueueFill()
                : snapshot.rows(CounterSubject.CONNECTION).stream()
                        .filter(each -> each.get(Counter.POLLER) == row.get(Counter.POLLER))
                        .flatMapToDouble(each -> each.sendQueueFill().stream())
                        .max();
    }

    /**
     * Computes the activity between two readings of a volume, connection or poller. {@code before} is null if there is
     * no earlier reading. The daemon sums a volume's counters at most ten times a second, so they may be older than the
     * reading. A volume's interval therefore comes from the timestamps in its counters, not from {@code seconds}.
     */
    private static ActivityRow between(
            CounterTableSnapshot.@Nullable Row before,
            CounterTableSnapshot.Row now,
            double seconds,
            OptionalDouble sendQueueFill) {
        ToLongFunction<Counter> delta =
                counter -> Math.max(0, now.get(counter) - (before == null ? 0 : before.get(counter)));
        boolean isVolume = now.subject() == CounterSubject.VOLUME;
        long elapsedMs = isVolume && before != null ? delta.applyAsLong(Counter.LAST_MS) : 0;
        return new ActivityRow(
                nameOf(now),
                elapsedMs > 0 ? elapsedMs / 1e3 : seconds,
                now.latency().since(before == null ? LatencySnapshot.NONE : before.latency()),
                sendQueueFill,
                delta.applyAsLong(Counter.WORK_REQUESTS),
                delta.applyAsLong(Counter.DOORBELLS),
                isVolume
                        ? OptionalLong.empty()
                        : OptionalLong.of(
                                delta.applyAsLong(Counter.BUFFER_WAITS) + delta.applyAsLong(Counter.LIMIT_WAITS)),
                delta.applyAsLong(isVolume ? Counter.ERRORS : Counter.FAILED_COMMANDS));
    }

    private ActivityRow plus(ActivityRow other) {
        return new ActivityRow(
                name,
                seconds,
                latency.plus(other.latency),
                DoubleStream.concat(sendQueueFill.stream(), other.sendQueueFill.stream())
                        .max(),
                workRequests + other.workRequests,
                doorbells + other.doorbells,
                LongStream.concat(waits.stream(), other.waits.stream()).reduce(Long::sum),
                errors + other.errors);
    }

    double iops() {
        return latency.commands() / seconds;
    }
}
