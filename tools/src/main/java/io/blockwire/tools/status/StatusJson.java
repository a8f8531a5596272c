package io.blockwire.tools.status;

import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.EnumNames;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The output of {@code blockwire status --json}. Its keys are a stable interface, which docs/commands.md lists.
 * Stateless.
 */
final class StatusJson {
    private StatusJson() {}

    static void print(DaemonStatus status, PrintWriter out) {
        Map<String, Object> root = new LinkedHashMap<>();
        root.put("state", EnumNames.name(status.state()));
        root.put("pid", status.pid());
        root.put("started", status.started().toString());
        root.put("heartbeat", status.lastHeartbeat().toString());
        root.put(
                Counter.DROPPED_LOG_LINES.key(),
                status.counters().total(CounterSubject.DAEMON, Counter.DROPPED_LOG_LINES));
        for (CounterSubject subject : List.of(
                CounterSubject.DEVICE,
                CounterSubject.POOL,
                CounterSubject.POLLER,
                CounterSubject.CONNECTION,
                CounterSubject.LISTENER,
                CounterSubject.VOLUME,
                CounterSubject.REFUSAL,
                CounterSubject.PROBLEM)) {
            root.put(
                    EnumNames.name(subject) + "s",
                    status.counters().rows(subject).stream()
                            .map(StatusJson::object)
                            .toList());
        }
        out.println(Json.format(root));
    }

    private static Map<String, Object> object(CounterTableSnapshot.Row row) {
        Map<String, Object> object = new LinkedHashMap<>(row.labels());
        row.values().forEach((counter, value) -> object.put(counter.key(), value));
        return object;
    }
}
