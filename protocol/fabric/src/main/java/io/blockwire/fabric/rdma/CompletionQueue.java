package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;

/**
 * An RDMA completion queue (CQ). One thread at a time polls it. A CQ overflow puts every QP that uses the CQ into the
 * error state.
 */
public interface CompletionQueue extends Resource {
    /** Writes up to {@code max} {@link WorkCompletion}s at address {@code completions}, and returns how many. */
    int poll(long completions, int max);

    /**
     * Requests that the next completion make {@link #fd} readable. Completions that are already queued cause no
     * notification, so poll once more after arming.
     */
    void arm();

    int fd();

    /** Consumes the notification that made {@link #fd} readable, if there is one. */
    void acknowledge();
}
