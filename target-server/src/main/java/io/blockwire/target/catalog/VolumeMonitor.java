package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.Rate;
import io.blockwire.target.telemetry.ChangeFlags;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.LatencySnapshot;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.telemetry.VolumeActivity;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.text.SafeText;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports the state of the volumes to the operator: it keeps each volume's row in the counter table, and writes I/O
 * errors, failed syncs and deleted files to the log and the trace. The conductor (control-plane) thread owns it.
 *
 * <p>It looks only at the volumes that have told their {@link VolumeActivity} of a change, and at RBD volumes, whose
 * state other machines change. So an idle local volume costs nothing.
 */
public final class VolumeMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeMonitor.class);
    /** A volume's I/O errors are logged at most once in this many checks, which are a second apart. */
    private static final int CHECKS_BETWEEN_WARNINGS = 10;
    /** While all volumes are idle, their time of collection is renewed only this often: each renewal is a write. */
    private static final long IDLE_COLLECTION_MS = 1000;

    private final CounterTable table;
    private final Trace trace;
    private final String engine;
    /** The counter table rows that report errors in configuration fragments (additional files). */
    private final List<CounterRow> problems = new ArrayList<>();
    /** The monitored volumes by name. A volume keeps its row for as long as its name is configured. */
    private final Map<String, Entry> entries = new HashMap<>();

    /** The monitored volumes by slot, which is a volume's index in {@link #changes} and in the sets below. */
    private final Map<Integer, Entry> bySlot = new HashMap<>();

    private final BitSet usedSlots = new BitSet();
    private final ChangeFlags changes = new ChangeFlags(Limits.VOLUMES);
    private final CounterRow collection;

    /** The volumes for the next {@link #check}. */
    private final BitSet toCheck = new BitSet();

    /** The volumes that had changed at the last {@link #publish}, and so need another look: see {@link ChangeFlags}. */
    private BitSet changedBefore = new BitSet();

    private final Set<Entry> onlineRbd = new LinkedHashSet<>();

    /** One volume's counter table row, and what has been reported of the volume so far. */
    private static final class Entry {
        final int slot;
        final CounterRow row;
        ExportTable.VolumeEntry volumeEntry;
        Map<String, String> labels;
        long errorsLogged;
        /** The calls of {@link VolumeMonitor#check()} that remain before I/O errors may be logged again. */
        int checksUntilWarning;

        Entry(int slot, CounterRow row, ExportTable.VolumeEntry volumeEntry, Map<String, String> labels) {
            this.slot = slot;
            this.row = row;
            this.volumeEntry = volumeEntry;
            this.labels = labels;
        }
    }

    /** {@code engine} names the mechanism that does file and device I/O, such as io_uring. */
    public VolumeMonitor(CounterTable table, Trace trace, String engine) {
        this.trace = trace;
        this.table = table;
        this.engine = engine;
        collection = table.add(CounterSubject.VOLUME_COLLECTION, Map.of());
    }

    /** Updates the counter table rows of the volumes that have changed, and the rows of configuration errors. */
    public void onExports(ExportUpdate update) {
        ExportTable exportTable = update.after();
        // Remove the old rows first, because there may not be space for both the old and the new rows.
        Set<String> names =
                exportTable.volumeEntries().map(ExportTable.VolumeEntry::name).collect(Collectors.toSet());
        update.volumesBefore()
                .filter(old -> !names.contains(old.name()))
                .forEach(old -> remove(requireNonNull(entries.get(old.name()))));
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            exportEntry.volumeEntries().forEach(volumeEntry -> update(exportEntry, volumeEntry));
        }
        if (!update.whole()) {
            return;
        }
        int _ = publish();
        problems.forEach(table::remove);
        problems.clear();
        exportTable.problems().stream()
                .limit(Limits.STATUS_LIST_ENTRIES)
                .forEach(problem -> problems.add(
                        table.add(CounterSubject.PROBLEM, Map.of("kind", "fragment", "text", problem.toString()))));
    }

    private void remove(Entry entry) {
        table.remove(entry.row);
        entries.remove(entry.volumeEntry.name());
        bySlot.remove(entry.slot);
        usedSlots.clear(entry.slot);
        onlineRbd.remove(entry);
    }

    private void update(ExportTable.ExportEntry exportEntry, ExportTable.VolumeEntry volumeEntry) {
        Export export = exportEntry.export();
        Rate rate = export.rateOf(volumeEntry.number());
        Entry entry = entries.get(volumeEntry.name());
        ExportTable.VolumeEntry before = entry == null ? null : entry.volumeEntry;
        if (entry == null) {
            Map<String, String> labels = labelsOf(exportEntry, volumeEntry);
            entry = new Entry(usedSlots.nextClearBit(0), table.add(CounterSubject.VOLUME, labels), volumeEntry, labels);
            entries.put(volumeEntry.name(), entry);
            bySlot.put(entry.slot, entry);
            usedSlots.set(entry.slot);
        } else if (volumeEntry.equals(before)
                && rate.equals(new Rate(entry.row.get(Counter.IOPS_LIMIT), entry.row.get(Counter.BANDWIDTH_LIMIT)))
                && export.nqn().equals(entry.labels.get("subsystem"))
                && export.iqn().equals(entry.labels.get("iqn"))) {
            return;
        } else {
            entry.volumeEntry = volumeEntry;
            entry.labels = labelsOf(exportEntry, volumeEntry);
            table.relabel(entry.row, entry.labels);
        }
        Volume volume = volumeEntry.volume();
        if (volume == null || (before != null && before.volume() == null)) {
            trace(volumeEntry, "the volume is " + (volume == null ? volumeEntry.describe() : "online"));
        }
        if (before == null || !Objects.equals(before.volume(), volume)) {
            startCounting(entry, volume);
        }
        ExportTable.VolumeAttributes attributes = volumeEntry.attributes();
        entry.row.set(Counter.NSID, volumeEntry.number());
        entry.row.set(Counter.READ_ONLY, volumeEntry.spec().readOnly() ? 1 : 0);
        entry.row.set(Counter.SIZE_BYTES, attributes == null ? 0 : attributes.size());
        entry.row.set(Counter.BLOCK_SIZE, attributes == null ? 0 : attributes.blockSize());
        entry.row.set(Counter.PREFERRED, isPreferred(volume) ? 1 : 0);
        entry.row.set(Counter.IOPS_LIMIT, rate.iops());
        entry.row.set(Counter.BANDWIDTH_LIMIT, rate.bandwidth());
        publishAllocation(entry);
        if (volume != null && volumeEntry.spec().image() != null) {
            onlineRbd.add(entry);
        } else {
            onlineRbd.remove(entry);
        }
    }

    private static void publishAllocation(Entry entry) {
        Volume volume = entry.volumeEntry.volume();
        long allocated = volume == null ? -1 : volume.allocatedBytes();
        entry.row.setIfChanged(Counter.ALLOCATED_BYTES, allocated);
        entry.row.setIfChanged(
                Counter.FREE_BYTES, allocated < 0 ? -1 : Math.max(0, entry.row.get(Counter.SIZE_BYTES) - allocated));
    }

    /** Makes a row that of a volume that has just been opened, or that is offline if {@code volume} is null. */
    private void startCounting(Entry entry, @Nullable Volume volume) {
        Stream.of(Counter.ERRORS, Counter.SYNC_FAILED, Counter.IMAGE_DELETED)
                .forEach(counter -> entry.row.set(counter, 0));
        entry.errorsLogged = volume == null ? 0 : volume.total(VolumeChannel.Statistic.ERRORS);
        entry.checksUntilWarning = 0;
        ChangeFlags.Flag flag = changes.flag(entry.slot);
        if (volume != null) {
            volume.activity().reportTo(flag, entry.volumeEntry.name());
        }
        flag.onChange();
    }

    private Map<String, String> labelsOf(ExportTable.ExportEntry exportEntry, ExportTable.VolumeEntry volumeEntry) {
        Export export = exportEntry.export();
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
        labels.put("storage", exportEntry.storage());
        return labels;
    }

    private void trace(ExportTable.VolumeEntry volumeEntry, String text) {
        trace.add(new Trace.Event(Instant.now(), Trace.Kind.VOLUME, "", "", volumeEntry.name(), text));
    }

    /**
     * Publishes the latencies of the volumes that have had I/O, summed over the pollers, and whether the path to each
     * RBD volume through this target is optimized. Call it several times a second. Returns how many volumes it has
     * summed.
     */
    public int publish() {
        long nowMs = System.currentTimeMillis();
        BitSet due = changedBefore;
        changedBefore = new BitSet();
        changes.take(usedSlots.length(), changedBefore::set);
        due.or(changedBefore);
        due.and(usedSlots);
        for (int slot = due.nextSetBit(0); slot >= 0; slot = due.nextSetBit(slot + 1)) {
            Entry entry = requireNonNull(bySlot.get(slot));
            Volume volume = entry.volumeEntry.volume();
            entry.row.latency.set(
                    volume == null ? LatencySnapshot.NONE : volume.activity().latency());
            // 0 stands for the time in the collection's row.
            entry.row.set(Counter.LAST_MS, changedBefore.get(slot) ? nowMs : 0);
        }
        toCheck.or(due);
        for (Entry entry : onlineRbd) {
            entry.row.setIfChanged(Counter.PREFERRED, isPreferred(entry.volumeEntry.volume()) ? 1 : 0);
        }
        if (!due.isEmpty() || Math.abs(nowMs - collection.get(Counter.LAST_MS)) >= IDLE_COLLECTION_MS) {
            collection.set(Counter.LAST_MS, nowMs);
        }
        return due.cardinality();
    }

    private static boolean isPreferred(@Nullable Volume volume) {
        return volume != null && volume.pathState() == PathState.OPTIMIZED;
    }

    /**
     * Reports new errors, and returns whether an online volume needs {@link Catalog#reconcile}. Call it once a second.
     */
    public boolean check() {
        boolean any = false;
        onlineRbd.forEach(entry -> toCheck.set(entry.slot));
        toCheck.and(usedSlots);
        for (int slot = toCheck.nextSetBit(0); slot >= 0; slot = toCheck.nextSetBit(slot + 1)) {
            Entry entry = requireNonNull(bySlot.get(slot));
            Volume volume = entry.volumeEntry.volume();
            boolean needsReconcile = volume != null && Catalog.needsReconcile(volume);
            if (volume != null) {
                check(entry, volume);
            }
            toCheck.set(slot, needsReconcile || entry.checksUntilWarning > 0);
            any |= needsReconcile;
        }
        return any;
    }

    private void check(Entry entry, Volume volume) {
        String name = entry.volumeEntry.name();
        long errors = volume.total(VolumeChannel.Statistic.ERRORS);
        entry.row.setIfChanged(Counter.ERRORS, errors);
        publishAllocation(entry);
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
        entry.row.setIfChanged(Counter.SYNC_FAILED, failed ? 1 : 0);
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
