package io.blockwire.target.ceph;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * This target's side of the protocol between the gateways of one Ceph pool. Each {@link #step} reads the
 * {@link SharedGatewayState}, and writes it back with a heartbeat that renews the {@link Lease}. Once the lease is
 * lost, this instance cannot be used again, and the target must rejoin the pool as a new Ceph client.
 *
 * <p>The pool's {@code bw-gateway} thread owns it. Any thread may call {@link #open} and {@link #close}.
 */
final class Gateway {
    /** The usual interval between heartbeats. Twelve intervals fit in one {@link Lease}. */
    static final long HEARTBEAT_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /**
     * The interval between heartbeats while a handover of an image's write ownership, a reservation change or the
     * fencing of a gateway is pending.
     */
    private static final long FAST_HEARTBEAT_NS = TimeUnit.MILLISECONDS.toNanos(20);

    /**
     * How long after finding its lease expired the gateway waits before it begins an epoch (a period of write ownership
     * of an image). The process may have been frozen. Writes that hosts sent before the freeze may still lie unread in
     * a socket, and must not count as writes of the new epoch.
     */
    private static final long EPOCH_DELAY_NS = TimeUnit.SECONDS.toNanos(1);

    /**
     * How long this gateway's I/O may delay the handover of an image to another gateway before the gateway gives up its
     * lease. The limit for delaying a reservation change is twice as long, because that change may have to wait for a
     * handover.
     */
    private static final long STUCK_IO_NS = TimeUnit.SECONDS.toNanos(10);

    private static final String FENCED = "another gateway has fenced this one";

    final Lease lease;

    /** Completes when this gateway is a member of the pool, and fails if the lease is lost before that. */
    final CompletableFuture<Void> joined = new CompletableFuture<>();

    /** The number of volume operations that wait for other gateways. While any does, a silent gateway is in the way. */
    final AtomicInteger waitingForPeers = new AtomicInteger();

    private final Identifiers identifiers;
    private final SharedGatewayState sharedState;
    private final Blocklist blocklist;
    private final PeerGateways peers;
    private final LongSupplier clock;
    private final Runnable wake;

    /** The open images, by their RBD image ids. */
    private final Map<String, ImageOwnership> images = new ConcurrentHashMap<>();

    /** This gateway's id, or {@link MemberTable#NO_GATEWAY} while it is not a member of the pool. */
    private int gatewayId = MemberTable.NO_GATEWAY;

    /** The time of the last heartbeat that found the lease expired. */
    private long leaseLastExpiredNs;

    /** How long the handover of an image to another gateway has been waiting for this gateway's I/O to end. */
    private long handoverWaitNs;

    /** How long {@link #barriers} has been waiting for this gateway's I/O to end. */
    private long barrierWaitNs;

    /**
     * The version of the shared state that this gateway's heartbeats report. No I/O that was admitted under an older
     * version is still in flight.
     */
    private long acknowledgedVersion;

    /**
     * The version of the shared state whose reservations apply to new I/O. Heartbeats report it only once the older I/O
     * has ended, which {@link #barriers} signals.
     */
    private long appliedVersion;

    /** Completes when all I/O that began before the last reservation change by another gateway has ended. */
    private CompletableFuture<?> barriers = CompletableFuture.completedFuture(null);

    /**
     * The names by which a gateway is known.
     *
     * @param cluster the Ceph cluster's fsid
     * @param uuid the gateway's UUID, which stays the same after a restart
     * @param client the address of its Ceph client, which is never used again after a restart
     */
    record Identifiers(String cluster, String uuid, String client) {}

    /** {@code wake} asks the owning thread to run the next {@link #step} without delay. */
    Gateway(Identifiers identifiers, SharedMap map, Blocklist blocklist, LongSupplier clock, Runnable wake) {
        this.identifiers = identifiers;
        this.blocklist = blocklist;
        this.clock = clock;
        this.wake = wake;
        sharedState = new SharedGatewayState(map);
        peers = new PeerGateways(sharedState, blocklist);
        lease = new Lease(identifiers.cluster, clock);
    }

