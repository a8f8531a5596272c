package io.blockwire.fabric.loop;

/**
 * The body of a poll loop, such as that of an I/O poller thread or of the conductor (control-plane) thread. One thread
 * calls every method except {@link #wake}.
 */
public interface DutyCycle {
    /**
     * Runs one pass (iteration) of the loop, without blocking. Returns a count of the work done, or 0 if there was
     * none.
     */
    int work();

    /**
     * Like {@link #work}, but called repeatedly while the idle thread spins, after {@code work} returned 0. To be
     * cheaper, any single call may poll only some of the sources of work.
     */
    default int spin() {
        return work();
    }

    /** Blocks until there may be work again. It must return at once if work has arrived since the loop last polled. */
    void sleep();

    /**
     * Returns true while other threads of this process, such as librbd's, are doing work for this loop. The loop then
     * sleeps at once when idle, because spinning would take CPU time from those threads.
     */
    default boolean awaitsThreads() {
        return false;
    }

    /** Makes {@link #sleep} return. Any thread may call it. */
    void wake();
}
