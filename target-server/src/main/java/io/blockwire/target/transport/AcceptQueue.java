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
 * The backlog of new connections. It limits the rate at which they are accepted, so that a connection storm leaves the
 * conductor (control-plane) thread time for the hosts that are already connected. The conductor owns it.
 *
 * <p>Peer addresses are served round-robin. Of one address's connections the newest is accepted first, since its host
 * is the least likely to have timed out.
 */
final class AcceptQueue {
    private static final long ACCEPT_INTERVAL_NS = TimeUnit.SECONDS.toNanos(1) / Limits.CONNECTS_PER_SECOND;

    private final LongSupplier clock;
    private final Predicate<Port> canAccept;

    /** The waiting connections of each peer address, oldest first. The first address is served next. */
    private final SequencedMap<InetAddress, Deque<PendingConnection>> waiting = new LinkedHashMap<>();

    private int waitingCount;

    /**
     * The earliest time at which the next connection may be accepted. After a quiet period it lies in the past, which
     * allows a burst of {@link Limits#CONNECT_BURST} connections.
     */
    private long nextAcceptNs;

    /** A connection that arrived at {@code arrivedNs}. Exactly one of {@code accept} and {@code refuse} runs. */
    record PendingConnection(Port port, long arrivedNs, Runnable accept, Runnable refuse) {}

    /** {@code canAccept} says whether a listener can accept another connection now. */
    AcceptQueue(LongSupplier clock, Predicate<Port> canAccept) {
        this.clock = clock;
        this.canAccept = canAccept;
        nextAcceptNs = clock.getAsLong() - Limits.CONNECT_BURST * ACCEPT_INTERVAL_NS;
    }

    /**
     * Accepts the connection now if possible, and otherwise queues it. If the backlog overflows, this refuses the
     * oldest connection of the address that has the most waiting.
     */
    void add(InetAddress peer, PendingConnection pending) {
        if (!waiting.containsKey(peer) && canAccept.test(pending.port) && tryPassRateLimit()) {
            pending.accept.run();
            return;
        }
        waiting.computeIfAbsent(peer, _ -> new ArrayDeque<>()).add(pending);
        if (++waitingCount > Limits.ACCEPT_BACKLOG) {
            PendingConnection oldest = Collections.max(waiting.values(), Comparator.comparingInt(Deque::size))
                    .removeFirst();
            waitingCount--;
            waiting.values().removeIf(Deque::isEmpty);
            oldest.refuse.run();
        }
    }

    /** Returns whether the accept rate allows another connection now, and if so counts that connection. */
    private boolean tryPassRateLimit() {
        long nowNs = clock.getAsLong();
        if (nextAcceptNs - nowNs > 0) {
            return false;
        }
        nextAcceptNs =
                nowNs - Math.min(nowNs - nextAcceptNs, Limits.CONNECT_BURST * ACCEPT_INTERVAL_NS) + ACCEPT_INTERVAL_NS;
        return true;
    }

    /** Refuses the connections that have waited too long, and accepts as many others as the rate allows. */
    void tick() {
        refuse(pending -> clock.getAsLong() - pending.arrivedNs > Limits.CONNECT_TIMEOUT_NS);
        for (int skipped = 0; skipped < waiting.size(); ) {
            Map.Entry<InetAddress, Deque<PendingConnection>> peer = requireNonNull(waiting.firstEntry());
            Deque<PendingConnection> ofPeer = peer.getValue();
            boolean acceptable = canAccept.test(ofPeer.getLast().port);
            if (acceptable && !tryPassRateLimit()) {
                return;
            }
            skipped = acceptable ? 0 : skipped + 1;
            waiting.putLast(peer.getKey(), ofPeer);
            if (acceptable) {
                waitingCount--;
                ofPeer.removeLast().accept.run();
                waiting.computeIfPresent(peer.getKey(), (_, rest) -> rest.isEmpty() ? null : rest);
            }
        }
    }

    boolean isEmpty() {
        return waiting.isEmpty();
    }

    /** Refuses the matching connections that are waiting. */
    void refuse(Predicate<PendingConnection> which) {
        List<PendingConnection> refused = new ArrayList<>();
        waiting.values().forEach(ofPeer -> ofPeer.removeIf(pending -> which.test(pending) && refused.add(pending)));
        waiting.values().removeIf(Deque::isEmpty);
        waitingCount -= refused.size();
        refused.forEach(pending -> pending.refuse.run());
    }
}
