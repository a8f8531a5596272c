package io.blockwire.target.catalog;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.SafeText;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Runs a transaction's disk operations on other threads and waits for each for a limited time, so that a stalled disk
 * fails the reload instead of hanging it. The thread that runs the transaction owns it.
 */
final class VolumeTasks {
    private final Executor blocking;
    private final TimeoutBudget timeouts;

    /**
     * The most recent task of each volume, by volume key ({@code NQN/NUMBER}). A task that has timed out may still be
     * running.
     */
    private final Map<String, CompletableFuture<?>> lastTasks = new HashMap<>();

    VolumeTasks(Executor blocking, TimeoutBudget timeouts) {
        this.blocking = blocking;
        this.timeouts = timeouts;
    }

    /** Returns the exception that reports a timeout on a volume's store. */
    static TargetException timeout(DesiredVolume desired) {
        return new TargetException(
                ErrorCode.UNAVAILABLE, SafeText.quoted(desired.spec().source()) + " does not answer");
    }

    /**
     * Returns the result of {@code work}, or throws its failure with the volume's name added. A result that arrives
     * after the timeout is passed to {@code discard}.
     */
    <T> T call(DesiredVolume desired, Supplier<T> work, Consumer<T> discard) {
        CompletableFuture<T> result = CompletableFuture.supplyAsync(work, blocking);
        lastTasks.put(desired.key(), result);
        try {
            if (!timeouts.await(result)) {
                CompletableFuture<?> _ = result.thenAcceptAsync(discard, blocking);
                throw timeout(desired);
            }
            return TimeoutBudget.resultOf(result);
        } catch (FabricException e) {
            throw new TargetException(
                    TargetException.of(e).code(), "volume " + desired.name() + ": " + e.getMessage(), e.errno());
        }
    }

    <T> T call(DesiredVolume desired, Supplier<T> work) {
        return call(desired, work, _ -> {});
    }

    void run(DesiredVolume desired, Runnable work) {
        call(desired, () -> {
            work.run();
            return true;
        });
    }

    CompletableFuture<?> lastTask(DesiredVolume desired) {
        return requireNonNull(lastTasks.get(desired.key()));
    }
}
