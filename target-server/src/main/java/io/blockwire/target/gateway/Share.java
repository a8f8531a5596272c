package io.blockwire.target.gateway;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.volume.Lease;
import io.blockwire.target.volume.Tenure;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One gateway's part in one image: it takes the image when that is free, asks for it, and passes it on. */
final class Share {
    /** So that hosts which insist on different gateways both get some work done. */
    static final long SHORTEST_TERM_NS = TimeUnit.SECONDS.toNanos(2);

    final String image;
    final Tenure tenure;
    final SharedReservations reservations;

    /** Completes when it may be served. */
    final CompletableFuture<Void> ready = new CompletableFuture<>();

    private long termBeganNs;

    /** Of a term that has been ended: completes when the image may be passed on. */
    private @Nullable CompletableFuture<Void> ending;

    Share(String image, Lease lease, boolean writable, Runnable wake) {
        this.image = image;
        tenure = new Tenure(lease, writable);
        reservations = new SharedReservations(image, lease, wake);
    }

    void plan(Roster next, int seat) {
        Roster.Claim claim = next.claim(image);
        if (claim.owner() == Roster.NOBODY && tenure.isWritable()) {
            next.set(image, new Roster.Claim(seat, Roster.NOBODY));
        } else if (claim.owner() != seat && claim.wantedBy() == Roster.NOBODY && tenure.isWanted()) {
            next.set(image, new Roster.Claim(claim.owner(), seat));
        } else if (claim.owner() == seat && ending != null && ending.isDone()) {
            next.giveUp(seat, image::equals);
        }
    }

    boolean isDueToBegin(Roster roster, int seat) {
        return roster.claim(image).owner() == seat && !tenure.isOurs() && ending == null;
    }

    /** Acts on a roster that has just been written. */
    void follow(Roster roster, int seat, long nowNs) {
        Roster.Claim claim = roster.claim(image);
        if (isDueToBegin(roster, seat)) {
            termBeganNs = nowNs;
            tenure.begin();
        } else if (claim.owner() != seat) {
            ending = null;
        } else if (ending == null && claim.wantedBy() != Roster.NOBODY && nowNs - termBeganNs >= SHORTEST_TERM_NS) {
            ending = tenure.end();
        }
        tenure.release();
    }

    boolean isBusy() {
        return ending != null || tenure.isWanted() || reservations.isBusy();
    }

    void abandon(FabricException cause) {
        ready.completeExceptionally(cause);
        reservations.abandon();
        tenure.release();
    }
}
