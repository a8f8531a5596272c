package io.blockwire.target.transport;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Port;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.stream.Collectors;

/**
 * Limits unattached connections while capacity is short, so that they cannot keep out hosts that would attach an
 * export. An unattached connection has not been admitted to an export: it has sent nothing, has not authenticated yet,
 * or is for discovery. Each {@link TrustDomain} is limited separately. The conductor (control-plane) thread owns it.
 */
final class UnattachedConnections {

    /** The connections not admitted to an export, oldest first, by the name of their {@link TrustDomain}. */
    private final Map<String, SequencedSet<ConnectionControl>> byDomain = new HashMap<>();

    private final QueueReservations reservations;

    UnattachedConnections(QueueReservations reservations) {
        this.reservations = reservations;
    }

    void add(ConnectionControl control) {
        byDomain.computeIfAbsent(control.port().domain(), _ -> new LinkedHashSet<>())
                .add(control);
    }

    void remove(ConnectionControl control) {
        byDomain.computeIfPresent(
                control.port().domain(),
                (_, connections) -> connections.remove(control) && connections.isEmpty() ? null : connections);
    }

    /**
     * Whether the port must stop accepting: its {@link TrustDomain} is short of capacity, and has too many connections
     * that are not admitted to an export.
     */
    boolean isOverLimit(Port port) {
        SequencedSet<ConnectionControl> connections = byDomain.get(port.domain());
        return connections != null
                && connections.size() > Limits.UNATTACHED_UNDER_PRESSURE
                && connections.getLast().capacity.isUnderPressure()
                && withoutReservedQueues(connections).size() > Limits.UNATTACHED_UNDER_PRESSURE;
    }

    /**
     * Returns the connections, less those that are probably expected I/O queues. If the hosts at an IP address have yet
     * to connect n granted queues, that address's newest n connections are left out. They need this exemption because
     * Linux opens the sockets of all its I/O queues before it sends the first Connect.
     */
    private List<ConnectionControl> withoutReservedQueues(SequencedSet<ConnectionControl> connections) {
        Map<String, Integer> seen = new HashMap<>();
        List<ConnectionControl> rest = new ArrayList<>();
        for (ConnectionControl control : connections.reversed()) {
            String address = control.remoteAddress().host();
            if (seen.merge(address, 1, Integer::sum) > reservations.reservedFor(address)) {
                rest.add(control);
            }
        }
        return rest.reversed();
    }

    /** In each {@link TrustDomain} that has too many connections not admitted to an export, closes some of them. */
    void tick() {
        List.copyOf(byDomain.values()).stream()
                .filter(connections -> isOverLimit(connections.getLast().port()))
                .map(this::withoutReservedQueues)
                .forEach(UnattachedConnections::closeExcess);
    }

    /**
     * Closes connections until their number is half of {@link Limits#UNATTACHED_UNDER_PRESSURE}, but spares those that
     * have only just been accepted. The oldest connections of the address that has the most are closed first.
     */
    private static void closeExcess(List<ConnectionControl> connections) {
        Map<String, Long> counts = connections.stream()
                .collect(
                        Collectors.groupingBy(control -> control.remoteAddress().host(), Collectors.counting()));
        connections.stream()
                .filter(control -> control.ageNs() >= Limits.UNATTACHED_TIMEOUT_NS)
                .sorted(Comparator.comparingLong(
                        control -> -counts.getOrDefault(control.remoteAddress().host(), 0L)))
                .limit(Math.max(0, connections.size() - Limits.UNATTACHED_UNDER_PRESSURE / 2))
                .toList()
                .forEach(control ->
                        control.close("the host has not attached an export, and the target is low on capacity"));
    }
}
