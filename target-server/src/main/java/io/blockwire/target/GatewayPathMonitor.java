package io.blockwire.target;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.core.CommandCores;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.WriteGuard;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells hosts and the operator what the other gateways have done to the volumes in Ceph. It is the conductor's. */
final class GatewayPathMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(GatewayPathMonitor.class);

    private final CommandCores cores;
    private final CoreContext context;
    private final Trace trace;
    private List<Entry> entries = List.of();

    private record Entry(String nqn, ExportTable.VolumeEntry volumeEntry, WriteGuard guard) {}

    GatewayPathMonitor(CommandCores cores, CoreContext context, Trace trace) {
        this.cores = cores;
        this.context = context;
        this.trace = trace;
    }

    /** Call it before the cores get the lineup: what a fenced volume's hosts sent must never reach its successor. */
    void show(ExportTable exportTable) {
        tick();
        entries = new ArrayList<>();
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            exportEntry
                    .volumeEntries()
                    .forEach(volumeEntry -> add(exportEntry.export().nqn(), volumeEntry));
        }
    }

    private void add(String nqn, ExportTable.VolumeEntry volumeEntry) {
        Volume volume = volumeEntry.volume();
        if (volume != null && volume.writeGuard().isShared()) {
            entries.add(new Entry(nqn, volumeEntry, volume.writeGuard()));
            volume.reservations()
                    .onRemoteChange(notices -> context.conductor()
                            .execute(() ->
                                    context.reservationCoordinator().notifyHosts(nqn, volumeEntry.number(), notices)));
        }
    }

    /** Call it ten times a second. */
    void tick() {
        for (Entry entry : entries) {
            if (entry.guard.tick()) {
                announce(entry);
            }
        }
        for (Entry entry : entries) {
            entry.guard.fenceCause().ifPresent(cause -> cores.disconnect(entry.nqn, cause));
        }
    }

    private void announce(Entry entry) {
        cores.onPathChange(entry.nqn, entry.volumeEntry.number());
        String text = switch (entry.guard.pathState()) {
            case OPTIMIZED -> "hosts are to prefer this gateway";
            case NON_OPTIMIZED -> "hosts are to prefer another gateway";
            case INACCESSIBLE ->
                entry.guard.fenceCause().isPresent()
                        ? "hosts must use another gateway"
                        : "Ceph does not answer, so hosts are to try another gateway";
        };
        LOG.info("volume {}: {}", entry.volumeEntry.name(), text);
        trace.add(new Trace.Event(Instant.now(), Trace.Kind.VOLUME, "", "", entry.volumeEntry.name(), text));
    }
}
