package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.CommandCore;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostAccess;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.scsi.Sense;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The control plane of the target's transport-independent SCSI code. It keeps a {@link ScsiTarget} for each export that
 * is on a SCSI listener, decides which hosts may log in, and opens and ends their I_T nexuses. The conductor
 * (control-plane) thread owns it.
 */
public final class ScsiControlPlane implements CommandCore {
    /** The answer to a host that wants to log in to a target. */
    public enum LoginDecision {
        ACCEPT,
        NO_SUCH_TARGET,
        NOT_ALLOWED,
        TRY_LATER
    }

    /** What discovery tells a host about one target: its name, and the ports that it is on. */
    public record Listing(String name, List<Port> ports) {}

    /** Identifies an I_T nexus from one login to the next. */
    private record NexusKey(String targetName, String registrant) {}

    /** A target's name on one transport. */
    private record TargetName(ScsiTransport transport, String name) {}

    private final CoreContext context;
    private final int queueDepth;
    private final Map<Address.Scheme, ScsiTransport> transports;

    /** The limits on the bytes in flight for EXTENDED COPY, indexed by poller. */
    private final List<InflightLimit> copyInflightLimits;

    /**
     * For each nexus that ended without a logout, the volume that its host had seen under each LUN; oldest nexus first.
     * Such a host logs in again by itself, and expects the same volumes under those LUNs.
     */
    private final SequencedMap<NexusKey, Map<Integer, LogicalUnit.LunIdentity>> lostNexuses = new LinkedHashMap<>();

    /** The targets by the NQN that identifies their export, in the configuration's order. */
    private Map<String, ScsiTarget> targetsByNqn = new LinkedHashMap<>();

    /** The targets by their names on the transports that they are served on. */
    private final Map<TargetName, ScsiTarget> targetsByName = new HashMap<>();

    /** The ports of the SCSI listeners. */
    private List<Port> ports = List.of();

    private int lastNexusNumber;

    public ScsiControlPlane(int queueDepth, CoreContext context, Map<Address.Scheme, ScsiTransport> transports) {
        this.transports = transports;
        this.queueDepth = queueDepth;
        this.context = context;
        copyInflightLimits =
                Stream.generate(InflightLimit::new).limit(context.pollers()).toList();
        context.reservationCoordinator()
                .add((nqn, number, notices) ->
                        ReservationChanges.notifyHosts(targetsByNqn.get(nqn), LogicalUnit.lunOf(number), notices));
    }

    public HostRegistry hostRegistry() {
        return context.hostRegistry();
    }

    /** Returns how many commands a session may have outstanding. */
    public int queueDepth() {
        return queueDepth;
    }

    /** Returns the executor of the conductor (control-plane) thread. Any thread may call this method. */
    Executor conductor() {
        return context.conductor();
    }

    ReservationCoordinator reservationCoordinator() {
        return context.reservationCoordinator();
    }

    InflightLimit copyInflightLimit(int poller) {
        return copyInflightLimits.get(poller);
    }

    void log(String line) {
        context.log().accept(line);
    }

    /**
     * Applies a change of the exports, and disconnects the hosts whose target is gone or whose login is no longer
     * valid.
     */
    @Override
    public void update(ExportUpdate update, List<Port> allPorts) {
        Map<String, ScsiTarget> old = targetsByNqn;
        targetsByNqn = update.whole() ? new LinkedHashMap<>() : targetsByNqn;
        ports = allPorts.stream().filter(this::isScsi).toList();
        update.before()
                .forEach(entry -> transports
                        .values()
                        .forEach(transport -> targetsByName.remove(
                                new TargetName(transport, transport.targetName(entry.export())),
                                old.get(entry.export().nqn()))));
        List<Export> removed = new ArrayList<>(update.removed());
        for (ExportTable.ExportEntry exportEntry : update.after().exports()) {
            Export export = exportEntry.export();
            if (portsOf(export).isEmpty()) {
                removed.add(export);
            } else {
                ScsiTarget target = Objects.requireNonNullElseGet(old.get(export.nqn()), () -> new ScsiTarget(export));
                Export before = target.export();
                target.update(exportEntry);
                target.disconnect(nexus -> isLoginOutdated(nexus, before));
                targetsByNqn.put(export.nqn(), target);
                portsOf(export).stream()
                        .map(this::transportOf)
                        .distinct()
                        .forEach(transport ->
                                targetsByName.put(new TargetName(transport, transport.targetName(export)), target));
            }
        }
        removed.forEach(export ->
                Optional.ofNullable(old.remove(export.nqn())).ifPresent(target -> target.disconnect(_ -> true)));
    }

