package io.blockwire.fabric.loop;

/** A source of work, such as a CQ or a disk queue, that a poller polls in every pass. The poller's thread owns it. */
public interface PollSource {
    /** Processes the work that is ready, and returns the number of items processed. */
    int poll();

    /**
     * Called before the poller sleeps. Arranges for new work to make a file descriptor in the poller's epoll set
     * readable.
     */
    default void arm() {}

    /** Returns how long the poller may sleep before this source has work that no file descriptor will signal. */
    default int sleepMs() {
        return Integer.MAX_VALUE;
    }

    /** See {@link DutyCycle#awaitsThreads}. */
    default boolean awaitsThreads() {
        return false;
    }

    /** Called at the end of a pass. Submits the work that the pass has queued, and returns the number of items. */
    default int flush() {
        return 0;
    }
}
