package io.blockwire.target.api;

import io.blockwire.target.config.Limits;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.eclipse.jetty.io.EndPoint;

/**
 * Limits one token's API requests: their rate, their connections, and how many occupy a thread at a time. Thread-safe.
 */
final class RequestLimiter {
    /** A quarter of a server's threads, so that one token whose storage has stalled leaves threads for the others. */
    private static final int MAX_RUNNING = HttpServers.THREADS / 4;

    /** A quarter of a server's connections, so that one token cannot keep the others from connecting. */
    static final int MAX_CONNECTIONS = Limits.API_CONNECTIONS / 4;

    private static final long INTERVAL_NS = TimeUnit.SECONDS.toNanos(1) / Limits.API_REQUESTS_PER_SECOND;

    private final LongSupplier clock;

    /** The time at which the requests so far would all have been sent, at the sustained rate. */
    private long scheduleNs;

    private int running;

    private final Set<EndPoint> connections = new HashSet<>();

    RequestLimiter(LongSupplier clock) {
        this.clock = clock;
        scheduleNs = clock.getAsLong();
    }

    /** Counts a connection as the token's until it closes. Returns false if the token has too many others. */
    synchronized boolean tryKeep(EndPoint connection) {
        connections.removeIf(each -> !each.isOpen());
        return connections.contains(connection)
                || (connections.size() < MAX_CONNECTIONS && connections.add(connection));
    }

    /** Returns whether a request may run now. If so, call {@link #end} when it leaves its thread. */
    synchronized boolean tryBegin(boolean limitsRate) {
        long aheadNs = Math.max(0, scheduleNs - clock.getAsLong());
        if (running == MAX_RUNNING || (limitsRate && aheadNs >= Limits.API_BURST * INTERVAL_NS)) {
            return false;
        }
        scheduleNs = clock.getAsLong() + aheadNs + INTERVAL_NS;
        running++;
        return true;
    }

    synchronized void end() {
        running--;
    }
}
