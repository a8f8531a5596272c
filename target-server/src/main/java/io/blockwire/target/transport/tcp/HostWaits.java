package io.blockwire.target.transport.tcp;

import java.util.Arrays;

/**
 * Numbers the times that a connection waits for its host, so that the conductor can time the oldest. The poller
 * writes and the conductor reads without order: a stale view only delays a timeout by a tick.
 */
public final class HostWaits {
    private static final long NONE = Long.MAX_VALUE;

    /** For each request's tag, the number of the wait that it is in. */
    private volatile long[] current = {NONE};

    private long started;

    public void resize(int tags) {
        long[] fresh = new long[tags];
        Arrays.fill(fresh, NONE);
        current = fresh;
    }

    public void set(int tag, boolean waiting) {
        current[tag] = waiting ? ++started : NONE;
    }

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
