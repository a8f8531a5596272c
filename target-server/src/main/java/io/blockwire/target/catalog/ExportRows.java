package io.blockwire.target.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps the counter table's rows of exports and of configured hosts, which {@code status --json} lists. The conductor
 * (control-plane) thread owns it.
 *
 * <p>The label {@link #HOSTS_LABEL} has one line for each allowed host: {@link #READ_WRITE} or {@link #READ_ONLY}, and
 * the host's name.
 */
public final class ExportRows {
    public static final String HOSTS_LABEL = "hosts";

    /** The label with the number of an export's allowed hosts. Fewer are listed if the table has no room for them. */
    public static final String HOST_COUNT_LABEL = "host_count";

    public static final char READ_WRITE = '+';
    public static final char READ_ONLY = '-';

    /** The bytes of a row that the values of its labels may take. The rest of its 1 KiB is for the labels' keys. */
    private static final int LABEL_BYTES = 950;

    private final CounterTable table;
    private final Map<String, List<CounterRow>> rowsByExport = new HashMap<>();
    private final List<CounterRow> hostRows = new ArrayList<>();
    private Map<String, HostSettings> hosts = Map.of();
    private int rowsLeft = Limits.STATUS_HOST_ROWS;

    public ExportRows(CounterTable table) {
        this.table = table;
    }

    public void onExports(ExportUpdate update) {
        Map<String, ExportTable.ExportEntry> changed = new LinkedHashMap<>();
        update.after().exports().forEach(entry -> changed.put(entry.export().name(), entry));
        for (ExportTable.ExportEntry old : update.before()) {
            String name = old.export().name();
            ExportTable.ExportEntry now = changed.get(name);
            if (now != null
                    && now.export().equals(old.export())
                    && now.storage().equals(old.storage())) {
                changed.remove(name);
            } else {
                remove(name);
            }
        }
        if (update.whole() && !hosts.equals(update.after().hosts())) {
            setHosts(update.after().hosts());
        }
        changed.values().forEach(this::add);
    }

    private void remove(String name) {
        List<CounterRow> rows = rowsByExport.remove(name);
        if (rows != null) {
            rows.forEach(table::remove);
            rowsLeft += rows.size() - 1;
        }
    }

    private void add(ExportTable.ExportEntry entry) {
        Export export = entry.export();
        Deque<String> lines = new ArrayDeque<>();
        export.hosts().forEach(host -> lines.add((export.isReadOnlyFor(host) ? READ_ONLY : READ_WRITE) + host + "\n"));
        List<CounterRow> rows = new ArrayList<>();
        rows.add(addRow(
                CounterSubject.EXPORT,
                lines,
                Map.of(
                        "export",
                        export.name(),
                        "nqn",
                        export.nqn(),
                        "iqn",
                        export.iqn(),
                        "guid",
                        export.iocGuid(),
                        "storage",
                        entry.storage(),
                        "any_host",
                        String.valueOf(export.anyHost()),
                        HOST_COUNT_LABEL,
                        String.valueOf(lines.size()))));
        for (; !lines.isEmpty() && rowsLeft > 0; rowsLeft--) {
            rows.add(addRow(CounterSubject.EXPORT_HOSTS, lines, Map.of("export", export.name())));
        }
        rowsByExport.put(export.name(), rows);
    }

    /** Adds a row with these labels, and moves as many of the lines into it as fit. */
    private CounterRow addRow(CounterSubject subject, Deque<String> lines, Map<String, String> others) {
        int room = LABEL_BYTES - String.join("", others.values()).getBytes(UTF_8).length;
        StringBuilder text = new StringBuilder();
        while (!lines.isEmpty() && lines.getFirst().getBytes(UTF_8).length <= room) {
            room -= lines.getFirst().getBytes(UTF_8).length;
            text.append(lines.removeFirst());
        }
        Map<String, String> labels = new HashMap<>(others);
        labels.put(HOSTS_LABEL, text.toString());
        return table.add(subject, labels);
    }

    private void setHosts(Map<String, HostSettings> next) {
        hosts = next;
        hostRows.forEach(table::remove);
        rowsLeft += hostRows.size();
        hostRows.clear();
        next.entrySet().stream().limit(rowsLeft).forEach(host -> {
            HostSettings settings = host.getValue();
            CounterRow row = table.add(
                    CounterSubject.HOST,
                    Map.of(
                            "host",
                            host.getKey(),
                            "secret",
                            String.valueOf(settings.credentials() != null),
                            "tls_keys",
                            String.join(" ", settings.security().tlsFingerprints())));
            row.set(Counter.IOPS_LIMIT, settings.rate().iops());
            row.set(Counter.BANDWIDTH_LIMIT, settings.rate().bandwidth());
            row.set(Counter.DEPTH, settings.queueDepth() == HostSettings.UNLIMITED ? 0 : settings.queueDepth());
            row.set(Counter.CONNECTIONS, settings.connections() == HostSettings.UNLIMITED ? 0 : settings.connections());
            hostRows.add(row);
        });
        rowsLeft -= hostRows.size();
    }
}
