package io.blockwire.tools.status;

import io.blockwire.target.catalog.VolumeMonitor;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.text.Table;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The text output of {@code blockwire status}: a headline, tables, and one line for each problem. It is stateless. */
final class StatusText {
    private StatusText() {}

    static void print(DaemonStatus status, PrintWriter out) {
        out.println(status.headline());
        CounterTableSnapshot counters = status.counters();
        for (Table table : List.of(
                listeners(counters),
                storages(counters),
                volumes(counters),
                devices(counters),
                pools(counters),
                pollers(counters),
                refusals(counters))) {
            if (!table.isEmpty()) {
                out.println();
                table.print(out);
            }
        }
        List<String> problems = problems(counters);
        if (!problems.isEmpty()) {
            out.println();
            problems.forEach(line -> out.println(SafeText.printable(line)));
        }
        out.println();
        if (counters.rows(CounterSubject.CONNECTION).isEmpty()) {
            out.println("no connections");
        } else {
            connections(counters).print(out);
        }
    }

    private static Table listeners(CounterTableSnapshot counters) {
        Table table = new Table("LISTENER", "ANA STATE", "TRUST DOMAIN", "TLS");
        counters.rows(CounterSubject.LISTENER)
                .forEach(row -> table.add(
                        row.label("address"),
                        row.label("ana"),
                        row.label(CounterSubject.DOMAIN_LABEL),
                        labelOrDash(row, "tls")));
        return table;
    }

    private static Table storages(CounterTableSnapshot counters) {
        Table table = new Table("STORAGE", "STATE", "SIZE", "ALLOCATED", "FREE", "PROVISIONED", "SOURCE");
        counters.rows(CounterSubject.STORAGE)
                .forEach(row -> table.add(
                        row.label("storage"),
                        row.label("state"),
                        sizeOrDash(row, Counter.SIZE_BYTES),
                        sizeOrDash(row, Counter.ALLOCATED_BYTES),
                        sizeOrDash(row, Counter.FREE_BYTES),
                        sizeOrDash(row, Counter.PROVISIONED_BYTES),
                        row.label("source")));
        return table;
    }

    private static String sizeOrDash(CounterTableSnapshot.Row row, Counter counter) {
        return row.get(counter) < 0 ? "-" : Sizes.format(row.get(counter));
    }

