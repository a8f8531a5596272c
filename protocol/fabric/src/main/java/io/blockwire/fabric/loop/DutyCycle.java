package io.blockwire.fabric.loop;

/**
 * The body of a poll loop, such as a poller's or the conductor's. One thread calls every method except {@link #wake}.
 */
public interface DutyCycle {
    /** Runs one pass without blocking. Returns a count of the work done, or 0 if there was none. */
    int work();

    /**
     * Runs one pass while the thread is spinning, after {@link #work} returned 0. To be cheaper, any single call may
     * poll only some of the sources of work.
     */
    default int spin() {
        return work();
    }

    /** Blocks until there may be work again. It must return at once if work has arrived since the last pass. */
    void sleep();

    /**
     * Returns true while other threads of this process, such as librbd's, are doing work for this loop. The loop then
     * sleeps without spinning, which would take CPU time from those threads.
     */
    default boolean awaitsThreads() {
        return false;
    }

    /** Makes {@link #sleep} return. Any thread may call it. */
    void wake();
}
