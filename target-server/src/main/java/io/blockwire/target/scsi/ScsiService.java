package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.core.CommandCore;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.Transition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Sense;
import io.blockwire.wire.text.Address;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/** The core's control plane: which targets there are, who may log in to them, and resets. It runs on one thread. */
public final class ScsiService implements CommandCore {

    final Executor conductor;
    final ReservationCoordinator reservationCoordinator;
    /** By poller. */
    final List<InflightLimit> copyBacklogs;

    private final CoreContext context;
    private final int queueDepth;
    private final Map<Address.Scheme, ScsiTransport> transports;

    /** What the hosts that left without a logout had seen, oldest first. They will log in again by themselves. */
    private final SequencedMap<List<String>, Map<Integer, LogicalUnit.LunIdentity>> absent = new LinkedHashMap<>();
    /** Of the exports that are on a SCSI listener, in the configuration's order. */
    private Map<String, ScsiTarget> byNqn = new LinkedHashMap<>();

    private Map<String, ScsiTarget> byName = Map.of();
    private List<Port> ports = List.of();

    /** Whether a host may log in. */
    public enum LoginDecision {
        ACCEPT,
        NO_SUCH_TARGET,
        NOT_ALLOWED,
        TRY_LATER
    }

    /** A target, and the listeners that it is on. */
    public record Listing(String name, List<Port> ports) {}

    public ScsiService(int queueDepth, CoreContext context, Map<Address.Scheme, ScsiTransport> transports) {
        this.transports = transports;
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
    @Override
    public void update(ExportTable exportTable, List<Port> allPorts) {
        Map<String, ScsiTarget> gone = byNqn;
        byNqn = new LinkedHashMap<>();
        byName = new HashMap<>();
        ports = allPorts.stream()
                .filter(port -> transports.containsKey(port.address().scheme()))
                .toList();

        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            Export export = exportEntry.export();
            if (!portsOf(export).isEmpty()) {
                ScsiTarget target =
                        Objects.requireNonNullElseGet(gone.remove(export.nqn()), () -> new ScsiTarget(export));
                Export before = target.export;
                target.update(exportEntry);
                target.disconnect(
                        nexus -> !nexus.transport.targetName(before).equals(nexus.transport.targetName(export))
                                || !target.welcomes(nexus.initiator, nexus.port)
                                || (!nexus.authenticated && hostRegistry().credentialsOf(nexus.initiator) != null));
                byNqn.put(export.nqn(), target);
                transports.values().forEach(transport -> byName.put(transport.targetName(export), target));
            }
        }
        gone.values().forEach(target -> target.disconnect(_ -> true));
    }

    List<Port> portsOf(Export export) {
        return ports.stream().filter(port -> export.isOn(port.configured())).toList();
    }

    /** Every host of an export on that port is told, since each can see the state of all paths. */
    @Override
    public void onPathChange(Port port) {
        byNqn.values().stream()
                .filter(target ->
                        transports.containsKey(port.address().scheme()) && target.export.isOn(port.configured()))
                .forEach(
                        target -> target.units().forEach(unit -> target.raise(unit, Sense.ACCESS_STATE_CHANGED, null)));
    }

    /** The state of one of the export's volumes has changed. */
    @Override
    public void onPathChange(String nqn, int number) {
        ScsiTarget target = byNqn.get(nqn);
        if (target != null) {
            target.units().stream()
                    .filter(unit -> unit.lun == number - 1)
                    .forEach(unit -> target.raise(unit, Sense.ACCESS_STATE_CHANGED, null));
        }
    }

    @Override
    public void disconnect(String nqn, String cause) {
        Optional.ofNullable(byNqn.get(nqn)).ifPresent(target -> target.disconnect(_ -> true, cause));
    }

    /** What reservations know a listener by. Another gateway may have one with the same address. */
    String nameOf(Port port) {
        return port.configured() + " of "
                + context.identities().apply(transportOf(port).name());
    }

