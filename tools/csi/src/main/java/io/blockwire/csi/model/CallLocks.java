package io.blockwire.csi.model;

import io.grpc.Context;
import io.grpc.Status;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Runs one call at a time for each key. A call that has begun keeps its key even after its caller has given up, so a
 * repetition never runs beside it. Thread-safe.
 */
public final class CallLocks {
    /** How long a call waits for its key. It then fails as ABORTED, and Kubernetes repeats it. */
    private static final long WAIT_MS = 10_000;

    private final Set<String> held = new HashSet<>();

    /** Returns the key of a volume. Throws if the id is empty. */
    public static String keyOf(String volumeId) {
        return "volume " + CsiException.required(volumeId, "volume id");
    }

    public <T> T call(String key, Supplier<T> work) {
        acquire(key);
        try {
            // A call that was cancelled while it waited may have been followed by one that undoes it.
            checkNotCancelled();
            return work.get();
        } finally {
            release(key);
        }
    }

    /** Throws if the caller of this thread's call has given up. */
    public static void checkNotCancelled() {
        if (Context.current().isCancelled()) {
            throw new CsiException(Status.Code.CANCELLED, "the caller has stopped waiting");
        }
    }

    private synchronized void acquire(String key) {
        long deadlineNs = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(WAIT_MS);
        while (!held.add(key)) {
            long leftNs = deadlineNs - System.nanoTime();
            if (leftNs <= 0) {
                throw new CsiException(Status.Code.ABORTED, "an earlier operation on " + key + " is still running");
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, leftNs);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private synchronized void release(String key) {
        held.remove(key);
        notifyAll();
    }
}
