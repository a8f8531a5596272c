package io.blockwire.target.catalog;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The timeouts for a series of waits on disks. Each wait gets the full timeout until two waits have timed out. Later
 * waits get only a short timeout. This bounds the total wait when many disks stall together. One thread owns it.
 */
final class TimeoutBudget {
    /** The short timeout, and also the interval at which a wait checks whether the target is stopping. */
    private static final long SHORT_MS = 50;

    private static final int LONG_WAITS = 2;

    private final long longMs;
    private final Future<?> stop;
    private int timeouts;

    /** {@code longMs} is the full timeout. All waiting ends once {@code stop} is done. */
    TimeoutBudget(long longMs, Future<?> stop) {
        this.longMs = longMs;
        this.stop = stop;
    }

    /** Waits for {@code work}, and returns whether it has completed, normally or with an exception. */
    boolean await(CompletableFuture<?> work) {
        long leftMs = timeouts < LONG_WAITS ? longMs : Math.min(longMs, SHORT_MS);
        for (; leftMs > 0 && !work.isDone() && !stop.isDone(); leftMs -= SHORT_MS) {
            try {
                work.get(Math.min(leftMs, SHORT_MS), TimeUnit.MILLISECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (ExecutionException | TimeoutException e) {
                // The loop tests the future again, and the caller gets any failure from the future.
            }
        }
        timeouts += work.isDone() ? 0 : 1;
        return work.isDone();
    }

    /** Returns the result of completed work, or throws its exception. */
    static <T> T resultOf(CompletableFuture<T> work) {
        try {
            return work.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}