    /** Adds an image, which may be served once {@link ImageOwnership#ready} completes. Any thread may call it. */
    synchronized ImageOwnership open(String imageId, boolean writable) {
        ImageOwnership image = new ImageOwnership(imageId, lease, writable, wake);
        if (lease.isLost()) {
            throw lease.lossException();
        } else if (images.putIfAbsent(imageId, image) != null) {
            throw new TargetException(
                    ErrorCode.IN_USE, "the image is in use by another volume of this target", Errno.EBUSY);
        }
        wake.run();
        return image;
    }

    /** Removes an image whose volume has drained. Any thread may call it. */
    void close(ImageOwnership image) {
        images.remove(image.imageId, image);
        wake.run();
    }

    /** Joins the pool or writes one heartbeat, and returns the nanoseconds until the next step. It may block. */
    long step() {
        try {
            Map<String, ImageOwnership> open = Map.copyOf(images);
            sharedState.read(open.keySet());
            checkForStuckIo(open.values(), peers.observe(gatewayId, clock.getAsLong()));
            return gatewayId == MemberTable.NO_GATEWAY ? join() : heartbeat(open);
        } catch (FabricException e) {
            loseLease(e.errno() == Errno.ESHUTDOWN ? new TargetException(ErrorCode.UNAVAILABLE, FENCED) : e);
            return 0;
        }
    }

