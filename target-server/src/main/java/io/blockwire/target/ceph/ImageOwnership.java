package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One gateway's part in one image: it takes the image when that is free, asks for it, and passes it on. */
final class ImageOwnership {
    /** So that hosts which insist on different gateways both get some work done. */
    static final long SHORTEST_TERM_NS = TimeUnit.SECONDS.toNanos(2);

    final String image;
    final WriteOwnership ownership;
    final SharedReservations reservations;

    /** Completes when it may be served. */
    final CompletableFuture<Void> ready = new CompletableFuture<>();

    private long termBeganNs;

    /** Of a term that is due: completes when it may begin. */
    private @Nullable CompletableFuture<Void> beginning;

    /** Of a term that has been ended: completes when the image may be passed on. */
    private @Nullable CompletableFuture<Void> ending;

    ImageOwnership(String image, Lease lease, boolean writable, Runnable wake) {
        this.image = image;
        ownership = new WriteOwnership(lease, writable);
        reservations = new SharedReservations(image, lease, wake);
    }

    void plan(MemberTable next, int seat) {
        MemberTable.Claim claim = next.claim(image);
        if (claim.owner() == MemberTable.NOBODY && ownership.isWritable()) {
            next.set(image, new MemberTable.Claim(seat, MemberTable.NOBODY));
        } else if (claim.owner() != seat && claim.wantedBy() == MemberTable.NOBODY && ownership.isWanted()) {
            next.set(image, new MemberTable.Claim(claim.owner(), seat));
        } else if (claim.owner() == seat && ending != null && ending.isDone()) {
            next.giveUp(seat, image::equals);
        }
    }

    /**
     * Acts on a roster that has just been written.
     *
     * @param catchUp as {@link Blocklist#catchUp}, since a third gateway may have fenced the last owner
     * @param steady false just after a freeze, when changes from before it may still lie unread in a socket
     */
    void follow(
            MemberTable.Claim claim, int seat, long nowNs, Supplier<CompletableFuture<Void>> catchUp, boolean steady) {
        if (claim.owner() != seat) {
            ending = null;
            beginning = null;
        } else if (ending == null && !ownership.isOurs()) {
            beginning = beginning == null || beginning.isCompletedExceptionally() ? catchUp.get() : beginning;
            if (beginning.state() == Future.State.SUCCESS && (steady || !ready.isDone())) {
                beginning = null;
                termBeganNs = nowNs;
                ownership.begin();
            }
        } else if (ending == null
                && claim.wantedBy() != MemberTable.NOBODY
                && nowNs - termBeganNs >= SHORTEST_TERM_NS) {
            ending = ownership.end();
        }
        ownership.release();
        if (beginning == null) {
            ready.complete(null);
        }
    }

    /** Whether another gateway waits for I/O of ours to end. */
    boolean isEnding() {
        return ending != null && !ending.isDone();
    }

    boolean isBusy() {
        return ending != null || ownership.isWanted() || reservations.isBusy();
    }

    void abandon(FabricException cause) {
        ready.completeExceptionally(cause);
        reservations.abandon();
        ownership.release();
    }
}
