package io.blockwire.target.reservation;

import io.blockwire.fabric.FabricException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The reservations of a volume that only this target serves. It is thread-safe: changes run one at a time on the
 * executor that saves them.
 */
public final class LocalReservations implements Reservations {
    private static final Logger LOG = LoggerFactory.getLogger(LocalReservations.class);

    private final Consumer<ReservationState> save;
    private final Executor saver;
    private volatile ReservationState current;
    private CompletableFuture<?> lastChange = CompletableFuture.completedFuture(null);
    private boolean closed;

    /**
     * {@code save} makes a state durable, and runs on {@code saver}. It may block, and throws a {@link FabricException}
     * if it fails.
     */
    public LocalReservations(ReservationState initial, Consumer<ReservationState> save, Executor saver) {
        current = initial;
        this.save = save;
        this.saver = saver;
    }

    @Override
    public ReservationState current() {
        return current;
    }

    @Override
    public synchronized CompletableFuture<Result> change(
            String host, Function<ReservationTransition, ReservationTransition.Status> request) {
        if (closed) {
            return CompletableFuture.completedFuture(Result.UNAVAILABLE);
        }
        CompletableFuture<Result> result = lastChange.handleAsync((_, _) -> apply(host, request), saver);
        lastChange = result;
        return result;
    }

    private Result apply(String host, Function<ReservationTransition, ReservationTransition.Status> request) {
        ReservationTransition.Effect effect = ReservationTransition.of(current, host, request);
        try {
            if (!effect.state().withoutLegacyHolder().equals(current.withoutLegacyHolder())) {
                save.accept(effect.state().withoutLegacyHolder());
            }
        } catch (FabricException e) {
            LOG.warn("a reservation change was refused, because it could not be saved: {}", e.getMessage());
            return new Result(ReservationTransition.Status.NOT_SAVED, Map.of());
        }
        current = effect.state();
        return effect.result();
    }

    @Override
    public synchronized CompletableFuture<?> close() {
        closed = true;
        return lastChange;
    }
}
