package io.blockwire.target.scsi;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.core.Port;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Sense;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An export as a SCSI target device: its logical units, and the hosts that are logged in. The control plane's. */
final class ScsiTarget {
    /** By what reservations know them by. */
    final Map<String, Nexus> nexuses = new LinkedHashMap<>();

    Export export;
    private List<LogicalUnit> units = List.of();
    private boolean down;

    ScsiTarget(Export export) {
        this.export = export;
    }

    /** In rising order. A volume that has never been served has none. */
    List<LogicalUnit> units() {
        return units;
    }

    /** Whether it has volumes and all of them are offline, or one has just been fenced. */
    boolean isDown() {
        return down
                || units.stream()
                        .flatMap(unit -> Stream.ofNullable(unit.volume))
                        .anyMatch(Volume::isFenced);
    }

    boolean welcomes(String initiator, Port port) {
        return HostAccess.allows(export, initiator, port);
    }

    /** Takes on what is offered now, and tells the hosts what has changed. */
    void update(ExportTable.ExportEntry exportEntry) {
        export = exportEntry.export();
        nexuses.values().forEach(nexus -> nexus.setReadOnly(export.isReadOnlyFor(nexus.initiator)));
        down = !exportEntry.volumeEntries().isEmpty()
                && exportEntry.volumeEntries().stream().allMatch(volumeEntry -> volumeEntry.volume() == null);
        Map<Integer, LogicalUnit> before = units.stream().collect(Collectors.toMap(unit -> unit.lun, unit -> unit));
        List<LogicalUnit> next = new ArrayList<>();
        for (ExportTable.VolumeEntry offered : exportEntry.volumeEntries()) {
            ExportTable.VolumeAttributes attributes = offered.attributes();
            if (attributes != null) {
                int lun = offered.number() - 1;
                LogicalUnit old = before.get(lun);
                LogicalUnit unit = old != null && old.lunIdentity.equals(LogicalUnit.LunIdentity.of(attributes))
                        ? old
                        : new LogicalUnit(lun, attributes);
                if (unit.setVolume(offered.volume(), offered.spec().image() != null)) {
                    raise(unit, Sense.ACCESS_STATE_CHANGED, null);
                }
                reshape(unit, attributes);
                next.add(unit);
            }
        }
        if (!next.equals(units)) {
            units = next;
            nexuses.values().forEach(nexus -> nexus.show(next));
        }
    }

    private void reshape(LogicalUnit unit, ExportTable.VolumeAttributes attributes) {
        ExportTable.VolumeAttributes old = unit.attributes;
        unit.attributes = attributes;
        if (old.size() != attributes.size()) {
            raise(unit, Sense.CAPACITY_CHANGED, null);
        }
        if (old.readOnly() != attributes.readOnly()) {
            raise(unit, Sense.MODE_PARAMETERS_CHANGED, null);
        }
    }

    void raise(LogicalUnit unit, int code, @Nullable Nexus except) {
        nexuses.values().stream()
                .filter(nexus -> !nexus.equals(except))
                .forEach(nexus -> nexus.attentions.raise(unit.lun, code));
    }

    void disconnect(Predicate<Nexus> which) {
        disconnect(which, "a reload has removed its access, or the target was reset");
    }

    void disconnect(Predicate<Nexus> which, String cause) {
        nexuses.values().stream().filter(which).toList().forEach(nexus -> nexus.connection.end(cause));
    }
}
