package io.blockwire.target.transport.tcp;

import java.util.Arrays;

/**
 * Numbers the transfers in which a TCP connection waits for its host, so that the conductor (control-plane) thread can
 * detect a stalled host. The poller writes it, and the conductor reads it without synchronisation: a stale view only
 * delays a timeout by one timer tick.
 */
public final class HostWaitTracker {
    private static final long NONE = Long.MAX_VALUE;

    /** For each request, by its tag: the serial number of its current wait for the host, or {@link #NONE}. */
    private volatile long[] current = {NONE};

    private long started;

    /** Sets the number of requests to track, and forgets the current waits. */
    public void resize(int tags) {
        long[] fresh = new long[tags];
        Arrays.fill(fresh, NONE);
        current = fresh;
    }

    /** Records that the request with this tag has begun a new wait for the host, or has ceased to wait. */
    public void set(int tag, boolean waiting) {
        current[tag] = waiting ? ++started : NONE;
    }

    /** Returns how many waits for the host have begun so far. */
    long started() {
        return started;
    }

    /** Whether the first {@code count} waits for the host are all over. */
    boolean haveEnded(long count) {
        for (long wait : current) {
            if (wait <= count) {
                return false;
            }
        }
        return true;
    }
}
