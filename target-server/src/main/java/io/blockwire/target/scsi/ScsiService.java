package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.InflightLimit;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.Transition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.Sense;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/** The core's control plane: which targets there are, who may log in to them, and resets. It runs on one thread. */
public final class ScsiService {
    private static final int MAX_HANDLE = 0xFFFF;

    final Executor conductor;
    final ReservationCoordinator reservationCoordinator;
    /** By poller. */
    final List<InflightLimit> copyBacklogs;

    private final CoreContext context;
    private final int queueDepth;
    private final Set<Integer> handles = new HashSet<>();

    /** What the hosts that left without a logout had seen, oldest first. They will log in again by themselves. */
    private final SequencedMap<List<String>, Map<Integer, LogicalUnit.LunIdentity>> absent = new LinkedHashMap<>();
    /** Of the exports that are on a SCSI listener, in the configuration's order. */
    private Map<String, ScsiTarget> byNqn = new LinkedHashMap<>();

    private Map<String, ScsiTarget> byIqn = Map.of();
    private List<Port> ports = List.of();
    private boolean incomplete;
    private int lastHandle;

    /** Whether a host may log in. */
    public enum Admission {
        WELCOME,
        NO_SUCH_TARGET,
        NOT_ALLOWED,
        TRY_LATER
    }

    /** A target, and the listeners that it is on. */
    public record Listing(String iqn, List<Port> ports) {}

    public ScsiService(int queueDepth, CoreContext context) {
        this.queueDepth = queueDepth;
        this.context = context;
        conductor = context.conductor();
        reservationCoordinator = context.reservationCoordinator();
        copyBacklogs =
                Stream.generate(InflightLimit::new).limit(context.pollers()).toList();
        reservationCoordinator.add(
                (nqn, number, notices) -> PersistentReserve.tell(byNqn.get(nqn), number - 1, notices));
    }

    public HostRegistry hostRegistry() {
        return context.hostRegistry();
    }

    public int queueDepth() {
        return queueDepth;
    }

