package io.blockwire.target.copy;

import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.volume.Volume;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Waits for futures, and throws their failures as they are. Stateless. */
public final class Waits {
    private Waits() {}

    /** Waits for at most {@code timeoutMs}, and returns whether the future has completed. */
    public static boolean isDoneWithin(Future<?> work, long timeoutMs) {
        try {
            work.get(timeoutMs, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException | CancellationException e) {
            // The caller gets any failure from the future.
        }
        return work.isDone();
    }

    /**
     * Returns a future's result. After the timeout, throws an exception that says that {@code what} does not answer.
     */
    public static <T> T within(CompletableFuture<T> work, long timeoutMs, String what) {
        if (!isDoneWithin(work, timeoutMs)) {
            throw new TargetException(ErrorCode.UNAVAILABLE, what + " does not answer");
        }
        return resultOf(work);
    }

    /** Waits for a hold of a volume's I/O. After the timeout the request is given up, and this throws. */
    public static Volume.Hold forHold(CompletableFuture<Volume.Hold> hold, long timeoutMs) {
        if (!isDoneWithin(hold, timeoutMs) && hold.cancel(false)) {
            throw new TargetException(ErrorCode.UNAVAILABLE, "the volume's I/O in flight does not end");
        }
        return resultOf(hold);
    }

    public static <T> T resultOf(CompletableFuture<T> work) {
        try {
            return work.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}
