package io.blockwire.target;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.core.CommandCores;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Watches the volumes that this target shares with other Ceph gateways. It reports changes of path state to hosts and
 * to the log, forwards reservation notices from other gateways, and disconnects an export's hosts when this gateway is
 * fenced (blocklisted in Ceph) for one of its volumes. The conductor (control-plane) thread owns it.
 */
final class CephPathStateMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(CephPathStateMonitor.class);

    private final CommandCores cores;
    private final CoreContext context;
    private final Trace trace;
    /** The shared volumes, by volume name. */
    private final Map<String, Entry> entries = new LinkedHashMap<>();

    private record Entry(String nqn, ExportTable.VolumeEntry volumeEntry, WriteGuard guard) {}

    CephPathStateMonitor(CommandCores cores, CoreContext context, Trace trace) {
        this.cores = cores;
        this.context = context;
        this.trace = trace;
    }

    /**
     * Starts to watch the shared volumes of an update. Call it before the NVMe and SCSI command cores get the update.
     * It may hold a volume that was reopened after fencing, and that volume's hosts must be disconnected before their
     * old commands can reach it.
     */
    void onExports(ExportUpdate update) {
        tick(update.volumesBefore()
                .flatMap(old -> Stream.ofNullable(entries.remove(old.name())))
                .toList());
        for (ExportTable.ExportEntry exportEntry : update.after().exports()) {
            exportEntry
                    .volumeEntries()
                    .forEach(volumeEntry -> add(exportEntry.export().nqn(), volumeEntry));
        }
    }

    private void add(String nqn, ExportTable.VolumeEntry volumeEntry) {
        Volume volume = volumeEntry.volume();
        if (volume != null && volume.writeGuard().isShared()) {
            entries.put(volumeEntry.name(), new Entry(nqn, volumeEntry, volume.writeGuard()));
            volume.reservations()
                    .onRemoteChange(notices -> context.conductor()
                            .execute(() ->
                                    context.reservationCoordinator().notifyHosts(nqn, volumeEntry.number(), notices)));
        }
    }

    /**
     * Runs the timers of each shared volume's {@link WriteGuard}, reports changes of ANA or ALUA state, and disconnects
     * the hosts of fenced volumes. Call it ten times a second.
     */
    void tick() {
        tick(entries.values());
    }

    private void tick(Collection<Entry> due) {
        for (Entry entry : due) {
            if (entry.guard.tick()) {
                reportPathState(entry);
            }
        }
        for (Entry entry : due) {
            entry.guard.fenceCause().ifPresent(cause -> cores.disconnect(entry.nqn, cause));
        }
    }

    boolean hasSharedVolumes() {
        return !entries.isEmpty();
    }

    private void reportPathState(Entry entry) {
        cores.onPathChange(entry.nqn, entry.volumeEntry.number());
        String text = switch (entry.guard.pathState()) {
            case OPTIMIZED -> "hosts are told to prefer this gateway";
            case NON_OPTIMIZED -> "hosts are told to prefer another gateway";
            case INACCESSIBLE ->
                entry.guard.fenceCause().isPresent()
                        ? "this gateway is fenced, so hosts must use another gateway"
                        : "Ceph does not answer, so hosts are told to try another gateway";
        };
        LOG.info("volume {}: {}", entry.volumeEntry.name(), text);
        trace.add(new Trace.Event(Instant.now(), Trace.Kind.VOLUME, "", "", entry.volumeEntry.name(), text));
    }
}
