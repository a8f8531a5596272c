package io.blockwire.target.catalog;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Waits for work on disks, any of which may have stalled: long for the first few, and then hardly at all. */
final class TimeoutBudget {
    private static final long SHORT_MS = 50;
    private static final int LONG_WAITS = 2;

    private final long longMs;
    private final Future<?> stop;
    private int timeouts;

    /** Once {@code stop} is done, it waits no longer. */
    TimeoutBudget(long longMs, Future<?> stop) {
        this.longMs = longMs;
        this.stop = stop;
    }

    /** Whether it is done, in whichever way. */
    boolean await(CompletableFuture<?> work) {
        long leftMs = timeouts < LONG_WAITS ? longMs : Math.min(longMs, SHORT_MS);
        for (; leftMs > 0 && !work.isDone() && !stop.isDone(); leftMs -= SHORT_MS) {
            try {
                work.get(Math.min(leftMs, SHORT_MS), TimeUnit.MILLISECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (ExecutionException | TimeoutException e) {
                // The caller looks at the future.
            }
        }
        timeouts += work.isDone() ? 0 : 1;
        return work.isDone();
    }

    /** The result of work that is done, or what it threw. */
    static <T> T resultOf(CompletableFuture<T> work) {
        try {
            return work.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}
