package io.blockwire.fabric.loop;

/**
 * A source of work, such as a CQ or a disk queue, that a poller thread polls in every pass of its loop. Only that
 * thread uses the source.
 */
public interface PollSource {
    /** Processes the work that is ready, and returns the number of items processed. */
    int poll();

    /**
     * Called before the poller sleeps. Arranges for new work to make a file descriptor in the poller's epoll set
     * readable.
     */
    default void arm() {}

    /**
     * Returns how many milliseconds the poller thread may sleep before this source has work that no file descriptor
     * will signal.
     */
    default int sleepMs() {
        return Integer.MAX_VALUE;
    }

    /**
     * Returns true while other threads of this process, such as librbd's, are doing work for this source. See
     * {@link DutyCycle#awaitsThreads}.
     */
    default boolean awaitsThreads() {
        return false;
    }

    /** Returns whether a spinning thread should yield its CPU, to kernel threads that do this source's work. */
    default boolean needsYield() {
        return false;
    }

    /**
     * Submits the work that was queued during this pass of the poll loop, and returns the number of items. Called at
     * the end of the pass.
     */
    default int flush() {
        return 0;
    }
}