    @Override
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
    public Stream<Listing> listings(ScsiTransport transport, String initiator) {
        return List.copyOf(byNqn.values()).stream()
                .filter(target -> target.export.admits(initiator))
                .map(target -> listingOf(transport, target));
    }

    /** Empty if there is no such target, or the host may not log in to it. */
    public Optional<Listing> listing(ScsiTransport transport, String initiator, String targetName) {
        return Optional.ofNullable(byName.get(targetName))
                .filter(target -> target.export.admits(initiator))
                .map(target -> listingOf(transport, target));
    }

    private Listing listingOf(ScsiTransport transport, ScsiTarget target) {
        return new Listing(transport.targetName(target.export), portsOf(target.export));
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

    /**
     * Decides whether a host may log in to the target with that name, and records a refusal. See {@link
     * HostAccess#mustRefuseAsBusy} for when a refusal is not final.
     */
    public LoginDecision admit(ConnectionHandle connection, String host, String targetName) {
        ScsiTarget target = byName.get(targetName);
        if (target == null) {
            return refuse(connection, host, targetName, "there is no such target", LoginDecision.NO_SUCH_TARGET);
        }
        return HostAccess.check(target.export, host, connection.port(), target::isDown)
                .map(denial -> refuse(
                        connection,
                        host,
                        targetName,
                        denial.cause(),
                        switch (denial) {
                            case HOST_NOT_ALLOWED -> LoginDecision.NOT_ALLOWED;
                            case WRONG_LISTENER -> LoginDecision.NO_SUCH_TARGET;
                            case OFFLINE -> LoginDecision.TRY_LATER;
                        }))
                .orElse(LoginDecision.ACCEPT);
    }

    private LoginDecision refuse(
            ConnectionHandle connection, String host, String targetName, String cause, LoginDecision decision) {
        refused(connection, host, targetName, cause);
        return context.hostAccess().mustRefuseAsBusy() ? LoginDecision.TRY_LATER : decision;
    }

    void log(String line) {
        context.log().accept(line);
    }

    ScsiTransport transportOf(Port port) {
        return requireNonNull(transports.get(port.address().scheme()));
    }

    /** Returns the TransportID of a registrant's initiator port. Empty if the registrant is an NVMe host. */
    Optional<byte[]> transportIdOf(String registrant) {
        return transports.values().stream()
                .flatMap(transport -> InitiatorPort.nameIn(registrant, transport).map(transport::transportId).stream())
                .findFirst();
    }

    /** Logs that a host was turned away, and lists it in the status. */
    public void refused(ConnectionHandle connection, String initiator, String targetName, String cause) {
        context.hostAccess().onRefused(connection, initiator, targetName, cause);
    }

    /** The connection of the session that the same initiator port has through the same listener. */
    public Optional<ConnectionHandle> earlierSession(
            ConnectionHandle connection, InitiatorPort initiator, String targetName) {
        return Optional.ofNullable(byName.get(targetName))
                .map(target -> target.nexuses.get(initiator.registrant(nameOf(connection.port()))))
                .map(nexus -> nexus.connection);
    }

    /** For a host that has just been {@link #admit admitted}, and has no earlier session. */
    public Nexus open(ConnectionHandle connection, InitiatorPort initiator, String targetName) {
        Nexus nexus = new Nexus(this, requireNonNull(byName.get(targetName)), connection, initiator);
        nexus.target.nexuses.put(nexus.registrant, nexus);
        context.log().accept(nexus + " has begun at " + connection.localAddress());
        return nexus;
    }

    Map<Integer, LogicalUnit.LunIdentity> recall(Nexus nexus) {
        return Objects.requireNonNullElseGet(absent.remove(keyOf(nexus)), HashMap::new);
    }

    private static List<String> keyOf(Nexus nexus) {
        return List.of(nexus.targetName(), nexus.registrant);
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
}
