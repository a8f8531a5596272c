package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.command.Port;
import io.blockwire.target.config.Limits;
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
final class Arrivals {
    private static final long SPACING_NS = TimeUnit.SECONDS.toNanos(1) / Limits.CONNECTS_PER_SECOND;

    private final LongSupplier clock;
    private final Predicate<Port> isWelcome;
    private final SequencedMap<InetAddress, Deque<Arrival>> waiting = new LinkedHashMap<>();
    private int count;
    private long bookedNs;

    /** Exactly one of {@code accept} and {@code refuse} runs. */
    record Arrival(Port port, long atNs, Runnable accept, Runnable refuse) {}

    /** {@code isWelcome} says whether a listener can take another connection now. */
    Arrivals(LongSupplier clock, Predicate<Port> isWelcome) {
        this.clock = clock;
        this.isWelcome = isWelcome;
        bookedNs = clock.getAsLong() - Limits.CONNECT_BURST * SPACING_NS;
    }

    void add(InetAddress peer, Arrival arrival) {
        if (!waiting.containsKey(peer) && isWelcome.test(arrival.port) && takeTurn()) {
            arrival.accept.run();
            return;
        }
        waiting.computeIfAbsent(peer, _ -> new ArrayDeque<>()).add(arrival);
        if (++count > Limits.WAITING_CONNECTS) {
            Arrival oldest = Collections.max(waiting.values(), Comparator.comparingInt(Deque::size))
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
            Map.Entry<InetAddress, Deque<Arrival>> peer = requireNonNull(waiting.firstEntry());
            Deque<Arrival> line = peer.getValue();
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

    void refuse(Predicate<Arrival> which) {
        List<Arrival> refused = new ArrayList<>();
        waiting.values().forEach(line -> line.removeIf(arrival -> which.test(arrival) && refused.add(arrival)));
        waiting.values().removeIf(Deque::isEmpty);
        count -= refused.size();
        refused.forEach(arrival -> arrival.refuse.run());
    }
}
