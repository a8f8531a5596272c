package io.blockwire.target.reservation;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/** A volume's reservations. Changes take turns, and each is durable before it binds anyone or is answered. */
public interface Reservations {
    /** How a request ended, and what other hosts are to be told. */
    record Result(Transition.Verdict verdict, Map<String, Transition.Notice> notices) {
        public static final Result GONE = new Result(Transition.Verdict.GONE, Map.of());
    }

    ReservationState current();

    /** False while another gateway may have changed them without our knowing. */
    default boolean isFresh() {
        return true;
    }

    /** {@code request} may be run more than once, and only the last run counts. */
    CompletableFuture<Result> change(String host, Function<Transition, Transition.Verdict> request);

    /** {@code listener} hears, on any thread, what hosts are to be told of a change through another gateway. */
    default void onRemoteChange(Consumer<Map<String, Transition.Notice>> listener) {}

    /** Refuses further changes, and completes when the last one is saved. */
    CompletableFuture<?> close();
}
