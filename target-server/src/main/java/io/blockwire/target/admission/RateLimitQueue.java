package io.blockwire.target.admission;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.loop.PollSource;
import io.blockwire.target.config.Rate;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Delays one poller's requests until their {@link RateLimit} allows them to start. The poller owns it and polls it. */
public final class RateLimitQueue implements PollSource {
    /** The poller wakes at least this often while requests wait, so that it notices a changed rate. */
    private static final int LONGEST_SLEEP_MS = 100;

    private static final long MILLISECOND_NS = TimeUnit.MILLISECONDS.toNanos(1);

    /**
     * Requests are released in batches this far apart. If they were released one by one, each response would need a
     * network send of its own, which would keep both the poller and the host spinning.
     */
    private static final long TICK_NS = 2 * MILLISECOND_NS;

    private final int poller;
    private final LongSupplier clock;
    private final long originNs;

    /**
     * The queues of the rate limits that have waiting requests. A queue that has become empty is dropped at the next
     * poll.
     */
    private final Fifo<Waiters> active = new Fifo<>();

    private int activeCount;
    private long earliestDueNs;
    private long nextTickNs;

    /**
     * One poller's requests that wait for one limit. Only the first request reserves a time slot, so that a new rate
     * applies to the others at once.
     */
    static final class Waiters extends Fifo.Member<Waiters> {
        private final RateLimit limit;
        private final Fifo<Waiter> queue = new Fifo<>();

        /** The rate at which the first request has reserved its time slot; null if it has not reserved one. */
        private @Nullable Rate reservedAt;

        private long dueNs;
        private boolean isActive;

        Waiters(RateLimit limit) {
            this.limit = limit;
        }

        /**
         * Returns whether the first waiting request may start. If it has no time slot at the present rate, this
         * reserves one first.
         */
        private boolean isDue(Waiter first, long nowNs) {
            Rate rate = limit.rate();
            if (!rate.equals(reservedAt)) {
                reservedAt = rate;
                dueNs = limit.reserve(first.demand(), rate, nowNs);
            }
            reservedAt = dueNs <= nowNs ? null : reservedAt;
            return reservedAt == null;
        }
    }

    /**
     * {@code originNs} is the clock reading from which time slots are measured. It must be the same for all pollers,
     * and must not lie in the future.
     */
    public RateLimitQueue(int poller, LongSupplier clock, long originNs) {
        this.poller = poller;
        this.clock = clock;
        this.originNs = originNs;
    }

    /** Returns true if the request may start now. Otherwise queues the request, and resumes it when the rate allows. */
    boolean tryPass(RateLimit limit, Waiter waiter) {
        if (!limit.rate().isLimited()) {
            return true;
        }
        Waiters waiters = limit.waitersOn(poller);
        if (waiters.queue.isEmpty() && waiters.isDue(waiter, clock.getAsLong() - originNs)) {
            return true;
        }
        waiters.queue.add(waiter);
        activate(waiters);
        return false;
    }

    private void activate(Waiters waiters) {
        earliestDueNs = Math.min(earliestDueNs, waiters.dueNs);
        if (!waiters.isActive) {
            waiters.isActive = true;
            active.add(waiters);
            activeCount++;
        }
    }

    void withdraw(RateLimit limit, Waiter waiter) {
        Waiters waiters = limit.waitersOn(poller);
        if (waiters.reservedAt != null && waiter.equals(waiters.queue.peek())) {
            limit.refund(waiter.demand(), waiters.reservedAt);
            waiters.reservedAt = null;
        }
        waiters.queue.remove(waiter);
    }

    /** Resumes the requests that their rate limits now allow to start, and returns their number. */
    @Override
    public int poll() {
        if (activeCount == 0) {
            return 0;
        }
        long nowNs = clock.getAsLong() - originNs;
        if (nowNs < nextTickNs) {
            return 0;
        }
        int count = 0;
        earliestDueNs = Long.MAX_VALUE;
        for (int left = activeCount; left > 0; left--) {
            Waiters waiters = requireNonNull(active.poll());
            waiters.isActive = false;
            activeCount--;
            for (Waiter next = waiters.queue.peek();
                    next != null && waiters.isDue(next, nowNs);
                    next = waiters.queue.peek()) {
                waiters.queue.poll();
                next.resume();
                count++;
            }
            if (!waiters.queue.isEmpty()) {
                activate(waiters);
            }
        }
        if (count > 0) {
            nextTickNs = nowNs + TICK_NS;
        }
        return count;
    }

    @Override
    public int sleepMs() {
        if (activeCount == 0) {
            return Integer.MAX_VALUE;
        }
        long leftNs = Math.max(earliestDueNs, nextTickNs) - (clock.getAsLong() - originNs);
        return Math.clamp(Math.ceilDiv(leftNs, MILLISECOND_NS), 0, LONGEST_SLEEP_MS);
    }
}