    /** Returns the secrets that a host needs for the target with that name, or null if it needs none. */
    public @Nullable Credentials credentialsOf(ConnectionHandle connection, String host, String targetName) {
        ScsiTarget target = targetNamed(targetName, connection);
        return hostRegistry().credentialsOf(host, target == null ? null : target.export());
    }

    /**
     * Returns whether a configuration reload has made a login invalid. It has if the target was renamed, if the host
     * lost its access, or if the host logged in without CHAP and now must authenticate.
     */
    private boolean isLoginOutdated(Nexus nexus, Export beforeReload) {
        return !nexus.transport().targetName(beforeReload).equals(nexus.targetName())
                || !nexus.connections().stream().allMatch(connection -> allows(connection, nexus.target()))
                || (!nexus.isAuthenticated()
                        && hostRegistry()
                                        .credentialsOf(
                                                nexus.host(), nexus.target().export())
                                != null);
    }

    /** Returns whether the configuration lets the host of a nexus use an export by that connection. */
    private boolean allows(NexusConnection connection, ScsiTarget target) {
        return context.hostAccess().allows(target.export(), connection.nexus().host(), connection.handle());
    }

    private ScsiTransport transportOf(Port port) {
        return requireNonNull(transports.get(port.address().scheme()));
    }

    /** Returns the target that has that name on the connection's transport, or null. */
    private @Nullable ScsiTarget targetNamed(String name, ConnectionHandle connection) {
        return targetsByName.get(new TargetName(transportOf(connection.port()), name));
    }

    private boolean isScsi(Port port) {
        return transports.containsKey(port.address().scheme());
    }

    /** Returns the SCSI ports that an export is on. */
    List<Port> portsOf(Export export) {
        return ports.stream().filter(port -> export.isOn(port.configured())).toList();
    }

    /**
     * Reports a change of a port's ALUA state, by a unit attention for all hosts of the exports on that port. That
     * includes hosts that use another port, because a host sees the state of all paths.
     */
    @Override
    public void onPathChange(Port port) {
        for (ScsiTarget target : targetsByNqn.values()) {
            if (isScsi(port) && target.export().isOn(port.configured())) {
                target.units().forEach(unit -> target.raiseAttention(unit, Sense.ACCESS_STATE_CHANGED, null));
            }
        }
    }

    @Override
    public void onPathChange(String nqn, int number) {
        ScsiTarget target = targetsByNqn.get(nqn);
        if (target != null) {
            target.units().stream()
                    .filter(unit -> unit.lun() == LogicalUnit.lunOf(number))
                    .forEach(unit -> target.raiseAttention(unit, Sense.ACCESS_STATE_CHANGED, null));
        }
    }

    @Override
    public void disconnect(String nqn, String cause) {
        Optional.ofNullable(targetsByNqn.get(nqn)).ifPresent(target -> target.disconnect(_ -> true, cause));
    }

    @Override
    public List<HostAttachment> attachments() {
        return targetsByNqn.values().stream()
                .flatMap(ScsiTarget::nexuses)
                .map(nexus -> new HostAttachment(
                        nexus.host(),
                        nexus.target().export().nqn(),
                        nexus.connections().getFirst().handle(),
                        nexus.isAuthenticated()))
                .toList();
    }

