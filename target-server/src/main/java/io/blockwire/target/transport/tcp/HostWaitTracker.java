package io.blockwire.target.transport.tcp;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Numbers the transfers in which a TCP connection waits for its host, so that the conductor (control-plane) thread can
 * detect a stalled host. The poller writes it, and the conductor reads it with opaque accesses: a stale view only
 * delays a timeout by one timer tick.
 */
final class HostWaitTracker {
    private static final long NONE = 0;

    // The indexes of the totals, which precede the requests' entries.
    private static final int STARTED = 0;
    private static final int WAITING = 1;
    private static final int FIRST_TAG = 2;

    /** The totals, and for each request the serial number of its current wait for the host, or {@link #NONE}. */
    private volatile AtomicLongArray waits = new AtomicLongArray(FIRST_TAG + 1);

    /** Raises the number of requests to track. */
    void resize(int tags) {
        AtomicLongArray larger = new AtomicLongArray(FIRST_TAG + tags);
        for (int i = 0; i < waits.length(); i++) {
            larger.setPlain(i, waits.getPlain(i));
        }
        waits = larger;
    }

    /** Records that the request with this tag has begun a new wait for the host, or has ceased to wait. */
    void set(int tag, boolean waiting) {
        AtomicLongArray all = waits;
        boolean waited = all.getPlain(FIRST_TAG + tag) != NONE;
        if (waiting) {
            all.setOpaque(STARTED, all.getPlain(STARTED) + 1);
        } else if (!waited) {
            return;
        }
        all.setOpaque(FIRST_TAG + tag, waiting ? all.getPlain(STARTED) : NONE);
        all.setOpaque(WAITING, all.getPlain(WAITING) + (waiting ? 1 : 0) - (waited ? 1 : 0));
    }

    /** Returns how many waits for the host have begun so far. */
    long started() {
        return waits.getOpaque(STARTED);
    }

    /** Whether the first {@code count} waits for the host are all over. */
    boolean haveEnded(long count) {
        AtomicLongArray all = waits;
        for (int i = FIRST_TAG; all.getOpaque(WAITING) > 0 && i < all.length(); i++) {
            long wait = all.getOpaque(i);
            if (wait != NONE && wait <= count) {
                return false;
            }
        }
        return true;
    }
}
