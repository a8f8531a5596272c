package io.blockwire.tools.status;

import io.blockwire.target.catalog.ExportRows;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.EnumNames;
import java.io.PrintWriter;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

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
                CounterSubject.STORAGE,
                CounterSubject.HOST,
                CounterSubject.REFUSAL,
                CounterSubject.PROBLEM)) {
            root.put(
                    EnumNames.name(subject) + "s",
                    status.counters().rows(subject).stream()
                            .map(StatusJson::object)
                            .toList());
        }
        root.put("exports", exports(status.counters()));
        out.println(Json.format(root));
    }

    private static List<Object> exports(CounterTableSnapshot counters) {
        Map<String, String> hostsByExport = Stream.of(CounterSubject.EXPORT, CounterSubject.EXPORT_HOSTS)
                .flatMap(subject -> counters.rows(subject).stream())
                .collect(Collectors.groupingBy(
                        row -> row.label("export"),
                        Collectors.mapping(row -> row.label(ExportRows.HOSTS_LABEL), Collectors.joining())));
        return counters.rows(CounterSubject.EXPORT).stream()
                .sorted(Comparator.comparing(row -> row.label("export")))
                .<Object>map(row -> {
                    List<?> hosts = hostsByExport
                            .getOrDefault(row.label("export"), "")
                            .lines()
                            .filter(line -> !line.isEmpty())
                            .distinct()
                            .sorted(Comparator.comparing(line -> line.substring(1)))
                            .map(line -> Json.object(
                                    "host", line.substring(1), "read_only", line.charAt(0) == ExportRows.READ_ONLY))
                            .toList();
                    return Json.object(
                            "export",
                            row.label("export"),
                            "nqn",
                            row.label("nqn"),
                            "iqn",
                            row.label("iqn"),
                            "srp_ioc_guid",
                            row.label("guid"),
                            "storage",
                            row.label("storage"),
                            "any_host",
                            Boolean.valueOf(row.label("any_host")),
                            "hosts",
                            hosts,
                            "hosts_complete",
                            row.label(ExportRows.HOST_COUNT_LABEL).equals(String.valueOf(hosts.size())));
                })
                .toList();
    }

    private static Map<String, Object> object(CounterTableSnapshot.Row row) {
        Map<String, Object> object = new LinkedHashMap<>(row.labels());
        row.values().forEach((counter, value) -> object.put(counter.key(), value));
        object.computeIfPresent("secret", (_, text) -> Boolean.valueOf(text.toString()));
        object.computeIfPresent(
                "tls_keys",
                (_, text) -> text.toString().isEmpty()
                        ? List.of()
                        : List.of(text.toString().split(" ")));
        return object;
    }
}