    /** Lists the targets that the host may log in to, for discovery. The stream builds each listing when it is read. */
    public Stream<Listing> listings(ScsiTransport transport, String host, ConnectionHandle asking) {
        if (!hostRegistry().securityOf(host, null).allowsAddress(asking.peerAddress())) {
            context.hostAccess().onRefused(asking, host, "discovery", HostAccess.Denial.WRONG_ADDRESS.cause());
        }
        return List.copyOf(targetsByNqn.values()).stream()
                .filter(target -> isListed(target, host, asking))
                .map(target -> listingOf(transport, target));
    }

    /** Returns one target's listing, or nothing if there is no such target or the host may not log in to it. */
    public Optional<Listing> listing(ScsiTransport transport, String host, ConnectionHandle asking, String targetName) {
        return Optional.ofNullable(targetNamed(targetName, asking))
                .filter(target -> isListed(target, host, asking))
                .map(target -> listingOf(transport, target));
    }

    private boolean isListed(ScsiTarget target, String host, ConnectionHandle asking) {
        HostSecurity security = hostRegistry().securityOf(host, target.export());
        return target.export().admits(host)
                && security.allowsAddress(asking.peerAddress())
                && transports.keySet().stream().anyMatch(security::allowsPlainText);
    }

    private Listing listingOf(ScsiTransport transport, ScsiTarget target) {
        return new Listing(transport.targetName(target.export()), portsOf(target.export()));
    }

    /** Returns the logical units of every export that the host of a nexus could log in to in the same way. */
    Stream<LogicalUnit> accessibleUnits(NexusConnection connection) {
        return targetsByNqn.values().stream()
                .filter(target -> allows(connection, target) && hasShownSecretOf(connection.nexus(), target))
                .flatMap(target -> target.units().stream());
    }

    /** A host may have a secret for each managed volume, and has shown only that of the volume that it logged in to. */
    private boolean hasShownSecretOf(Nexus nexus, ScsiTarget target) {
        Credentials needed = hostRegistry().credentialsOf(nexus.host(), target.export());
        Credentials shown =
                hostRegistry().credentialsOf(nexus.host(), nexus.target().export());
        return needed == null || (shown != null && shown.host().equals(needed.host()));
    }

    /** Returns whether the logical unit belongs to an export that the host of a nexus may only read. */
    boolean isReadOnlyFor(Nexus nexus, LogicalUnit unit) {
        return targetsByNqn.values().stream()
                .anyMatch(target -> target.export().isReadOnlyFor(nexus.host())
                        && target.units().contains(unit));
    }

    /**
     * Returns a target port's name as it appears in the names by which reservations identify nexuses. The name includes
     * this server's identity, because another gateway may have a listener with the same address.
     */
    String registrantPortName(Port port) {
        return port.configured() + " of "
                + context.identities().apply(transportOf(port).name());
    }

    /** Returns the TransportID of a registrant's initiator port, or nothing if the registrant is an NVMe host. */
    Optional<byte[]> transportIdOf(String registrant) {
        return transports.values().stream()
                .flatMap(transport -> InitiatorPort.nameIn(registrant, transport).map(transport::transportId).stream())
                .findFirst();
    }

    /**
     * Decides whether a host may log in to the target with that name, and records any refusal. See
     * {@link HostAccess#mustRefuseAsBusy} for when a refusal is not final.
     */
    public LoginDecision admit(ConnectionHandle connection, String host, String targetName) {
        ScsiTarget target = targetNamed(targetName, connection);
        if (target == null) {
            return refuse(connection, host, targetName, "there is no such target", LoginDecision.NO_SUCH_TARGET);
        }
        return context.hostAccess()
                .check(target.export(), host, connection, target::isOffline)
                .map(denial -> refuse(
                        connection,
                        host,
                        targetName,
                        denial.cause(),
                        switch (denial) {
                            case HOST_NOT_ALLOWED,
                                    BROKEN_TABLE,
                                    WRONG_ADDRESS,
                                    HOST_NEEDS_AUTHENTICATION,
                                    HOST_NEEDS_TLS,
                                    LISTENER_NEEDS_TLS -> LoginDecision.NOT_ALLOWED;
                            case WRONG_LISTENER -> LoginDecision.NO_SUCH_TARGET;
                            case OFFLINE -> LoginDecision.TRY_LATER;
                        }))
                .orElse(LoginDecision.ACCEPT);
    }

