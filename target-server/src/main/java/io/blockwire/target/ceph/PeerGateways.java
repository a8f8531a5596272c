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

/**
 * A gateway's failure detector: it watches the heartbeats of the pool's other gateways, and fences (blocklists in Ceph)
 * a gateway whose heartbeats have stopped. The {@link Gateway}'s thread owns it.
 */
final class PeerGateways {
    /**
     * How long a gateway may send no heartbeat before it is fenced, if no other gateway is waiting for it. The long
     * limit keeps gateways from fencing each other after an outage of Ceph.
     */
    static final long IDLE_SILENCE_NS = TimeUnit.SECONDS.toNanos(30);

    private static final Logger LOG = LoggerFactory.getLogger(PeerGateways.class);

    /**
     * The most time that one read of the shared state adds to another gateway's time without a heartbeat. A longer gap
     * between two reads is a pause of this gateway or of Ceph, and says nothing about the other gateways.
     */
    private static final long MAX_GAP_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private final SharedGatewayState sharedState;
    private final Blocklist blocklist;
    private final Map<Integer, Peer> peers = new TreeMap<>();
    private long lastReadNs;

    /** What has been observed of one other gateway. */
    private static final class Peer {
        final String client;
        String heartbeat = "";

        /**
         * The time since the gateway's heartbeat last changed. A failed blocklisting makes this value negative, to
         * delay the retry.
         */
        long silenceNs;

        /** How long the gateway has been observed. */
        long observedNs;

        /** The request that adds the gateway to Ceph's blocklist. Null unless the gateway is being fenced. */
        @Nullable
        CompletableFuture<Void> blocklisting;

        Peer(String client) {
            this.client = client;
        }
    }

    PeerGateways(SharedGatewayState sharedState, Blocklist blocklist) {
        this.sharedState = sharedState;
        this.blocklist = blocklist;
    }

    /**
     * Notes which heartbeats have changed. Call it after each read of the shared state. Returns the time since the
     * previous read, but at most {@link #MAX_GAP_NS}.
     */
    long observe(int ownId, long nowNs) {
        long gapNs = Math.min(nowNs - lastReadNs, MAX_GAP_NS);
        lastReadNs = nowNs;
        MemberTable members = sharedState.members();
        peers.entrySet().removeIf(entry -> !members.clientOf(entry.getKey()).equals(entry.getValue().client));
        for (Peer peer : peers.values()) {
            peer.silenceNs += gapNs;
            peer.observedNs += gapNs;
        }
        for (int gatewayId : members.activeIds()) {
            Peer peer = gatewayId == ownId
                    ? null
                    : peers.computeIfAbsent(gatewayId, _ -> new Peer(members.clientOf(gatewayId)));
            if (peer != null && !peer.heartbeat.equals(sharedState.heartbeatOf(gatewayId))) {
                peer.heartbeat = sharedState.heartbeatOf(gatewayId);
                peer.silenceNs = 0;
            }
        }
        return gapNs;
    }

    boolean isEmpty() {
        return peers.isEmpty();
    }

    /**
     * Returns true if that gateway has been seen to keep up its heartbeats for more than twice the length of a lease.
     */
    boolean isAlive(int gatewayId) {
        Peer peer = peers.get(gatewayId);
        return peer != null && peer.observedNs - peer.silenceNs > 2 * Lease.LENGTH_NS;
    }

    /**
     * Returns true if every other gateway has applied this version of the shared state, and has ended the I/O that it
     * began under older versions.
     */
    boolean haveAcknowledged(long version) {
        return peers.keySet().stream().allMatch(gatewayId -> sharedState.versionAcknowledgedBy(gatewayId) >= version);
    }

    boolean isFencing() {
        return peers.values().stream().anyMatch(peer -> peer.blocklisting != null);
    }

    /**
     * Blocklists each gateway that has been silent for {@link #IDLE_SILENCE_NS}. A gateway whose id matches
     * {@code blocksProgress} is blocklisted as soon as its lease has expired. Once a blocklisting has taken effect,
     * marks that gateway in the draft of the shared state as having left.
     */
    void fenceSilent(SharedGatewayState.Draft draft, IntPredicate blocksProgress) {
        peers.forEach((gatewayId, peer) -> {
            if (peer.silenceNs < Lease.LENGTH_NS) {
                return;
            }
            if (peer.blocklisting == null && (peer.silenceNs >= IDLE_SILENCE_NS || blocksProgress.test(gatewayId))) {
                LOG.warn(
                        "the gateway at {} has stopped sending heartbeats; adding it to Ceph's blocklist to fence it",
                        SafeText.printable(peer.client));
                peer.blocklisting = blocklist.add(peer.client);
            }
            if (peer.blocklisting != null && peer.blocklisting.isCompletedExceptionally()) {
                LOG.warn(
                        "cannot fence the gateway at {}, so its images cannot be taken over: {}",
                        SafeText.printable(peer.client),
                        peer.blocklisting.exceptionNow().getMessage());
                peer.blocklisting = null;
                peer.silenceNs = -IDLE_SILENCE_NS;
            } else if (peer.blocklisting != null && peer.blocklisting.isDone()) {
                draft.members.markLeft(gatewayId);
                draft.fencedIds.add(gatewayId);
            }
        });
    }
}
