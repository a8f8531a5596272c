package io.blockwire.tools.top;

import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.target.telemetry.Subject;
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

/** What one volume, host or poller did between two looks. What does not apply to it is empty. */
record Activity(
        String name,
        double seconds,
        LatencySnapshot flow,
        OptionalDouble sendQueueFill,
        long workRequests,
        long doorbells,
        OptionalLong waits,
        long errors) {
    /** The busiest first. */
    static List<Activity> of(Subject subject, Snapshot before, Snapshot now, double seconds) {
        Map<String, Snapshot.Row> earlier = before.rows(subject).stream()
                .collect(Collectors.toMap(Activity::keyOf, row -> row, (first, _) -> first));
        Map<String, Activity> byName = new TreeMap<>();
        for (Snapshot.Row row : now.rows(subject)) {
            if (subject != Subject.CONNECTION || !row.label("export").isEmpty()) {
                Activity activity = between(earlier.get(keyOf(row)), row, seconds, fillOf(row, now));
                byName.merge(activity.name, activity, Activity::plus);
            }
        }
        return byName.values().stream()
                .sorted(Comparator.comparingDouble(Activity::iops).reversed())
                .toList();
    }

    private static String nameOf(Snapshot.Row row) {
        return switch (row.subject()) {
            case VOLUME -> row.label("volume");
            case CONNECTION -> row.label("host");
            default -> row.get(Counter.POLLER) + (row.get(Counter.CPU) < 0 ? "" : " on CPU " + row.get(Counter.CPU));
        };
    }

    private static String keyOf(Snapshot.Row row) {
        return String.join(
                " ",
                nameOf(row),
                row.label("peer"),
                row.label("address"),
                row.label("controller"),
                Long.toString(row.get(Counter.QID)));
    }

    private static OptionalDouble fillOf(Snapshot.Row row, Snapshot all) {
        return row.subject() != Subject.POLLER
                ? row.sendQueueFill()
                : all.rows(Subject.CONNECTION).stream()
                        .filter(each -> each.get(Counter.POLLER) == row.get(Counter.POLLER))
                        .flatMapToDouble(each -> each.sendQueueFill().stream())
                        .max();
    }

    /** A volume's figures are added up ten times a second, so its row says how old they are. */
    private static Activity between(
            Snapshot.@Nullable Row before, Snapshot.Row now, double seconds, OptionalDouble fill) {
        ToLongFunction<Counter> gain =
                counter -> Math.max(0, now.get(counter) - (before == null ? 0 : before.get(counter)));
        boolean volume = now.subject() == Subject.VOLUME;
        long ms = volume && before != null ? gain.applyAsLong(Counter.LAST_MS) : 0;
        return new Activity(
                nameOf(now),
                ms > 0 ? ms / 1e3 : seconds,
                now.flow().since(before == null ? LatencySnapshot.NONE : before.flow()),
                fill,
                gain.applyAsLong(Counter.WORK_REQUESTS),
                gain.applyAsLong(Counter.DOORBELLS),
                volume
                        ? OptionalLong.empty()
                        : OptionalLong.of(
                                gain.applyAsLong(Counter.BUFFER_WAITS) + gain.applyAsLong(Counter.LIMIT_WAITS)),
                gain.applyAsLong(volume ? Counter.ERRORS : Counter.FAILED_COMMANDS));
    }

    private Activity plus(Activity other) {
        return new Activity(
                name,
                seconds,
                flow.plus(other.flow),
                DoubleStream.concat(sendQueueFill.stream(), other.sendQueueFill.stream())
                        .max(),
                workRequests + other.workRequests,
                doorbells + other.doorbells,
                LongStream.concat(waits.stream(), other.waits.stream()).reduce(Long::sum),
                errors + other.errors);
    }

    double iops() {
        return flow.commands() / seconds;
    }
}
