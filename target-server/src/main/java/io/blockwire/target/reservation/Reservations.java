package io.blockwire.target.reservation;

import io.blockwire.fabric.FabricException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A volume's reservations. Changes take turns, and each is durable before it binds anyone or is answered. */
public final class Reservations {
    private static final Logger LOG = LoggerFactory.getLogger(Reservations.class);

    private final Consumer<ReservationState> save;
    private final Executor saver;
    private volatile ReservationState current;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(null);
    private boolean closed;

    /** How a request ended, and what other hosts are to be told. */
    public record Result(Transition.Verdict verdict, Map<String, Transition.Notice> notices) {}

    /** {@code save} runs on {@code saver}, may block, and throws a {@link FabricException} if it fails. */
    public Reservations(ReservationState initial, Consumer<ReservationState> save, Executor saver) {
        current = initial;
        this.save = save;
        this.saver = saver;
    }

    public ReservationState current() {
        return current;
    }

    public synchronized CompletableFuture<Result> change(
            String host, Function<Transition, Transition.Verdict> request) {
        if (closed) {
            return CompletableFuture.completedFuture(new Result(Transition.Verdict.GONE, Map.of()));
        }
        CompletableFuture<Result> result = last.handleAsync((_, _) -> apply(host, request), saver);
        last = result;
        return result;
    }

    private Result apply(String host, Function<Transition, Transition.Verdict> request) {
        Transition transition = new Transition(current, host);
        Transition.Verdict verdict = transition.judge(request);
        if (verdict != Transition.Verdict.DONE) {
            return new Result(verdict, Map.of());
        }
        ReservationState next = transition.result();
        try {
            if (!next.lasting().equals(current.lasting())) {
                save.accept(next.lasting());
            }
        } catch (FabricException e) {
            LOG.warn("a reservation was refused: {}", e.getMessage());
            return new Result(Transition.Verdict.NOT_SAVED, Map.of());
        }
        current = next;
        return new Result(verdict, transition.notices());
    }

    /** Refuses further changes, and completes when the last one is saved. */
    public synchronized CompletableFuture<?> close() {
        closed = true;
        return last;
    }
}
