package io.blockwire.target.scsi;

import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.Sense;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An I_T nexus (SAM-5): the session of one initiator port with one export, through one listener. It lasts as long as it
 * has a {@link NexusConnection}. The conductor (control-plane) thread creates and changes the nexus. The pollers of its
 * connections read the logical units, the unit attentions and the read-only flag, which are thread-safe.
 */
public final class Nexus {
    private final ScsiControlPlane service;
    private final ScsiTarget target;

    private final ScsiTransport transport;
    private final Port port;
    private final int number;
    private final String host;
    private final String registrant;
    private final boolean authenticated;

    // State that is shared between the conductor (control-plane) thread and the pollers.
    private final UnitAttentions attentions = new UnitAttentions();
    private volatile boolean readOnly;

    /** The visible logical units, indexed by LUN. The array is replaced and never changed. */
    private volatile @Nullable LogicalUnit[] unitsByLun = {};

    // State that only the conductor (control-plane) thread uses.

    /** The volumes to which the host has sent a RESERVE, whether or not it succeeded. */
    private final Set<Volume> reservedVolumes = new HashSet<>();

    private final Map<Integer, CopyJob> copyJobsByListId = new HashMap<>();

    /** For each LUN, the identity of the volume that the host has seen there since it last logged out. */
    private final Map<Integer, LogicalUnit.LunIdentity> knownLuns;

    /** The visible logical units, in LUN order. Nexuses that see all of their target's units share one list. */
    private List<LogicalUnit> visibleUnits = List.of();

    private final List<NexusConnection> connections = new ArrayList<>();

    /** The connections that are closing, and may still have commands at a disk. */
    private final List<NexusConnection> closingConnections = new ArrayList<>();

    private int lastConnectionNumber;

    Nexus(ScsiControlPlane service, ScsiTarget target, Port port, InitiatorPort initiatorPort, int number) {
        this.service = service;
        this.target = target;
        this.port = port;
        this.number = number;
        transport = initiatorPort.transport();
        host = initiatorPort.host();

        authenticated = service.hostRegistry().credentialsOf(host, target.export()) != null;
        readOnly = target.export().isReadOnlyFor(host);
        registrant = initiatorPort.registrant(service.registrantPortName(port));
        knownLuns = service.takeKnownLuns(targetName(), registrant);
        updateUnits(target.units());
        attentions.clearLunsChanged();
        visibleUnits.forEach(unit -> attentions.raise(unit.lun(), Sense.POWER_ON_OR_RESET));
    }

    ScsiControlPlane service() {
        return service;
    }

    ScsiTarget target() {
        return target;
    }

    /** Returns the open connections, oldest first. */
    List<NexusConnection> connections() {
        return List.copyOf(connections);
    }

    NexusConnection connect(ConnectionHandle handle, TaskSet taskSet) {
        connections.add(new NexusConnection(this, handle, taskSet, ++lastConnectionNumber));
        return connections.getLast();
    }

    /** Removes a connection, and returns whether that has ended the nexus. */
    boolean remove(NexusConnection connection) {
        if (!connections.remove(connection)) {
            return false;
        } else if (!connections.isEmpty()) {
            closingConnections.add(connection);
            return false;
        }
        end();
        return true;
    }

    void onClosed(NexusConnection connection) {
        closingConnections.remove(connection);
    }

    /** Returns the connections that may have tasks: the open ones, and those that are closing. */
    Stream<NexusConnection> connectionsWithTasks() {
        return Stream.concat(connections.stream(), closingConnections.stream());
    }

    boolean hasLostConnection() {
        return connections.size() < lastConnectionNumber;
    }

    ScsiTransport transport() {
        return transport;
    }

    Port port() {
        return port;
    }

    int number() {
        return number;
    }

    /** Returns the host's name, as the configuration has it. */
    String host() {
        return host;
    }

    /**
     * Returns the nexus's name in reservations. It stays the same after a new login, and after a restart of the target.
     */
    String registrant() {
        return registrant;
    }

    /** Returns whether the host had to prove a secret when it logged in. */
    boolean isAuthenticated() {
        return authenticated;
    }

    UnitAttentions attentions() {
        return attentions;
    }

    String targetName() {
        return transport.targetName(target.export());
    }

    /** Returns the SCSI target port name (SPC-4). In iSCSI the listener's id in it is the target portal group tag. */
    String targetPortName() {
        return targetName() + ",t,0x" + HexFormat.of().toHexDigits(port.id(), 4);
    }

