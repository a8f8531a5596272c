package io.blockwire.target.reservation;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A volume's reservations. Changes run one at a time, and each is durable before it is enforced or answered. An
 * implementation is thread-safe.
 */
public interface Reservations {
    /** The status of a request, and the notice for each other host that the request affected. */
    record Result(ReservationTransition.Status status, Map<String, ReservationTransition.Notice> notices) {
        public static final Result UNAVAILABLE = new Result(ReservationTransition.Status.UNAVAILABLE, Map.of());
    }

    /** Returns the state that is enforced. It does not block, so a poller may call it. */
    ReservationState current();

    /**
     * Returns false while {@link #current} may be out of date, because this gateway's lease (the time for which it may
     * rely on what it last read from Ceph) has expired.
     */
    default boolean isFresh() {
        return true;
    }

    /**
     * Queues a host's request to change the reservations. {@code request} may be run more than once, and only its last
     * run counts.
     */
    CompletableFuture<Result> change(
            String host, Function<ReservationTransition, ReservationTransition.Status> request);

    /**
     * Sets the callback for changes made through other gateways. It receives the notice for each affected host, keyed
     * by the host's name in reservations, and may run on any thread.
     */
    default void onRemoteChange(Consumer<Map<String, ReservationTransition.Notice>> listener) {}

    /** Refuses further changes, and completes when the last change has been saved. */
    CompletableFuture<?> close();
}
