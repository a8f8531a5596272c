package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One gateway's handling of one image's write ownership. It claims an image that has no owner, requests an image that
 * another gateway owns, and hands the image over on request. It applies the ownership recorded in the
 * {@link MemberTable} to the {@link WriteOwnership}, which the I/O threads check. The {@link Gateway}'s thread owns it.
 */
final class ImageOwnership {
    /**
     * The least time between two handovers of an image's write ownership, so that hosts which write through different
     * gateways all make progress.
     */
    static final long MIN_EPOCH_NS = TimeUnit.SECONDS.toNanos(2);

    final String imageId;
    final WriteOwnership writeOwnership;
    final SharedReservations reservations;

    /** Completes when the image may be served, and fails if the lease is lost before that. */
    final CompletableFuture<Void> ready = new CompletableFuture<>();

    private long epochBeganNs;

    /**
     * The fetch of the OSD map that must complete before this gateway begins to write the image. Null unless the
     * gateway has just been given write ownership.
     */
    private @Nullable CompletableFuture<Void> blocklistFetch;

    /**
     * Completes when this gateway's I/O on the image has ended, so that write ownership may pass to another gateway.
     * Null outside a handover.
     */
    private @Nullable CompletableFuture<Void> handoverBarrier;

    ImageOwnership(String imageId, Lease lease, boolean writable, Runnable wake) {
        this.imageId = imageId;
        writeOwnership = new WriteOwnership(lease, writable);
        reservations = new SharedReservations(imageId, lease, wake);
    }

    /**
     * Records in the next member table that this gateway claims, requests or hands over write ownership of the image,
     * if any of these is due.
     */
    void plan(MemberTable next, int gatewayId) {
        MemberTable.Claim claim = next.claim(imageId);
        if (claim.owner() == MemberTable.NO_GATEWAY && writeOwnership.isWritable()) {
            next.setClaim(imageId, new MemberTable.Claim(gatewayId, MemberTable.NO_GATEWAY));
        } else if (claim.owner() != gatewayId
                && claim.wantedBy() == MemberTable.NO_GATEWAY
                && writeOwnership.isWanted()) {
            next.setClaim(imageId, new MemberTable.Claim(claim.owner(), gatewayId));
        } else if (claim.owner() == gatewayId && handoverBarrier != null && handoverBarrier.isDone()) {
            next.releaseClaims(gatewayId, imageId::equals);
        }
    }

    /**
     * Begins or ends an epoch (this gateway's period of write ownership), according to the image's claim in the member
     * table that has just been written.
     *
     * @param fetchLatest calls {@link Blocklist#fetchLatest}, which is needed because a third gateway may have fenced
     *     the previous owner
     * @param leaseIsStable false just after the lease was found expired, as after a freeze of the process, when writes
     *     from before the freeze may still lie unread in a socket
     */
    void onWritten(
            MemberTable.Claim claim,
            int gatewayId,
            long nowNs,
            Supplier<CompletableFuture<Void>> fetchLatest,
            boolean leaseIsStable) {
        if (claim.owner() != gatewayId) {
            handoverBarrier = null;
            blocklistFetch = null;
        } else if (handoverBarrier == null && !writeOwnership.isOwner()) {
            blocklistFetch = blocklistFetch == null || blocklistFetch.isCompletedExceptionally()
                    ? fetchLatest.get()
                    : blocklistFetch;
            if (blocklistFetch.state() == Future.State.SUCCESS && (leaseIsStable || !ready.isDone())) {
                blocklistFetch = null;
                epochBeganNs = nowNs;
                writeOwnership.beginEpoch();
            }
        } else if (handoverBarrier == null
                && claim.wantedBy() != MemberTable.NO_GATEWAY
                && nowNs - epochBeganNs >= MIN_EPOCH_NS) {
            handoverBarrier = writeOwnership.endEpoch();
        }
        writeOwnership.resumeWaiting();
        if (blocklistFetch == null) {
            ready.complete(null);
        }
    }

    /** Returns true while another gateway waits for this gateway's I/O on the image to end. */
    boolean isDrainingForHandover() {
        return handoverBarrier != null && !handoverBarrier.isDone();
    }

    /**
     * Returns true while a handover of write ownership or a reservation change is pending, so that heartbeats should be
     * fast.
     */
    boolean isBusy() {
        return handoverBarrier != null || writeOwnership.isWanted() || reservations.isBusy();
    }

    void onLeaseLost(FabricException cause) {
        ready.completeExceptionally(cause);
        reservations.onLeaseLost();
        writeOwnership.resumeWaiting();
    }
}