    /** Returns all the SCSI ports of the export, including the port of this nexus. */
    List<Port> exportPorts() {
        return service.portsOf(target.export());
    }

    /** Returns the logical unit that the host sees under a LUN, or null. Any thread may call it. */
    @Nullable
    LogicalUnit unit(int lun) {
        @Nullable LogicalUnit[] units = unitsByLun;
        return lun >= 0 && lun < units.length ? units[lun] : null;
    }

    /** Returns the logical units that the host sees, in LUN order. */
    List<LogicalUnit> visibleUnits() {
        return visibleUnits;
    }

    /**
     * Makes the export's logical units, given in LUN order, visible to the host. If the host has seen a different
     * volume under a LUN before, that LUN stays hidden until the host logs out. Linux does not notice such a change,
     * and would send the old volume's writes to the new volume.
     */
    void updateUnits(List<LogicalUnit> exported) {
        List<LogicalUnit> before = visibleUnits;

        @Nullable
        LogicalUnit[] byLun =
                new LogicalUnit[exported.isEmpty() ? 0 : exported.getLast().lun() + 1];
        for (LogicalUnit unit : exported) {
            if (knownLuns.computeIfAbsent(unit.lun(), _ -> unit.lunIdentity()).equals(unit.lunIdentity())) {
                byLun[unit.lun()] = unit;
            } else {
                service.log("LUN " + unit.lun() + " is hidden from " + this + ", which has seen another volume there; "
                        + transport.newNexusAdvice());
            }
        }
        unitsByLun = byLun;
        List<LogicalUnit> visible = Stream.of(byLun).flatMap(Stream::ofNullable).toList();
        visibleUnits = visible.size() == exported.size() ? exported : visible;
        if (!visibleUnits.equals(before)) {
            attentions.raiseLunsChanged();
        }
    }

    /** Returns a copy of the map from each LUN to the identity of the volume that the host has seen there. */
    Map<Integer, LogicalUnit.LunIdentity> knownLuns() {
        return new HashMap<>(knownLuns);
    }

    /** Returns whether the configuration lets this host only read the export. */
    boolean isReadOnly() {
        return readOnly;
    }

    /**
     * Makes the host read-only or writable. A change raises a unit attention, because the mode data's WP bit changes.
     */
    void setReadOnly(boolean value) {
        if (readOnly != value) {
            readOnly = value;
            visibleUnits.forEach(unit -> attentions.raise(unit.lun(), Sense.MODE_PARAMETERS_CHANGED));
        }
    }

    /** Returns the running or finished EXTENDED COPY that has this list identifier, or null. */
    @Nullable
    CopyJob copyJob(int listId) {
        return copyJobsByListId.get(listId);
    }

    /**
     * Discards the result of an earlier EXTENDED COPY with this list identifier. Returns false if that copy is still
     * running.
     */
    boolean freeListId(int listId) {
        CopyJob earlier = copyJobsByListId.get(listId);
        if (earlier != null && earlier.isInProgress()) {
            return false;
        }
        copyJobsByListId.remove(listId);
        return true;
    }

    void recordCopyJob(int listId, CopyJob job) {
        copyJobsByListId.put(listId, job);
    }

    /** Records that the host has sent a RESERVE for the volume, so that {@link #end} releases the reservation. */
    void recordReserve(Volume volume) {
        reservedVolumes.add(volume);
    }

    boolean hasEnded() {
        return connections.isEmpty();
    }

    /**
     * Removes the nexus from its target, and releases the nexus's SPC-2 RESERVE reservations. Persistent reservations
     * remain.
     */
    private void end() {
        target.remove(this);
        for (Volume volume : reservedVolumes) {
            CompletableFuture<?> _ = volume.reservations().change(registrant, ReservationTransition::legacyRelease);
        }
    }

    /**
     * Returns, for each connection, a filter with which this nexus's outstanding commands for one LUN can be aborted.
     * {@link Lun#NONE} selects all LUNs.
     */
    Stream<ReservationCoordinator.Selection> selectCommands(int lun) {
        return connections.stream()
                .map(connection -> new ReservationCoordinator.Selection(
                        connection.handle(),
                        command -> command instanceof ScsiCommand scsi && (lun == Lun.NONE || scsi.lun() == lun)));
    }

    @Override
    public String toString() {
        return "the session of " + host + " with " + targetName();
    }
}
