package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.target.referral.Referral;
import io.blockwire.target.referral.ReferralTable;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The discovery subsystem, and the Discovery log pages of its controllers (NVMe 2.1, "Discovery Controller"). The
 * conductor (control-plane) thread owns it.
 *
 * <p>It has three NQNs. Under the well-known NQN and its unique NQN, the log refers to the other gateways of this
 * target's Ceph pools. Those referrals name a gateway's <i>local</i> NQN, under which the log has no referrals.
 * nvme-cli does not remember where it has been, so gateways that all referred to each other would be visited in every
 * order.
 */
final class DiscoveryService {
    final Subsystem subsystem;
    private final String uniqueNqn;
    private final String localNqn;
    private final Supplier<List<Export>> exports;
    private final ReferralTable referralTable;

    private List<HostDiscoveryLog.ListedPort> ports = List.of();
    private Map<String, HostSettings> hosts = Map.of();
    private List<Referral> referrals = List.of();

    /** Null from a change of the exports or ports until a discovery controller needs it. */
    private HostDiscoveryLog.@Nullable Index index;

    /** For each discovery controller, its host's access to the exports in {@link #index}. */
    private final Map<Controller, HostDiscoveryLog.Access> access = new WeakHashMap<>();

    /** The Discovery log page's Generation Counter (GENCTR). */
    private long generation;

    /** {@code identities} maps a name to a UUID that is the same after every restart. */
    DiscoveryService(Function<String, UUID> identities, Supplier<List<Export>> exports, ReferralTable referralTable) {
        this.exports = exports;
        this.referralTable = referralTable;
        subsystem =
                new Subsystem(new Export(Nqn.DISCOVERY, List.of(), Set.of(), true), identities.apply(Nqn.DISCOVERY));
        uniqueNqn = Nqn.ofUuid(identities.apply(Nqn.DISCOVERY));
        localNqn = Nqn.ofUuid(identities.apply("local discovery"));
    }

    boolean hasNqn(String nqn) {
        return nqn.equals(Nqn.DISCOVERY) || nqn.equals(uniqueNqn) || nqn.equals(localNqn);
    }

    /**
     * Returns the SUBNQN for a discovery controller's Identify data. nvme-cli reconnects under the NQN that it reads
     * there. A host's TLS identity holds the NQN, so a host that uses TLS is told the NQN for which it has a key.
     */
    String reportedNqn(Controller controller) {
        return controller.connection().tls() == null ? uniqueNqnOf(controller) : controller.connectedNqn;
    }

    private String uniqueNqnOf(Controller controller) {
        return controller.connectedNqn.equals(localNqn) ? localNqn : uniqueNqn;
    }

    long generation() {
        return generation;
    }

    /**
     * Runs {@code change}, which applies the update to the exports, and notifies each discovery controller whose log
     * has changed.
     */
    void update(ExportUpdate update, List<Port> allPorts, Runnable change) {
        List<Export> before =
                update.before().stream().map(ExportTable.ExportEntry::export).toList();
        List<Export> after = update.after().exports().stream()
                .map(ExportTable.ExportEntry::export)
                .toList();
        List<HostDiscoveryLog.ListedPort> newPorts = allPorts.stream()
                .filter(port -> port.commandSet() == Address.CommandSet.NVME)
                .map(port -> new HostDiscoveryLog.ListedPort(port, port.tls()))
                .toList();
        Map<String, HostSettings> newHosts = update.whole() ? update.after().hosts() : hosts;
        if (newPorts.equals(ports) && before.equals(after) && newHosts.equals(hosts)) {
            change.run();
            return;
        }
        changeLogs(
                controller -> Stream.concat(before.stream(), after.stream())
                        .anyMatch(export -> export.admits(controller.hostNqn)),
                () -> {
                    change.run();
                    ports = newPorts;
                    hosts = newHosts;
                    access.clear();
                    index = null;
                });
        referralTable.setOwn(ports.stream()
                .map(each -> new Referral(
                        localNqn,
                        each.port().address(),
                        each.port().id(),
                        each.tls(),
                        each.port().domain()))
                .toList());
    }

    /** Applies a change of the other gateways' listeners. */
    void setReferrals(List<Referral> listeners) {
        changeLogs(_ -> true, () -> referrals = listeners);
    }

    /** Runs a change, and notifies those of the {@code concerned} controllers whose log is different afterwards. */
    private void changeLogs(Predicate<Controller> concerned, Runnable change) {
        Map<Controller, HostDiscoveryLog> oldLogs = subsystem.controllers().stream()
                .filter(concerned)
                .collect(Collectors.toMap(controller -> controller, this::logOf));
        change.run();
        generation++;
        Map<List<Object>, Boolean> compared = new HashMap<>(); // a cache, because most hosts see the same log
        oldLogs.forEach((controller, was) -> {
            HostDiscoveryLog now = logOf(controller);
            if (!compared.computeIfAbsent(
                    List.of(was.key(), now.key()), _ -> was.size() == now.size() && was.equals(now))) {
                controller.events.raise(AsyncEvent.DISCOVERY_CHANGE);
            }
        });
    }

    /** Returns a discovery controller's log entries, which list only the exports that its host may connect to. */
    HostDiscoveryLog logOf(Controller controller) {
        HostDiscoveryLog.Index current = index != null ? index : HostDiscoveryLog.Index.of(exports.get(), ports);
        index = current;
        ConnectionHandle connection = controller.connection();
        return new HostDiscoveryLog(
                current,
                access.computeIfAbsent(controller, _ -> current.accessOf(controller.hostNqn, connection, hosts)),
                connection.localAddress(),
                discoveryEntries(controller));
    }

    /** Returns the discovery subsystem's own entry, for the port that the host has used, and then the referrals. */
    private List<DiscoveryLog.Entry> discoveryEntries(Controller controller) {
        ConnectionHandle connection = controller.connection();
        Port port = connection.port();
        Stream<Referral> others = controller.connectedNqn.equals(localNqn)
                ? Stream.empty()
                : Referral.nearest(referrals, connection.localAddress(), port.domain()).stream();
        Referral own =
                new Referral(uniqueNqnOf(controller), connection.localAddress(), port.id(), port.tls(), port.domain());
        return Stream.concat(
                        Stream.of(entryOf(DiscoveryLog.Subtype.CURRENT_DISCOVERY, own, connection)),
                        others.map(other -> entryOf(DiscoveryLog.Subtype.REFERRAL, other, connection)))
                .toList();
    }

    /** A host that uses TLS for this discovery controller is told to use it for the others too. */
    private static DiscoveryLog.Entry entryOf(
            DiscoveryLog.Subtype subtype, Referral listener, ConnectionHandle asking) {
        DiscoveryLog.Tls tls = listener.tls() == TlsMode.REQUIRED
                ? DiscoveryLog.Tls.REQUIRED
                : asking.tls() == null || listener.address().needsRdma()
                        ? DiscoveryLog.Tls.NONE
                        : DiscoveryLog.Tls.OPTIONAL;
        return new DiscoveryLog.Entry(subtype, listener.address(), listener.portId(), listener.nqn(), tls);
    }
}
