package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Port;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * Paces new connections, so that a storm of them leaves the conductor time for the hosts that it has. Peer addresses
 * take turns. Of one address the newest goes first, since its host is the least likely to have given up.
 */
final class AcceptQueue {
    private static final long SPACING_NS = TimeUnit.SECONDS.toNanos(1) / Limits.CONNECTS_PER_SECOND;

    private final LongSupplier clock;
    private final Predicate<Port> isWelcome;
    private final SequencedMap<InetAddress, Deque<PendingConnection>> waiting = new LinkedHashMap<>();
    private int count;
    private long bookedNs;

    /** Exactly one of {@code accept} and {@code refuse} runs. */
    record PendingConnection(Port port, long atNs, Runnable accept, Runnable refuse) {}

    /** {@code isWelcome} says whether a listener can take another connection now. */
    AcceptQueue(LongSupplier clock, Predicate<Port> isWelcome) {
        this.clock = clock;
        this.isWelcome = isWelcome;
        bookedNs = clock.getAsLong() - Limits.CONNECT_BURST * SPACING_NS;
    }

    void add(InetAddress peer, PendingConnection arrival) {
        if (!waiting.containsKey(peer) && isWelcome.test(arrival.port) && takeTurn()) {
            arrival.accept.run();
            return;
        }
        waiting.computeIfAbsent(peer, _ -> new ArrayDeque<>()).add(arrival);
        if (++count > Limits.WAITING_CONNECTS) {
            PendingConnection oldest = Collections.max(waiting.values(), Comparator.comparingInt(Deque::size))
                    .removeFirst();
            count--;
            waiting.values().removeIf(Deque::isEmpty);
            oldest.refuse.run();
        }
    }

    private boolean takeTurn() {
        long nowNs = clock.getAsLong();
        if (bookedNs - nowNs > 0) {
            return false;
        }
        bookedNs = nowNs - Math.min(nowNs - bookedNs, Limits.CONNECT_BURST * SPACING_NS) + SPACING_NS;
        return true;
    }

    void tick() {
        refuse(arrival -> clock.getAsLong() - arrival.atNs > Limits.CONNECT_TIMEOUT_NS);
        for (int passedOver = 0; passedOver < waiting.size(); ) {
            Map.Entry<InetAddress, Deque<PendingConnection>> peer = requireNonNull(waiting.firstEntry());
            Deque<PendingConnection> line = peer.getValue();
            boolean welcome = isWelcome.test(line.getLast().port);
            if (welcome && !takeTurn()) {
                return;
            }
            passedOver = welcome ? 0 : passedOver + 1;
            waiting.putLast(peer.getKey(), line);
            if (welcome) {
                count--;
                line.removeLast().accept.run();
                waiting.computeIfPresent(peer.getKey(), (_, rest) -> rest.isEmpty() ? null : rest);
            }
        }
    }

    void refuse(Predicate<PendingConnection> which) {
        List<PendingConnection> refused = new ArrayList<>();
        waiting.values().forEach(line -> line.removeIf(arrival -> which.test(arrival) && refused.add(arrival)));
        waiting.values().removeIf(Deque::isEmpty);
        count -= refused.size();
        refused.forEach(arrival -> arrival.refuse.run());
    }
}
