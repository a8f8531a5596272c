package io.blockwire.target.catalog;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.text.SafeText;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the operator about the volumes, in the counters and in the log. It belongs to the conductor. */
public final class VolumeMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeMonitor.class);
    private static final int CHECKS_BETWEEN_WARNINGS = 10;

    private final CounterTable table;
    private final Trace trace;
    private final String engine;
    private final List<Counters> problems = new ArrayList<>();
    private Map<String, Entry> entries = new HashMap<>();

    private static final class Entry {
        final ExportTable.VolumeEntry volumeEntry;
        final Counters row;
        final Map<String, String> labels;
        final List<LatencyHistogram> latencies;
        long flowChecksum;
        long errorsLogged;
        int quietChecks;

        Entry(ExportTable.VolumeEntry volumeEntry, Counters row, Map<String, String> labels) {
            this.labels = labels;
            this.volumeEntry = volumeEntry;
            this.row = row;
            latencies = volumeEntry.volume() == null
                    ? List.of()
                    : volumeEntry.volume().latencies();
            latencies.forEach(latency -> latency.setVolume(volumeEntry.name()));
            errorsLogged =
                    volumeEntry.volume() == null ? 0 : volumeEntry.volume().total(VolumeChannel.Statistic.ERRORS);
        }
    }

    /** {@code engine} is what does the I/O of files and devices. */
    public VolumeMonitor(CounterTable table, Trace trace, String engine) {
        this.trace = trace;
        this.table = table;
        this.engine = engine;
    }

    public void show(ExportTable exportTable) {
        Map<String, Entry> kept = new HashMap<>();
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            for (ExportTable.VolumeEntry volumeEntry : exportEntry.volumeEntries()) {
                String slot = DesiredVolume.slot(exportEntry.export(), volumeEntry.number());
                Entry entry = entries.get(slot);
                if (entry != null
                        && entry.volumeEntry.equals(volumeEntry)
                        && exportEntry.export().iqn().equals(entry.labels.get("iqn"))) {
                    kept.put(slot, entries.remove(slot));
                }
            }
        }
        // The old rows go first: the table has no room for both.
        Map<String, Entry> old = entries;
        old.values().forEach(entry -> table.remove(entry.row));
        entries = kept;
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            exportEntry
                    .volumeEntries()
                    .forEach(volumeEntry -> entries.computeIfAbsent(
                            DesiredVolume.slot(exportEntry.export(), volumeEntry.number()),
                            slot -> add(exportEntry.export(), volumeEntry, old.get(slot))));
        }
        publishLatencies();
        problems.forEach(table::remove);
        problems.clear();
        exportTable.problems().stream()
                .limit(Limits.LISTED)
                .forEach(problem -> problems.add(
                        table.add(Subject.PROBLEM, Map.of("kind", "fragment", "text", problem.toString()))));
    }

    private Entry add(Export export, ExportTable.VolumeEntry volumeEntry, @Nullable Entry before) {
        if (volumeEntry.volume() == null || (before != null && before.volumeEntry.volume() == null)) {
            trace(volumeEntry, "it is " + (volumeEntry.volume() == null ? volumeEntry.describe() : "online"));
        }
        ExportTable.VolumeAttributes attributes = volumeEntry.attributes();
        Map<String, String> labels = new HashMap<>(Map.of(
                "volume",
                volumeEntry.name(),
                "subsystem",
                export.nqn(),
                "iqn",
                export.iqn(),
                "source",
                volumeEntry.spec().source(),
                "state",
                volumeEntry.volume() == null ? "offline" : "online",
                "problem",
                volumeEntry.volume() == null ? volumeEntry.problem() : volumeEntry.danger(),
                "access",
                volumeEntry.access(),
                "engine",
                volumeEntry.access().isEmpty() ? "" : engine,
                "uuid",
                attributes == null
                        ? ""
                        : attributes.identifiers().uuidOr(attributes.identity()).toString(),
                "identity",
                attributes == null ? "" : attributes.identity().toString()));
        Counters row = table.add(Subject.VOLUME, labels);
        row.set(Counter.NSID, volumeEntry.number());
        row.set(Counter.READ_ONLY, volumeEntry.spec().readOnly() ? 1 : 0);
        if (attributes != null) {
            row.set(Counter.SIZE_BYTES, attributes.size());
            row.set(Counter.BLOCK_SIZE, attributes.blockSize());
        }
        return new Entry(volumeEntry, row, labels);
    }

    private void trace(ExportTable.VolumeEntry volumeEntry, String text) {
        trace.add(new Trace.Event(Instant.now(), Trace.Kind.VOLUME, "", "", volumeEntry.name(), text));
    }

    /** Adds up what each poller has counted. Call it ten times a second. */
    public void publishLatencies() {
        long nowMs = System.currentTimeMillis();
        for (Entry entry : entries.values()) {
            long checksum = 0;
            for (int i = 0; i < entry.latencies.size(); i++) {
                checksum += entry.latencies.get(i).checksum();
            }
            if (checksum != entry.flowChecksum) {
                entry.flowChecksum = checksum;
                entry.row.latency.set(entry.latencies.stream()
                        .map(LatencyHistogram::read)
                        .reduce(LatencySnapshot.NONE, LatencySnapshot::plus));
            }
            entry.row.set(Counter.PREFERRED, isPreferred(entry.volumeEntry.volume()) ? 1 : 0);
            entry.row.set(Counter.LAST_MS, nowMs);
        }
    }

    private static boolean isPreferred(@Nullable Volume volume) {
        return volume != null && volume.pathState() == PathState.OPTIMIZED;
    }

    /** Call it once a second. Returns whether the catalog has something to {@link Catalog#reconcile tend}. */
    public boolean check() {
        boolean needsTending = false;
        for (Entry entry : entries.values()) {
            Volume volume = entry.volumeEntry.volume();
            needsTending |= volume == null || Catalog.needsTending(volume);
            if (volume != null) {
                check(entry, volume);
            }
        }
        return needsTending;
    }

    private void check(Entry entry, Volume volume) {
        String name = entry.volumeEntry.name();
        long errors = volume.total(VolumeChannel.Statistic.ERRORS);
        entry.row.set(Counter.ERRORS, errors);
        entry.quietChecks = Math.max(0, entry.quietChecks - 1);
        if (errors > entry.errorsLogged && entry.quietChecks == 0) {
            String text = (errors - entry.errorsLogged) + " operations failed, the last with: "
                    + (volume.lastError() == Errno.ESHUTDOWN
                            ? "the volume is going offline"
                            : Errno.text(volume.lastError()));
            LOG.warn("volume {}: {}", name, text);
            trace(entry.volumeEntry, text);
            entry.errorsLogged = errors;
            entry.quietChecks = CHECKS_BETWEEN_WARNINGS;
        }
        boolean failed = volume.syncs().hasFailed();
        if (failed && entry.row.get(Counter.SYNC_FAILED) == 0) {
            LOG.warn("{}", lostWrites(name));
            trace(entry.volumeEntry, "a sync has failed, so it may have lost writes");
        }
        entry.row.set(Counter.SYNC_FAILED, failed ? 1 : 0);
        String danger = entry.volumeEntry.danger();
        if (!danger.isEmpty() && entry.row.get(Counter.IMAGE_DELETED) == 0) {
            LOG.error("volume {}: {}", name, SafeText.printable(danger));
            trace(entry.volumeEntry, danger);
            entry.labels.put("problem", danger);
            table.relabel(entry.row, entry.labels);
            entry.row.set(Counter.IMAGE_DELETED, 1);
        }
    }

    public static String lostWrites(String name) {
        return "volume " + name
                + " may have lost writes, so its flushes fail; check its data, then run `blockwire reload --accept "
                + name + "`";
    }
}
