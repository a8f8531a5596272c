package io.blockwire.fabric.loop;

/** A source of work that a poller thread polls in every pass, such as a CQ or a disk queue. That thread owns it. */
public interface PollSource {
    /** Processes the work that is ready, and returns a count of it. */
    int poll();

    /** Called before the poller sleeps. Arranges that new work makes a descriptor in the poller's epoll readable. */
    default void arm() {}

    /** How long the poller may sleep before this source has work that no descriptor will announce. */
    default int sleepMs() {
        return Integer.MAX_VALUE;
    }

    /** See {@link DutyCycle#awaitsThreads}. */
    default boolean awaitsThreads() {
        return false;
    }

    /** Called at the end of a pass. Submits the work that the pass has queued, and returns a count of it. */
    default int flush() {
        return 0;
    }
}
