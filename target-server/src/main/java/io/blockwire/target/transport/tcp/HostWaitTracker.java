package io.blockwire.target.transport.tcp;

import java.util.Arrays;

/**
 * Numbers the transfers in which a TCP connection waits for its host, so that the conductor can detect a stalled host.
 * The poller writes it, and the conductor reads it without synchronisation: a stale view only delays a timeout by a
 * tick.
 */
public final class HostWaitTracker {
    private static final long NONE = Long.MAX_VALUE;

    /** By request tag: the number of the wait that the request is in, or {@link #NONE}. */
    private volatile long[] current = {NONE};

    private long started;

    /** Sets the number of request tags, and forgets the current waits. */
    public void resize(int tags) {
        long[] fresh = new long[tags];
        Arrays.fill(fresh, NONE);
        current = fresh;
    }

    /** Records that the request with this tag has begun a new wait, or has ceased to wait. */
    public void set(int tag, boolean waiting) {
        current[tag] = waiting ? ++started : NONE;
    }

    /** Returns how many waits have begun so far. */
    long started() {
        return started;
    }

    /** Whether the first {@code count} waits are all over. */
    boolean haveEnded(long count) {
        for (long wait : current) {
            if (wait <= count) {
                return false;
            }
        }
        return true;
    }
}