    /**
     * Throws if this gateway's I/O has delayed another gateway for too long. That can happen when the gateway reaches
     * the shared state but not some other OSD. Only fencing (blocklisting by another gateway) ends stuck I/O. The
     * exception stops this gateway's heartbeats, so that another gateway fences it.
     */
    private void checkForStuckIo(Collection<ImageOwnership> open, long gapNs) {
        handoverWaitNs = open.stream().anyMatch(ImageOwnership::isDrainingForHandover) ? handoverWaitNs + gapNs : 0;
        barrierWaitNs = barriers.isDone() ? 0 : barrierWaitNs + gapNs;
        if (!peers.isEmpty() && (handoverWaitNs > STUCK_IO_NS || barrierWaitNs > 2 * STUCK_IO_NS)) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE,
                    "this gateway's I/O to Ceph is stuck and blocks another gateway, so this gateway has stopped its"
                            + " heartbeats and will be fenced");
        }
    }

    /**
     * Tries to enter this gateway in the member table, and returns the nanoseconds until the next step. An earlier run
     * of this gateway that crashed is fenced first, since its last writes may still be in flight.
     */
    private long join() {
        int wantedId = sharedState.members().gatewayIdFor(identifiers.uuid);
        if (wantedId == MemberTable.NO_GATEWAY
                && IntStream.rangeClosed(1, Limits.GATEWAYS).anyMatch(peers::isAlive)) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED, "the pool has " + Limits.GATEWAYS + " gateways, and can have no more");
        } else if (peers.isAlive(wantedId)) {
            throw new TargetException(
                    ErrorCode.IN_USE,
                    "another gateway is running with a copy of this gateway's state folder; give each gateway its own");
        }
        SharedGatewayState.Draft draft = sharedState.draft();
        peers.fenceSilent(draft, other -> wantedId == MemberTable.NO_GATEWAY || other == wantedId);
        int freeId = draft.members.gatewayIdFor(identifiers.uuid);
        if (freeId == MemberTable.NO_GATEWAY || !draft.members.clientOf(freeId).isEmpty()) {
            return peers.isFencing() ? FAST_HEARTBEAT_NS : HEARTBEAT_NS;
        }
        draft.members.add(freeId, identifiers.uuid, identifiers.client);
        acknowledgedVersion = sharedState.version();
        appliedVersion = acknowledgedVersion;
        gatewayId = sharedState.write(draft, freeId, acknowledgedVersion) ? freeId : MemberTable.NO_GATEWAY;
        return 0;
    }

    /** Writes a heartbeat together with any pending changes, and returns the nanoseconds until the next step. */
    private long heartbeat(Map<String, ImageOwnership> open) {
        if (!sharedState.members().clientOf(gatewayId).equals(identifiers.client)) {
            throw new TargetException(ErrorCode.UNAVAILABLE, FENCED);
        }
        applyReservations(open.values());
        SharedGatewayState.Draft draft = sharedState.draft();
        peers.fenceSilent(
                draft,
                other -> waitingForPeers.get() > 0
                        || open.values().stream()
                                .anyMatch(image -> image.reservations.isBusy()
                                        || sharedState
                                                        .members()
                                                        .claim(image.imageId)
                                                        .owner()
                                                == other));
        draft.members.releaseClaims(gatewayId, imageId -> !open.containsKey(imageId));
        for (ImageOwnership image : open.values()) {
            image.plan(draft.members, gatewayId);
            image.reservations.plan(sharedState, draft, identifiers.client);
        }
        long startNs = clock.getAsLong();
        if (!sharedState.write(draft, gatewayId, acknowledgedVersion)) {
            return 0;
        }
        onHeartbeatWritten(open.values(), startNs);
        boolean busy = acknowledgedVersion != appliedVersion
                || peers.isFencing()
                || open.values().stream().anyMatch(ImageOwnership::isBusy);
        return busy ? FAST_HEARTBEAT_NS : HEARTBEAT_NS;
    }

    /**
     * Renews the lease, and lets each image act on the shared state that the heartbeat has written. Images that need
     * the latest OSD map share one fetch of it.
     */
    private void onHeartbeatWritten(Collection<ImageOwnership> open, long writeBeganNs) {
        boolean expired = !lease.isValid();
        long nowNs = clock.getAsLong();
        leaseLastExpiredNs = expired ? nowNs : leaseLastExpiredNs;
        boolean leaseIsStable = nowNs - leaseLastExpiredNs >= EPOCH_DELAY_NS;
        lease.renew(gatewayId, writeBeganNs, peers.isEmpty());
        joined.complete(null);
        AtomicReference<@Nullable CompletableFuture<Void>> fetch = new AtomicReference<>();
        Supplier<CompletableFuture<Void>> fetchLatest = () ->
                requireNonNull(fetch.updateAndGet(started -> started == null ? blocklist.fetchLatest() : started));
        for (ImageOwnership image : open) {
            image.reservations.onWritten(sharedState, peers);
            image.onWritten(sharedState.members().claim(image.imageId), gatewayId, nowNs, fetchLatest, leaseIsStable);
        }
    }

    /**
     * Applies the reservations last read from Ceph, and starts to wait for the I/O in flight on each volume whose
     * reservations changed.
     */
    private void applyReservations(Collection<ImageOwnership> open) {
        for (ImageOwnership image : open) {
            if (image.reservations.apply(sharedState) && image.ready.isDone()) {
                barriers = CompletableFuture.allOf(barriers, image.writeOwnership.runBarrier());
            }
        }
        appliedVersion = sharedState.version();
        acknowledgedVersion = barriers.isDone() ? appliedVersion : acknowledgedVersion;
    }

    /** Gives up the lease permanently, and fails everything that waits for this gateway. */
    synchronized void loseLease(FabricException cause) {
        lease.lose(cause);
        joined.completeExceptionally(cause);
        images.values().forEach(image -> image.onLeaseLost(cause));
    }

    /**
     * Marks this gateway in the pool's member table as having left, so that the other gateways need not wait for its
     * lease to expire. Call this method instead of the next step, once all images are closed. It may block.
     */
    void leave() {
        for (int i = 0; i < Limits.GATEWAYS && gatewayId != MemberTable.NO_GATEWAY && !lease.isLost(); i++) {
            sharedState.read(Set.of());
            SharedGatewayState.Draft draft = sharedState.draft();
            draft.members.markLeft(gatewayId);
            if (!sharedState.members().clientOf(gatewayId).equals(identifiers.client)
                    || sharedState.write(draft, gatewayId, acknowledgedVersion)) {
                gatewayId = MemberTable.NO_GATEWAY;
            }
        }
    }
}
