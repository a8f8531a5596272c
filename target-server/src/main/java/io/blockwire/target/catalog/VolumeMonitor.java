package io.blockwire.target.catalog;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.telemetry.LatencySnapshot;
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

/**
 * Reports the state of the volumes to the operator: it keeps each volume's row in the counter table, and writes I/O
 * errors, failed syncs and deleted files to the log and the trace. The conductor (control-plane) thread owns it.
 */
public final class VolumeMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeMonitor.class);
    /** A volume's I/O errors are logged at most once in this many checks, which are a second apart. */
    private static final int CHECKS_BETWEEN_WARNINGS = 10;

    private final CounterTable table;
    private final Trace trace;
    private final String engine;
    /** The counter table rows that report errors in configuration fragments (additional files). */
    private final List<CounterRow> problems = new ArrayList<>();
    /** The monitored volumes, by volume key ({@code NQN/NUMBER}). */
    private Map<String, Entry> entries = new HashMap<>();

    /** One volume's counter table row, and what has been reported of the volume so far. */
    private static final class Entry {
        final ExportTable.VolumeEntry volumeEntry;
        final CounterRow row;
        final Map<String, String> labels;
        final List<LatencyHistogram> latencies;
        /**
         * The sum of the latency histograms' checksums when they were last published. An unchanged sum means that the
         * volume has been idle, so it is skipped.
         */
        long latencyChecksum;

        long errorsLogged;
        /** The calls of {@link VolumeMonitor#check()} that remain before I/O errors may be logged again. */
        int checksUntilWarning;

        Entry(ExportTable.VolumeEntry volumeEntry, CounterRow row, Map<String, String> labels) {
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

    /** {@code engine} names the mechanism that does file and device I/O, such as io_uring. */
    public VolumeMonitor(CounterTable table, Trace trace, String engine) {
        this.trace = trace;
        this.table = table;
        this.engine = engine;
    }

    /** Replaces the counter table rows of the volumes that have changed, and the rows of configuration errors. */
    public void onExportTable(ExportTable exportTable) {
        Map<String, Entry> kept = new HashMap<>();
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            for (ExportTable.VolumeEntry volumeEntry : exportEntry.volumeEntries()) {
                String key = DesiredVolume.key(exportEntry.export(), volumeEntry.number());
                Entry entry = entries.get(key);
                if (entry != null
                        && entry.volumeEntry.equals(volumeEntry)
                        && exportEntry.export().iqn().equals(entry.labels.get("iqn"))) {
                    kept.put(key, entries.remove(key));
                }
            }
        }
        // Remove the old rows first, because the counter table may not have space for both the old and the new rows.
        Map<String, Entry> old = entries;
        old.values().forEach(entry -> table.remove(entry.row));
        entries = kept;
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            exportEntry
                    .volumeEntries()
                    .forEach(volumeEntry -> entries.computeIfAbsent(
                            DesiredVolume.key(exportEntry.export(), volumeEntry.number()),
                            key -> add(exportEntry.export(), volumeEntry, old.get(key))));
        }
        publishLatencies();
        problems.forEach(table::remove);
        problems.clear();
        exportTable.problems().stream()
                .limit(Limits.STATUS_LIST_ENTRIES)
                .forEach(problem -> problems.add(
                        table.add(CounterSubject.PROBLEM, Map.of("kind", "fragment", "text", problem.toString()))));
    }

    private Entry add(Export export, ExportTable.VolumeEntry volumeEntry, @Nullable Entry before) {
        if (volumeEntry.volume() == null || (before != null && before.volumeEntry.volume() == null)) {
            trace(volumeEntry, "the volume is " + (volumeEntry.volume() == null ? volumeEntry.describe() : "online"));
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
                volumeEntry.volume() == null ? volumeEntry.problem() : volumeEntry.deletedFileWarning(),
                "access",
                volumeEntry.ioMode(),
                "engine",
                volumeEntry.ioMode().isEmpty() ? "" : engine,
                "uuid",
                attributes == null
                        ? ""
                        : attributes.identifiers().uuidOr(attributes.identity()).toString(),
                "identity",
                attributes == null ? "" : attributes.identity().toString()));
        CounterRow row = table.add(CounterSubject.VOLUME, labels);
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

    /**
     * Publishes each volume's latencies, summed over the pollers, and whether its path through this target is
     * optimized. Call it ten times a second.
     */
    public void publishLatencies() {
        long nowMs = System.currentTimeMillis();
        for (Entry entry : entries.values()) {
            long checksum = 0;
            for (int i = 0; i < entry.latencies.size(); i++) {
                checksum += entry.latencies.get(i).checksum();
            }
            if (checksum != entry.latencyChecksum) {
                entry.latencyChecksum = checksum;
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

    /** Reports new errors, and returns whether any volume needs {@link Catalog#reconcile}. Call it once a second. */
    public boolean check() {
        boolean needsReconcile = false;
        for (Entry entry : entries.values()) {
            Volume volume = entry.volumeEntry.volume();
            needsReconcile |= volume == null || Catalog.needsReconcile(volume);
            if (volume != null) {
                check(entry, volume);
            }
        }
        return needsReconcile;
    }

    private void check(Entry entry, Volume volume) {
        String name = entry.volumeEntry.name();
        long errors = volume.total(VolumeChannel.Statistic.ERRORS);
        entry.row.set(Counter.ERRORS, errors);
        entry.checksUntilWarning = Math.max(0, entry.checksUntilWarning - 1);
        if (errors > entry.errorsLogged && entry.checksUntilWarning == 0) {
            String text = (errors - entry.errorsLogged) + " operations failed, the last with: "
                    + (volume.lastError() == Errno.ESHUTDOWN
                            ? "the volume is going offline"
                            : Errno.text(volume.lastError()));
            LOG.warn("volume {}: {}", name, text);
            trace(entry.volumeEntry, text);
            entry.errorsLogged = errors;
            entry.checksUntilWarning = CHECKS_BETWEEN_WARNINGS;
        }
        boolean failed = volume.syncs().hasFailed();
        if (failed && entry.row.get(Counter.SYNC_FAILED) == 0) {
            LOG.warn("{}", lostWritesWarning(name));
            trace(entry.volumeEntry, "a sync has failed, so the volume may have lost writes");
        }
        entry.row.set(Counter.SYNC_FAILED, failed ? 1 : 0);
        String warning = entry.volumeEntry.deletedFileWarning();
        if (!warning.isEmpty() && entry.row.get(Counter.IMAGE_DELETED) == 0) {
            LOG.error("volume {}: {}", name, SafeText.printable(warning));
            trace(entry.volumeEntry, warning);
            entry.labels.put("problem", warning);
            table.relabel(entry.row, entry.labels);
            entry.row.set(Counter.IMAGE_DELETED, 1);
        }
    }

    /** Returns the warning for a volume whose sync has failed. */
    public static String lostWritesWarning(String name) {
        return "volume " + name
                + " may have lost writes, so its flushes fail; check its data, then run `blockwire reload --accept "
                + name + "`";
    }
}