    private static Table volumes(CounterTableSnapshot counters) {
        Table table =
                new Table("VOLUME", "STATE", "SIZE", "ALLOCATED", "BLOCK SIZE", "I/O MODE", "DISK ERRORS", "SOURCE");
        Comparator<CounterTableSnapshot.Row> order = Comparator.comparing(row -> row.label("subsystem"));
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.VOLUME).stream()
                .sorted(order.thenComparingLong(row -> row.get(Counter.NSID)))
                .toList()) {
            table.add(
                    row.label("volume"),
                    row.label("state")
                            + (row.label("state").equals("online") && row.get(Counter.PREFERRED) == 0
                                    ? ", another gateway preferred"
                                    : "")
                            + (row.get(Counter.READ_ONLY) == 0 ? "" : ", read-only"),
                    Sizes.format(row.get(Counter.SIZE_BYTES)),
                    sizeOrDash(row, Counter.ALLOCATED_BYTES),
                    Long.toString(row.get(Counter.BLOCK_SIZE)),
                    row.label("access").isEmpty() ? "-" : row.label("access") + ", " + row.label("engine"),
                    row.get(Counter.ERRORS),
                    row.label("source"));
        }
        return table;
    }

    private static Table refusals(CounterTableSnapshot counters) {
        Table table = new Table("REFUSED HOST", "FROM", "SUBSYSTEM", "ATTEMPTS", "LAST ATTEMPT", "CAUSE");
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.REFUSAL)) {
            table.add(
                    labelOrDash(row, "host"),
                    row.label("peer"),
                    labelOrDash(row, "subsystem"),
                    row.get(Counter.ATTEMPTS),
                    Instant.ofEpochMilli(row.get(Counter.LAST_MS))
                            .truncatedTo(ChronoUnit.SECONDS)
                            .toString(),
                    row.label("cause"));
        }
        return table;
    }

    private static List<String> problems(CounterTableSnapshot counters) {
        List<String> lines = new ArrayList<>();
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.VOLUME)) {
            String name = row.label("volume");
            if (!row.label("problem").isEmpty()) {
                lines.add("volume " + name + (row.label("state").equals("online") ? ": " : " is offline: ")
                        + row.label("problem"));
            }
            if (row.get(Counter.SYNC_FAILED) != 0) {
                lines.add(VolumeMonitor.lostWritesWarning(name));
            }
        }
        counters.rows(CounterSubject.STORAGE).stream()
                .filter(row -> !row.label("problem").isEmpty())
                .forEach(row -> lines.add("storage " + row.label("storage")
                        + (row.label("state").equals("online") ? ": " : " is offline: ") + row.label("problem")));
        counters.rows(CounterSubject.LISTENER).stream()
                .filter(row -> !row.label("problem").isEmpty())
                .forEach(row -> lines.add("listener " + row.label("address") + " is down: " + row.label("problem")));
        counters.rows(CounterSubject.PROBLEM)
                .forEach(row -> lines.add((row.label("kind").equals("reload")
                                ? "the last reload failed and changed nothing: "
                                : "a configuration fragment has an error, so its exports are not served: ")
                        + row.label("text")));
        long dropped = counters.total(CounterSubject.DAEMON, Counter.DROPPED_LOG_LINES);
        if (dropped > 0) {
            lines.add(dropped + " log lines were dropped, because the program that reads the log fell behind");
        }
        return lines;
    }

    private static Table devices(CounterTableSnapshot counters) {
        Table table = new Table(
                "RDMA DEVICE",
                "TRUST DOMAIN",
                "PROVIDER",
                "NUMA NODE",
                "PDs",
                "MRs",
                "SRQs",
                "CQs",
                "QPs",
                "REFUSED QPs",
                "RDMA READS",
                "RDMA WRITES",
                "WRs/DOORBELL");
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.DEVICE)) {
            table.add(
                    row.label(CounterSubject.DEVICE_LABEL),
                    row.label(CounterSubject.DOMAIN_LABEL),
                    row.label("provider"),
                    valueOrDash(row, Counter.NODE),
                    row.get(Counter.PDS),
                    row.get(Counter.MRS),
                    row.get(Counter.SRQS),
                    row.get(Counter.CQS),
                    row.get(Counter.QPS),
                    row.get(Counter.REFUSED),
                    row.get(Counter.RDMA_READS),
                    row.get(Counter.RDMA_WRITES),
                    workRequestsPerDoorbell(row));
        }
        return table;
    }

    private static Table pools(CounterTableSnapshot counters) {
        Table table = new Table("BUFFER POOL", "TRUST DOMAIN", "NUMA NODE", "PAGES", "USED BY QUEUES", "QUEUE LIMIT");
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.POOL)) {
            table.add(
                    Sizes.format(row.get(Counter.MAPPED_BYTES)),
                    row.label(CounterSubject.DOMAIN_LABEL),
                    valueOrDash(row, Counter.NODE),
                    row.label("pages"),
                    Sizes.format(row.get(Counter.QUEUE_BYTES)),
                    Sizes.format(row.get(Counter.SIZE_BYTES) / 2));
        }
        return table;
    }

    private static Table pollers(CounterTableSnapshot counters) {
        Table table = new Table(
                "POLLER",
                "CPU",
                "NUMA NODE",
                "CONNECTIONS",
                "COMMANDS",
                "FAILED",
                "BUFFERS IN USE",
                "BUFFER WAITS",
                "LIMIT WAITS",
                "WRs/DOORBELL");
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.POLLER)) {
            table.add(
                    row.get(Counter.POLLER),
                    valueOrDash(row, Counter.CPU),
                    valueOrDash(row, Counter.NODE),
                    row.get(Counter.CONNECTIONS),
                    row.get(Counter.COMMANDS),
                    row.get(Counter.FAILED_COMMANDS),
                    Sizes.format(row.get(Counter.BUFFER_BYTES)),
                    row.get(Counter.BUFFER_WAITS),
                    row.get(Counter.LIMIT_WAITS),
                    workRequestsPerDoorbell(row));
        }
        return table;
    }

    private static Table connections(CounterTableSnapshot counters) {
        Table table = new Table(
                "CONNECTION FROM",
                "DEVICE",
                "POLLER",
                "CONTROLLER",
                "QID",
                "DEPTH",
                "SEND QUEUE ASKED",
                "GRANTED",
                "COMMANDS",
                "WRs/DOORBELL",
                "TLS KEY",
                "HOST");
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.CONNECTION)) {
            table.add(
                    row.label("peer"),
                    row.label(CounterSubject.DEVICE_LABEL),
                    row.get(Counter.POLLER),
                    row.label("controller"),
                    row.get(Counter.QID),
                    row.get(Counter.DEPTH),
                    sendQueueSize(row, Counter.ASKED_DEPTH, Counter.ASKED_SGES),
                    sendQueueSize(row, Counter.GRANTED_DEPTH, Counter.GRANTED_SGES),
                    row.get(Counter.COMMANDS),
                    workRequestsPerDoorbell(row),
                    labelOrDash(row, "tls_key"),
                    row.label("host"));
        }
        return table;
    }

    /** Formats an RDMA send queue's size as its depth times the SGEs per work request, or as a dash for TCP. */
    private static String sendQueueSize(CounterTableSnapshot.Row row, Counter depth, Counter sges) {
        return row.get(depth) == 0 ? "-" : row.get(depth) + " x " + row.get(sges) + " SGEs";
    }

    private static Object workRequestsPerDoorbell(CounterTableSnapshot.Row row) {
        long doorbells = row.get(Counter.DOORBELLS);
        return doorbells == 0 ? "-" : Double.valueOf((double) row.get(Counter.WORK_REQUESTS) / doorbells);
    }

    private static String labelOrDash(CounterTableSnapshot.Row row, String key) {
        return row.label(key).isEmpty() ? "-" : row.label(key);
    }

    /** Formats a CPU or NUMA node, or a dash if it is unknown. */
    private static String valueOrDash(CounterTableSnapshot.Row row, Counter counter) {
        return row.get(counter) < 0 ? "-" : Long.toString(row.get(counter));
    }
}
