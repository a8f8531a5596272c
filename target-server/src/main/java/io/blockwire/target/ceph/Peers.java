package io.blockwire.target.ceph;

import io.blockwire.wire.text.SafeText;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches the beats of the other seats, and fences those that fall silent. */
final class Peers {
    /** One that is in nobody's way may be silent for longer. */
    static final long IDLE_SILENCE_NS = TimeUnit.SECONDS.toNanos(30);

    private static final Logger LOG = LoggerFactory.getLogger(Peers.class);

    /** A longer gap between our own readings is a pause of ours or of Ceph's, and says nothing of the others. */
    private static final long LONGEST_GAP_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private final SharedState board;
    private final Blocklist blocklist;
    private final Map<Integer, Peer> peers = new TreeMap<>();
    private long readNs;

    private static final class Peer {
        final String client;
        String beat = "";
        long silenceNs;

        /** How long it has been watched. */
        long ageNs;

        @Nullable
        CompletableFuture<Void> fence;

        Peer(String client) {
            this.client = client;
        }
    }

    Peers(SharedState board, Blocklist blocklist) {
        this.board = board;
        this.blocklist = blocklist;
    }

    /** After each reading of the board. Returns the time since the last, as far as it counts. */
    long observe(int ownSeat, long nowNs) {
        long gapNs = Math.min(nowNs - readNs, LONGEST_GAP_NS);
        readNs = nowNs;
        MemberTable roster = board.roster();
        peers.entrySet().removeIf(entry -> !roster.clientAt(entry.getKey()).equals(entry.getValue().client));
        for (Peer peer : peers.values()) {
            peer.silenceNs += gapNs;
            peer.ageNs += gapNs;
        }
        for (int seat : roster.occupied()) {
            Peer peer = seat == ownSeat ? null : peers.computeIfAbsent(seat, _ -> new Peer(roster.clientAt(seat)));
            if (peer != null && !peer.beat.equals(board.beatOf(seat))) {
                peer.beat = board.beatOf(seat);
                peer.silenceNs = 0;
            }
        }
        return gapNs;
    }

    boolean isEmpty() {
        return peers.isEmpty();
    }

    /** Whether the seat has gone on beating for long. */
    boolean isThriving(int seat) {
        Peer peer = peers.get(seat);
        return peer != null && peer.ageNs - peer.silenceNs > 2 * Lease.LENGTH_NS;
    }

    boolean haveSeen(long version) {
        return peers.keySet().stream().allMatch(seat -> board.seenBy(seat) >= version);
    }

    boolean isFencing() {
        return peers.values().stream().anyMatch(peer -> peer.fence != null);
    }

    /** Blocklists those whose lease has run out, and vacates their seats once that has taken effect. */
    void fence(SharedState.Draft draft, IntPredicate isInTheWay) {
        peers.forEach((seat, peer) -> {
            if (peer.silenceNs < Lease.LENGTH_NS) {
                return;
            }
            if (peer.fence == null && (peer.silenceNs >= IDLE_SILENCE_NS || isInTheWay.test(seat))) {
                LOG.warn("the gateway at {} has fallen silent, and is being fenced", SafeText.printable(peer.client));
                peer.fence = blocklist.add(peer.client);
            }
            if (peer.fence != null && peer.fence.isCompletedExceptionally()) {
                LOG.warn(
                        "that has failed, so its images stay with it: {}",
                        peer.fence.exceptionNow().getMessage());
                peer.fence = null;
                peer.silenceNs = -IDLE_SILENCE_NS;
            } else if (peer.fence != null && peer.fence.isDone()) {
                draft.roster.vacate(seat);
                draft.silent.add(seat);
            }
        });
    }
}