    private LoginDecision refuse(
            ConnectionHandle connection, String host, String targetName, String cause, LoginDecision decision) {
        recordRefusal(connection, host, targetName, cause);
        return context.hostAccess().mustRefuseAsBusy() ? LoginDecision.TRY_LATER : decision;
    }

    /** Logs that a host was refused, and lists the refusal in the output of the {@code status} CLI command. */
    public void recordRefusal(ConnectionHandle connection, String host, String targetName, String cause) {
        context.hostAccess().onRefused(connection, host, targetName, cause);
    }

    /**
     * Returns the open connections of the nexus that the initiator port has with the target through the same listener.
     */
    public List<ConnectionHandle> connectionsOf(
            ConnectionHandle connection, InitiatorPort initiator, String targetName) {
        return Stream.ofNullable(targetNamed(targetName, connection))
                .flatMap(target ->
                        Stream.ofNullable(target.nexusOf(initiator.registrant(registrantPortName(connection.port())))))
                .flatMap(nexus -> nexus.connections().stream())
                .map(NexusConnection::handle)
                .toList();
    }

    /** Closes connections whose host has logged in again. {@code then} runs once their pollers have stopped them. */
    public static void replace(List<ConnectionHandle> earlier, Runnable then) {
        earlier.forEach(connection -> connection.end("the host has logged in again"));
        ReservationCoordinator.abort(
                earlier.stream()
                        .map(connection -> new ReservationCoordinator.Selection(connection, _ -> true))
                        .iterator(),
                then);
    }

    /**
     * Adds the connection of a host that has just been {@link #admit admitted} to the initiator port's nexus with the
     * target. It opens that nexus if there is none.
     */
    public NexusConnection open(
            ConnectionHandle connection, TaskSet taskSet, InitiatorPort initiator, String targetName) {
        ScsiTarget target = requireNonNull(targetNamed(targetName, connection));
        Nexus nexus = target.nexusOf(initiator.registrant(registrantPortName(connection.port())));
        if (nexus == null) {
            lastNexusNumber = lastNexusNumber % Integer.MAX_VALUE + 1;
            nexus = new Nexus(this, target, connection.port(), initiator, lastNexusNumber);
            target.add(nexus);
            log(nexus + " has begun at " + connection.localAddress() + ", as " + initiator.name());
        }
        return nexus.connect(connection, taskSet);
    }

    /**
     * Removes and returns the volume identities, by LUN, that a nexus had seen when it ended without a logout. The map
     * is empty if none are remembered.
     */
    Map<Integer, LogicalUnit.LunIdentity> takeKnownLuns(String targetName, String registrant) {
        return Objects.requireNonNullElseGet(lostNexuses.remove(new NexusKey(targetName, registrant)), HashMap::new);
    }

    /**
     * Removes a connection from its nexus. With its last connection the nexus ends, and its SPC-2 RESERVE reservations
     * are released. A second call does nothing.
     */
    public void close(NexusConnection connection, boolean loggedOut) {
        Nexus nexus = connection.nexus();
        if (nexus.remove(connection)) {
            if (!loggedOut) {
                lostNexuses.put(new NexusKey(nexus.targetName(), nexus.registrant()), nexus.knownLuns());
            }
            if (lostNexuses.size() > Limits.LOST_SESSIONS) {
                lostNexuses.pollFirstEntry();
            }
            log(nexus + " has ended");
        }
    }
}
