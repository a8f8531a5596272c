package io.blockwire.target.reservation;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The reservations of a volume that can move to another storage, where they are stored in another way. Changes can be
 * held back while the state is carried over. Thread-safe.
 */
public final class MovableReservations implements Reservations {
    private volatile Reservations stored;

    /** Completes when the most recent change has been passed to {@link #stored}, and changes are not held back. */
    private CompletableFuture<?> passedOn = CompletableFuture.completedFuture(null);

    private CompletableFuture<?> lastChange = passedOn;

    public MovableReservations(Reservations stored) {
        this.stored = stored;
    }

    /**
     * Holds back all later changes until {@code resume} completes. The result completes when the earlier ones have
     * ended.
     */
    public synchronized CompletableFuture<?> holdChangesUntil(CompletableFuture<?> resume) {
        passedOn = CompletableFuture.allOf(passedOn, resume);
        return lastChange;
    }

    /** Continues with reservations that have the same state. Changes must be held back. */
    public void moveTo(Reservations next) {
        Reservations old = stored;
        stored = next;
        CompletableFuture<?> _ = old.close();
    }

    @Override
    public ReservationState current() {
        return stored.current();
    }

    @Override
    public boolean isFresh() {
        return stored.isFresh();
    }

    @Override
    public synchronized CompletableFuture<Result> change(
            String host, Function<ReservationTransition, ReservationTransition.Status> request) {
        CompletableFuture<Void> started = new CompletableFuture<>();
        CompletableFuture<Result> result = passedOn.thenCompose(_ -> {
            try {
                return stored.change(host, request);
            } finally {
                started.complete(null);
            }
        });
        passedOn = started;
        lastChange = result;
        return result;
    }

    @Override
    public void onRemoteChange(Consumer<Map<String, ReservationTransition.Notice>> listener) {
        stored.onRemoteChange(listener);
    }

    @Override
    public synchronized CompletableFuture<?> close() {
        return passedOn.thenCompose(_ -> stored.close());
    }
}
