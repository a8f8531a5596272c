package io.blockwire.target.transport;

import io.blockwire.target.core.Port;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;

/**
 * Counts the reserved queues: I/O queues that hosts have been granted and have not connected yet. Connections, file
 * descriptors, the heap and RDMA send queues are accounted over the whole target, and pool memory for each {@link
 * TrustDomain}. The conductor (control-plane) thread owns it.
 */
final class QueueReservations {
    /** The admin queues whose hosts have yet to connect some granted I/O queues, by their listener. */
    private final Map<Port, SequencedSet<ConnectionControl>> adminQueues = new HashMap<>();

    /** The number of granted but unconnected I/O queues, by the name of their {@link TrustDomain}. */
    private final Map<String, Integer> byDomain = new HashMap<>();

    /** The number of granted but unconnected I/O queues, by their host's IP address. */
    private final Map<String, Integer> byPeer = new HashMap<>();

    private int total;

    /** The part of {@link #total} that hosts will connect over RDMA. */
    private int onRdma;

    /** Changes the number of I/O queues that the host of one admin queue has been granted and has yet to connect. */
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

    /** Returns how many granted I/O queues the hosts at this IP address have yet to connect. */
    int reservedFor(String address) {
        return byPeer.getOrDefault(address, 0);
    }

    /**
     * Returns how many more I/O queues like this connection's fit, beyond those that are granted and not yet connected.
     */
    long spareQueues(ConnectionControl connection) {
        long spare = Math.min(connection.capacity.connectionsThatFit() - total, spareQueuesInMemory(connection));
        return onRdma > 0 || connection.port().hasAdminQueues()
                ? Math.min(spare, connection.sendQueuesThatFit() - onRdma)
                : spare;
    }

    /**
     * Returns what {@link #spareQueues} would be if only pool memory and heap counted. A queue's memory depends on its
     * transport, so this assumes the transport on which the fewest fit. It considers the connection's own, and each
     * transport with granted queues in the same {@link TrustDomain}. The heap is shared with the other domains too.
     */
    long spareQueuesInMemory(ConnectionControl connection) {
        String domain = connection.port().domain();
        long fit = connection.queuesThatFit();
        long largestQueue = connection.queueBytes();
        for (SequencedSet<ConnectionControl> onPort : adminQueues.values()) {
            largestQueue = Math.max(largestQueue, onPort.getFirst().queueBytes());
            if (onPort.getFirst().port().domain().equals(domain)) {
                fit = Math.min(fit, onPort.getFirst().queuesThatFit());
            }
        }
        int inDomain = byDomain.getOrDefault(domain, 0);
        return total > inDomain
                ? Math.min(fit - inDomain, connection.domainPoller().pool().countThatFitHeap(largestQueue) - total)
                : fit - inDomain;
    }
}
