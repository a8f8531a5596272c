package io.blockwire.target.scsi;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.volume.Volume;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An export as a SCSI target device (SAM-5): its logical units, and the I_T nexuses of the hosts that are logged in.
 * The conductor (control-plane) thread owns it.
 */
final class ScsiTarget {
    private final Map<String, Nexus> nexusesByRegistrant = new LinkedHashMap<>();
    private Export export;
    private List<LogicalUnit> units = List.of();

    /** Whether the export has volumes, and all of them were offline at the last update. */
    private boolean allVolumesOffline;

    ScsiTarget(Export export) {
        this.export = export;
    }

    Export export() {
        return export;
    }

    /** Returns the logical units in LUN order. A volume that has never been served has no logical unit. */
    List<LogicalUnit> units() {
        return units;
    }

    /**
     * Returns whether hosts must try to log in later: all volumes are offline, or this gateway has just been fenced
     * from one of the volumes.
     */
    boolean isOffline() {
        return allVolumesOffline
                || units.stream()
                        .flatMap(unit -> Stream.ofNullable(unit.volume()))
                        .anyMatch(Volume::isFenced);
    }

    void add(Nexus nexus) {
        nexusesByRegistrant.put(nexus.registrant(), nexus);
    }

    void remove(Nexus nexus) {
        nexusesByRegistrant.remove(nexus.registrant());
    }

    /** Returns the nexus that has this name in reservations, or null if that host is not logged in. */
    @Nullable
    Nexus nexusOf(String registrant) {
        return nexusesByRegistrant.get(registrant);
    }

    /** Returns the nexuses in the order of their logins. */
    Stream<Nexus> nexuses() {
        return nexusesByRegistrant.values().stream();
    }

    /** Applies the export's present configuration and volumes, and raises unit attentions for what has changed. */
    void update(ExportTable.ExportEntry exportEntry) {
        export = exportEntry.export();
        nexuses().forEach(nexus -> nexus.setReadOnly(export.isReadOnlyFor(nexus.host())));
        allVolumesOffline = !exportEntry.volumeEntries().isEmpty()
                && exportEntry.volumeEntries().stream().allMatch(entry -> entry.volume() == null);
        Map<Integer, LogicalUnit> before = units.stream().collect(Collectors.toMap(LogicalUnit::lun, unit -> unit));
        List<LogicalUnit> after = new ArrayList<>();
        for (ExportTable.VolumeEntry entry : exportEntry.volumeEntries()) {
            ExportTable.VolumeAttributes attributes = entry.attributes();
            if (attributes != null) {
                int lun = LogicalUnit.lunOf(entry.number());
                LogicalUnit old = before.get(lun);
                LogicalUnit unit = old != null && old.lunIdentity().equals(LogicalUnit.LunIdentity.of(attributes))
                        ? old
                        : new LogicalUnit(lun, attributes);
                unit.setExport(export);
                for (int code : unit.update(entry.volume(), entry.spec().image() != null, attributes)) {
                    raiseAttention(unit, code, null);
                }
                after.add(unit);
            }
        }
        if (!after.equals(units)) {
            units = after;
            nexuses().forEach(nexus -> nexus.updateUnits(after));
        }
    }

    /** Raises a unit attention with that sense code on every nexus but {@code except}. */
    void raiseAttention(LogicalUnit unit, int code, @Nullable Nexus except) {
        nexuses()
                .filter(nexus -> !nexus.equals(except))
                .forEach(nexus -> nexus.attentions().raise(unit.lun(), code));
    }

    /** Ends the connections of the matching nexuses, after a reload or a target cold reset. */
    void disconnect(Predicate<Nexus> which) {
        disconnect(which, "the host's access has been removed, or another host has reset the target");
    }

    void disconnect(Predicate<Nexus> which, String cause) {
        nexuses()
                .filter(which)
                .flatMap(nexus -> nexus.connections().stream())
                .toList()
                .forEach(connection -> connection.handle().end(cause));
    }
}
