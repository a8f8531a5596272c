package io.blockwire.target.scsi;

import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.ControlQueue;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.Sense;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One initiator port's session with an export, through one listener. */
public final class Nexus {

    final ScsiService service;
    final ScsiTarget target;
    final ConnectionHandle connection;
    final ScsiTransport transport;
    final Port port;
    final int poller;
    final String initiator;
    /** What reservations know it by. It stays the same when the host logs in again, or we restart. */
    final String registrant;

    final UnitAttentions attentions = new UnitAttentions();
    final boolean authenticated;
    volatile boolean readOnly;

    // The control plane's.
    /** The volumes that it has tried to RESERVE. */
    final Set<Volume> reserved = new HashSet<>();
    /** By their list identifiers. */
    final Map<Integer, CopyJob> copies = new HashMap<>();

    boolean ended;
    /** What each LUN was when this host last saw it. */
    final Map<Integer, LogicalUnit.LunIdentity> seen;
    /** The units that it sees, in rising order. Unless one is hidden, all nexuses of a target share the list. */
    private List<LogicalUnit> visible = List.of();
    /** By LUN. Replaced as a whole. */
    private volatile @Nullable LogicalUnit[] units = {};

    // The poller's. A change of reservations may wait for a disk, and a copy for any disk, so each has its own line.
    final ControlQueue controlCommands = new ControlQueue(1);
    final ControlQueue reservationCommands = new ControlQueue(1);
    final InflightLimit copyBacklog;

    Nexus(ScsiService service, ScsiTarget target, ConnectionHandle connection, InitiatorPort initiatorPort) {
        this.service = service;
        this.target = target;
        this.connection = connection;
        transport = initiatorPort.transport();
        initiator = initiatorPort.host();
        port = connection.port();
        authenticated = service.hostRegistry().credentialsOf(initiator) != null;
        readOnly = target.export.isReadOnlyFor(initiator);
        poller = connection.poller();
        registrant = initiatorPort.registrant(service.nameOf(port));
        copyBacklog = service.copyBacklogs.get(poller);
        seen = service.recall(this);
        show(target.units());
        attentions.setLunsChanged(false);
        visibleUnits().forEach(unit -> attentions.raise(unit.lun, Sense.POWER_ON_OR_RESET));
    }

    String targetName() {
        return transport.targetName(target.export);
    }

    /** Any thread may ask. */
    @Nullable
    LogicalUnit unit(int lun) {
        @Nullable LogicalUnit[] all = units;
        return lun >= 0 && lun < all.length ? all[lun] : null;
    }

    /** In rising order. */
    List<LogicalUnit> visibleUnits() {
        return visible;
    }

    /**
     * Takes on the export's units. Another volume under a LUN that this host has known stays hidden until it logs
     * out: Linux does not notice such a change, and would send the new volume the old one's writes.
     */
    void show(List<LogicalUnit> offered) {
        List<LogicalUnit> before = visibleUnits();

        @Nullable LogicalUnit[] next = new LogicalUnit[offered.isEmpty() ? 0 : offered.getLast().lun + 1];
        for (LogicalUnit unit : offered) {
            if (seen.computeIfAbsent(unit.lun, _ -> unit.lunIdentity).equals(unit.lunIdentity)) {
                next[unit.lun] = unit;
            }
        }
        units = next;
        List<LogicalUnit> shown = Stream.of(next).flatMap(Stream::ofNullable).toList();
        visible = shown.size() == offered.size() ? offered : shown;
        if (!visible.equals(before)) {
            attentions.setLunsChanged(true);
        }
    }

    void setReadOnly(boolean value) {
        if (readOnly != value) {
            readOnly = value;
            visibleUnits().forEach(unit -> attentions.raise(unit.lun, Sense.MODE_PARAMETERS_CHANGED));
        }
    }

    /** Its commands for a LUN, or with {@link Lun#NONE} for all. */
    ReservationCoordinator.Selection select(int lun) {
        return new ReservationCoordinator.Selection(
                connection, command -> command instanceof ScsiCommand scsi && (lun == Lun.NONE || scsi.lun == lun));
    }

    @Override
    public String toString() {
        return "the session of " + initiator + " with " + targetName();
    }
}