    /** Serves this from now on. It ends the sessions that have lost their target or their welcome. */
    public void update(ExportTable exportTable, List<Port> allPorts) {
        Map<String, ScsiTarget> gone = byNqn;
        byNqn = new LinkedHashMap<>();
        byIqn = new HashMap<>();
        ports = allPorts.stream().filter(Port::isScsi).toList();
        incomplete = !exportTable.problems().isEmpty();
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            Export export = exportEntry.export();
            if (!portsOf(export).isEmpty()) {
                ScsiTarget target =
                        Objects.requireNonNullElseGet(gone.remove(export.nqn()), () -> new ScsiTarget(export));
                boolean renamed = !target.export.iqn().equals(export.iqn());
                target.update(exportEntry);
                target.disconnect(nexus -> renamed
                        || !target.welcomes(nexus.initiator, nexus.port)
                        || (!nexus.authenticated && hostRegistry().credentialsOf(nexus.initiator) != null));
                byNqn.put(export.nqn(), target);
                byIqn.put(export.iqn(), target);
            }
        }
        gone.values().forEach(target -> target.disconnect(_ -> true));
    }

    List<Port> portsOf(Export export) {
        return ports.stream().filter(port -> export.isOn(port.configured())).toList();
    }

    /** Every host of an export on that port is told, since each can see the state of all paths. */
    public void onPathChange(Port port) {
        byNqn.values().stream()
                .filter(target -> port.isScsi() && target.export.isOn(port.configured()))
                .forEach(
                        target -> target.units().forEach(unit -> target.raise(unit, Sense.ACCESS_STATE_CHANGED, null)));
    }

    /** The state of one of the export's volumes has changed. */
    public void onPathChange(String nqn, int number) {
        ScsiTarget target = byNqn.get(nqn);
        if (target != null) {
            target.units().stream()
                    .filter(unit -> unit.lun == number - 1)
                    .forEach(unit -> target.raise(unit, Sense.ACCESS_STATE_CHANGED, null));
        }
    }

    public void disconnect(String nqn, String cause) {
        Optional.ofNullable(byNqn.get(nqn)).ifPresent(target -> target.disconnect(_ -> true, cause));
    }

    /** What reservations know a listener by. Another gateway may have one with the same address. */
    String nameOf(Port port) {
        return port.configured() + " of " + context.identities().apply("iscsi");
    }

    public List<Attachment> attachments() {
        return byNqn.values().stream()
                .flatMap(target -> target.nexuses.values().stream())
                .map(nexus -> new Attachment(
                        nexus.initiator,
                        nexus.target.export.nqn(),
                        nexus.port.configured(),
                        nexus.authenticated,
                        nexus.connection.describe()))
                .toList();
    }

    /** A host learns only of what it may log in to. Each listing is made when it is asked for. */
    public Stream<Listing> listings(String initiator) {
        return List.copyOf(byNqn.values()).stream()
                .filter(target -> target.export.admits(initiator))
                .map(this::listingOf);
    }

    /** Empty if there is no such target, or the host may not log in to it. */
    public Optional<Listing> listing(String initiator, String iqn) {
        return Optional.ofNullable(byIqn.get(iqn))
                .filter(target -> target.export.admits(initiator))
                .map(this::listingOf);
    }

    private Listing listingOf(ScsiTarget target) {
        return new Listing(target.export.iqn(), portsOf(target.export));
    }

    /** The units that a host could reach through the same listener. */
    Stream<LogicalUnit> unitsFor(Nexus nexus) {
        return byNqn.values().stream()
                .filter(target -> target.welcomes(nexus.initiator, nexus.port))
                .flatMap(target -> target.units().stream());
    }

    /** Whether the unit belongs to an export that the host may only read. */
    boolean isReadOnlyFor(Nexus nexus, LogicalUnit unit) {
        return byNqn.values().stream()
                .anyMatch(target -> target.export.isReadOnlyFor(nexus.initiator)
                        && target.units().contains(unit));
    }

    /** Hosts give up on a final refusal, so none is final while a fragment that may allow it is broken. */
    public Admission admit(ConnectionHandle connection, String initiator, String iqn) {
        ScsiTarget target = byIqn.get(iqn);
        Admission admission;
        String cause;
        if (target == null) {
            admission = Admission.NO_SUCH_TARGET;
            cause = "there is no such target";
        } else if (!target.export.admits(initiator)) {
            admission = Admission.NOT_ALLOWED;
            cause = "it is not among the allowed hosts";
        } else if (!target.export.isOn(connection.port().configured())) {
            admission = Admission.NO_SUCH_TARGET;
            cause = "the export is held to other listeners";
        } else if (target.isDown()) {
            admission = Admission.TRY_LATER;
            cause = "all of the export's volumes are offline";
        } else {
            return Admission.WELCOME;
        }
        refused(connection, initiator, iqn, cause);
        return incomplete ? Admission.TRY_LATER : admission;
    }

    /** Logs that a host was turned away, and lists it in the status. */
    public void refused(ConnectionHandle connection, String initiator, String iqn, String cause) {
        context.refused(connection, initiator, iqn, cause);
    }

    /** The connection of the session that the same initiator port has through the same listener. */
    public Optional<ConnectionHandle> earlierSession(
            ConnectionHandle connection, String initiator, long isid, String iqn) {
        return Optional.ofNullable(byIqn.get(iqn))
                .map(target -> target.nexuses.get(Nexus.registrant(initiator, isid, nameOf(connection.port()))))
                .map(nexus -> nexus.connection);
    }

    /** For a host that has just been {@link #admit admitted}, and has no earlier session. */
    public Nexus open(ConnectionHandle connection, String initiator, long isid, String iqn) {
        Nexus nexus = new Nexus(this, requireNonNull(byIqn.get(iqn)), connection, initiator, isid);
        nexus.target.nexuses.put(nexus.registrant, nexus);
        context.log().accept(nexus + " has begun at " + connection.localAddress());
        return nexus;
    }

    Map<Integer, LogicalUnit.LunIdentity> recall(Nexus nexus) {
        return Objects.requireNonNullElseGet(absent.remove(keyOf(nexus)), HashMap::new);
    }

    private static List<String> keyOf(Nexus nexus) {
        return List.of(nexus.target.export.iqn(), nexus.registrant);
    }

    /** The nexus is lost, and with it its RESERVEs. It can be repeated. */
    public void end(Nexus nexus, boolean loggedOut) {
        if (!nexus.ended) {
            nexus.ended = true;
            if (!loggedOut) {
                absent.put(keyOf(nexus), nexus.seen);
            }
            if (absent.size() > Limits.ABSENT_SESSIONS) {
                absent.pollFirstEntry();
            }
            nexus.target.nexuses.remove(nexus.registrant);
            for (Volume volume : nexus.reserved) {
                CompletableFuture<?> _ = volume.reservations().change(nexus.registrant, Transition::releaseAll);
            }
            context.log().accept(nexus + " has ended");
        }
    }

    /** A handle that no session has. They go round, and there are more than connections. */
    public int takeHandle() {
        do {
            lastHandle = lastHandle % MAX_HANDLE + 1;
        } while (!handles.add(lastHandle));
        return lastHandle;
    }

    public void giveHandle(int handle) {
        handles.remove(handle);
    }

    /**
     * Resets one logical unit, or with {@link Lun#NONE} all of the export's. The caller has ended its own commands.
     * {@code then} runs once no other host's command from before can reach a volume.
     */
    public void reset(Nexus by, int lun, Runnable then) {
        if (by.readOnly) {
            then.run(); // it may not disturb the others
            return;
        }
        List<LogicalUnit> units = by.visibleUnits().stream()
                .filter(unit -> lun == Lun.NONE || unit.lun == lun)
                .toList();
        context.log().accept(by + " resets " + (lun == Lun.NONE ? "all LUNs" : "LUN " + lun));
        for (LogicalUnit unit : units) {
            unit.descriptorSense = false;
            unit.softwareProtect = false;
            by.target.raise(unit, lun == Lun.NONE ? Sense.POWER_ON_OR_RESET : Sense.LOGICAL_UNIT_RESET, null);
        }
        List<ReservationCoordinator.Selection> others = by.target.nexuses.values().stream()
                .filter(nexus -> !nexus.equals(by))
                .map(nexus -> nexus.select(lun))
                .toList();
        ReservationCoordinator.abort(
                others.iterator(),
                () -> settle(
                        units.stream()
                                .flatMap(unit -> Stream.ofNullable(unit.volume))
                                .iterator(),
                        then));
    }

    private void settle(Iterator<Volume> volumes, Runnable then) {
        if (!volumes.hasNext()) {
            then.run();
            return;
        }
        Volume volume = volumes.next();
        CompletableFuture<?> _ = volume.barrier()
                .thenCompose(_ -> volume.reservations().change("", Transition::reset))
                .thenRun(() -> conductor.execute(() -> settle(volumes, then)));
    }

    /** For a cold reset: disconnects the export's other SCSI hosts. */
    public void disconnectOthers(Nexus by) {
        by.target.disconnect(nexus -> !by.readOnly && !nexus.equals(by));
    }
}
