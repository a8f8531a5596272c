package io.blockwire.target.transport;

import io.blockwire.target.core.Port;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;

/**
 * The room that is held for I/O queues that hosts have been offered and have not connected yet. Connections,
 * descriptors, the heap and RDMA send queues are counted over the whole target, and the pool by trust domain. It
 * belongs to the conductor.
 */
final class QueueReservations {
    /** The admin queues that hold room, by their listener. */
    private final Map<Port, SequencedSet<ConnectionControl>> holders = new HashMap<>();

    private final Map<String, Integer> byDomain = new HashMap<>();
    private final Map<String, Integer> byPeer = new HashMap<>();
    private int total;
    private int onRdma;

    void change(ConnectionControl holder, int before, int now) {
        total += now - before;
        onRdma += holder.port().configured().needsRdma() ? now - before : 0;
        byPeer.compute(holder.remoteAddress().host(), (_, old) -> {
            int count = Objects.requireNonNullElse(old, 0) + now - before;
            return count == 0 ? null : count;
        });
        byDomain.merge(holder.port().domain(), now - before, Integer::sum);
        SequencedSet<ConnectionControl> onPort = holders.computeIfAbsent(holder.port(), _ -> new LinkedHashSet<>());
        boolean _ = now > 0 ? onPort.add(holder) : onPort.remove(holder);
        if (onPort.isEmpty()) {
            holders.remove(holder.port());
        }
    }

    int total() {
        return total;
    }

    /** How many connections the hosts at that address have yet to turn into I/O queues. */
    int owedTo(String address) {
        return byPeer.getOrDefault(address, 0);
    }

    /** How many more queues fit beside the held ones, on the asker's transport and on those of the holders. */
    long spare(ConnectionControl asker) {
        String domain = asker.port().domain();
        long memory = asker.queuesThatFit();
        for (SequencedSet<ConnectionControl> onPort : holders.values()) {
            if (onPort.getFirst().port().domain().equals(domain)) {
                memory = Math.min(memory, onPort.getFirst().queuesThatFit());
            }
        }
        int inDomain = byDomain.getOrDefault(domain, 0);
        long spare = Math.min(asker.connectionsThatFit() - total, memory - inDomain);
        if (total > inDomain) {
            spare = Math.min(spare, asker.queuesThatFitHeap() - total);
        }
        return onRdma > 0 || asker.port().hasAdminQueues()
                ? Math.min(spare, asker.sendQueuesThatFit() - onRdma)
                : spare;
    }
}
