package io.blockwire.target.ceph;

import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.reservation.Reservations;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The reservations of an RBD image, which every gateway enforces. A change is answered only when each other gateway has
 * ended the I/O that began before the change, or has been fenced. Any thread may call the methods of
 * {@link Reservations}. The other methods run on the {@link Gateway}'s thread.
 */
final class SharedReservations implements Reservations {
    private final String imageId;
    private final Lease lease;
    private final Runnable wake;
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private volatile ReservationState current = ReservationState.NONE;
    private volatile Consumer<Map<String, ReservationTransition.Notice>> listener = _ -> {};

    /** The {@link ReservationRecord#version} of the record that was last applied. */
    private long version;

    private CompletableFuture<?> lastChange = CompletableFuture.completedFuture(null);
    private boolean closed;

    /** The result of the oldest request, as computed for the latest draft of the shared state. */
    private @Nullable Result pendingResult;

    /**
     * The version of the shared state that all other gateways must acknowledge before the oldest request is answered.
     */
    private long awaitedVersion;

    /**
     * Whether the oldest request's change has been written to Ceph, so that the request must not be evaluated again.
     */
    private boolean written;

    private record Request(
            String host,
            Function<ReservationTransition, ReservationTransition.Status> work,
            CompletableFuture<Result> done) {}

    SharedReservations(String imageId, Lease lease, Runnable wake) {
        this.imageId = imageId;
        this.lease = lease;
        this.wake = wake;
    }

    @Override
    public ReservationState current() {
        return current;
    }

    @Override
    public boolean isFresh() {
        return lease.isValid();
    }

    @Override
    public synchronized CompletableFuture<Result> change(
            String host, Function<ReservationTransition, ReservationTransition.Status> request) {
        if (closed) {
            return CompletableFuture.completedFuture(Result.UNAVAILABLE);
        }
        CompletableFuture<Result> done = new CompletableFuture<>();
        lastChange = done;
        requests.add(new Request(host, request, done));
        wake.run();
        return done;
    }

    @Override
    public void onRemoteChange(Consumer<Map<String, ReservationTransition.Notice>> newListener) {
        listener = newListener;
    }

    @Override
    public synchronized CompletableFuture<?> close() {
        closed = true;
        return lastChange;
    }

    /** Returns true while a reservation request has not been answered. */
    boolean isBusy() {
        return !requests.isEmpty();
    }

    /** Applies the reservation state last read from Ceph. Returns whether another gateway has changed it. */
    boolean apply(SharedGatewayState sharedState) {
        ReservationRecord reservationRecord = sharedState.reservationRecord(imageId);
        current = reservationRecord.effectiveState(sharedState.members());
        boolean changed = reservationRecord.version() != version;
        version = reservationRecord.version();
        if (changed) {
            listener.accept(reservationRecord.notices());
        }
        return changed;
    }

    /** Evaluates the oldest reservation request, and adds its change, if any, to the draft of the shared state. */
    void plan(SharedGatewayState sharedState, SharedGatewayState.Draft draft, String ownClient) {
        Request request = requests.peek();
        if (written || request == null) {
            return;
        }
        ReservationTransition.Effect effect = ReservationTransition.of(current, request.host, request.work);
        pendingResult = effect.result();
        // Even a request that changes nothing waits for the other gateways: the request may repeat a change that not
        // all gateways enforce yet.
        awaitedVersion = version;
        if (!effect.state().equals(current)) {
            awaitedVersion = sharedState.version() + 1;
            String legacyHolder = effect.state().legacyHolder();
            String legacyHolderClient = legacyHolder.isEmpty()
                    ? ""
                    : legacyHolder.equals(current.legacyHolder())
                            ? sharedState.reservationRecord(imageId).legacyHolderClient()
                            : ownClient;
            draft.reservationRecords.put(
                    imageId,
                    new ReservationRecord(awaitedVersion, effect.state(), legacyHolderClient, pendingResult.notices()));
        }
    }

    /**
     * Applies the reservations that have just been written to Ceph, and answers the oldest request once all gateways
     * enforce its result.
     */
    void onWritten(SharedGatewayState sharedState, PeerGateways peers) {
        version = sharedState.reservationRecord(imageId).version();
        current = sharedState.reservationRecord(imageId).effectiveState(sharedState.members());
        written = pendingResult != null;
        if (pendingResult != null && peers.haveAcknowledged(awaitedVersion)) {
            requests.remove().done.complete(pendingResult);
            pendingResult = null;
            written = false;
        }
    }

    /**
     * Fails all pending requests, though the oldest request's change may already be stored in Ceph. A host learns the
     * result when it retries.
     */
    void onLeaseLost() {
        CompletableFuture<?> _ = close();
        requests.forEach(request -> request.done.complete(Result.UNAVAILABLE));
    }
}
