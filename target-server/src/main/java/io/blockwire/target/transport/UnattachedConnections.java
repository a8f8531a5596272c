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
 * Keeps the connections that have no export from crowding out those that could: the silent, the unauthenticated, and
 * discovery. Each trust domain is judged by itself. It belongs to the conductor.
 */
final class UnattachedConnections {

    /** By the name of their domain, oldest first. */
    private final Map<String, SequencedSet<ConnectionControl>> byDomain = new HashMap<>();

    private final QueueReservations held;

    UnattachedConnections(QueueReservations held) {
        this.held = held;
    }

    void add(ConnectionControl control) {
        byDomain.computeIfAbsent(control.port().domain(), _ -> new LinkedHashSet<>())
                .add(control);
    }

    void remove(ConnectionControl control) {
        byDomain.computeIfPresent(
                control.port().domain(), (_, all) -> all.remove(control) && all.isEmpty() ? null : all);
    }

    /** Whether a listener should take no more of them for now. */
    boolean crowd(Port port) {
        SequencedSet<ConnectionControl> all = byDomain.get(port.domain());
        return all != null
                && all.size() > Limits.UNATTACHED_UNDER_PRESSURE
                && all.getLast().isUnderPressure()
                && unexpected(all).size() > Limits.UNATTACHED_UNDER_PRESSURE;
    }

    /**
     * Leaves out an address's newest connections, as many as it has been offered queues. Linux opens all of those
     * before it sends the first Connect.
     */
    private List<ConnectionControl> unexpected(SequencedSet<ConnectionControl> all) {
        Map<String, Integer> seen = new HashMap<>();
        List<ConnectionControl> rest = new ArrayList<>();
        for (ConnectionControl control : all.reversed()) {
            String address = control.remoteAddress().host();
            if (seen.merge(address, 1, Integer::sum) > held.owedTo(address)) {
                rest.add(control);
            }
        }
        return rest.reversed();
    }

    void tick() {
        List.copyOf(byDomain.values()).stream()
                .filter(all -> crowd(all.getLast().port()))
                .map(this::unexpected)
                .forEach(UnattachedConnections::thinOut);
    }

    /** The oldest of the address that has the most go first. */
    private static void thinOut(List<ConnectionControl> all) {
        Map<String, Long> counts = all.stream()
                .collect(
                        Collectors.groupingBy(control -> control.remoteAddress().host(), Collectors.counting()));
        all.stream()
                .filter(control -> control.ageNs() >= Limits.CROWDED_CONNECT_TIMEOUT_NS)
                .sorted(Comparator.comparingLong(
                        control -> -counts.getOrDefault(control.remoteAddress().host(), 0L)))
                .limit(Math.max(0, all.size() - Limits.UNATTACHED_UNDER_PRESSURE / 2))
                .toList()
                .forEach(control -> control.close("it has attached no export, and others need the room"));
    }
}
