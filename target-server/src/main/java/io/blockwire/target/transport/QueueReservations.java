package io.blockwire.target.transport;

import io.blockwire.target.core.Port;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;

/**
 * Counts the reserved queues: I/O queues that hosts have been granted and have not connected yet. Connections, file
 * descriptors, the heap and RDMA send queues are accounted over the whole target, and pool memory by trust domain. The
 * conductor owns it.
 */
final class QueueReservations {
    /** The admin queues that have reserved queues, by their listener. */
    private final Map<Port, SequencedSet<ConnectionControl>> adminQueues = new HashMap<>();

    /** The number of reserved queues, by the name of their trust domain. */
    private final Map<String, Integer> byDomain = new HashMap<>();

    /** The number of reserved queues, by their host's IP address. */
    private final Map<String, Integer> byPeer = new HashMap<>();

    private int total;

    /** The part of {@link #total} that hosts will connect over RDMA. */
    private int onRdma;

    /** Changes the number of queues that are reserved through one admin queue. */
    void update(ConnectionControl admin, int before, int after) {
        total += after - before;
        onRdma += admin.port().configured().needsRdma() ? after - before : 0;
        byPeer.compute(admin.remoteAddress().host(), (_, old) -> {
            int count = Objects.requireNonNullElse(old, 0) + after - before;
            return count == 0 ? null : count;
        });
        byDomain.merge(admin.port().domain(), after - before, Integer::sum);
        SequencedSet<ConnectionControl> onPort = adminQueues.computeIfAbsent(admin.port(), _ -> new LinkedHashSet<>());
        boolean _ = after > 0 ? onPort.add(admin) : onPort.remove(admin);
        if (onPort.isEmpty()) {
            adminQueues.remove(admin.port());
        }
    }

    int total() {
        return total;
    }

    /** Returns how many queues are reserved for the hosts at this IP address. */
    int reservedFor(String address) {
        return byPeer.getOrDefault(address, 0);
    }

    /**
     * Returns how many more I/O queues like this connection's fit, in addition to the reserved queues. A queue's memory
     * depends on its transport, so this takes the worst case among the connection's transport and those that have
     * reserved queues in the same trust domain.
     */
    long spareQueues(ConnectionControl connection) {
        String domain = connection.port().domain();
        long memory = connection.queuesThatFit();
        for (SequencedSet<ConnectionControl> onPort : adminQueues.values()) {
            if (onPort.getFirst().port().domain().equals(domain)) {
                memory = Math.min(memory, onPort.getFirst().queuesThatFit());
            }
        }
        int inDomain = byDomain.getOrDefault(domain, 0);
        long spare = Math.min(connection.capacity.connectionsThatFit() - total, memory - inDomain);
        if (total > inDomain) {
            spare = Math.min(spare, connection.capacity.queuesThatFitHeap() - total);
        }
        return onRdma > 0 || connection.port().hasAdminQueues()
                ? Math.min(spare, connection.sendQueuesThatFit() - onRdma)
                : spare;
    }
}
