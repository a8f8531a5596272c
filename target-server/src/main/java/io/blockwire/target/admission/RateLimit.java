package io.blockwire.target.admission;

import io.blockwire.target.config.Rate;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * The IOPS and bandwidth limit of one host or volume. All pollers share it without a lock.
 *
 * <p>It is a virtual-time scheduler. Each command reserves a time slot as long as its cost at the configured rate, after
 * the slots that are already reserved. The command may start when its slot begins.
 */
public final class RateLimit {
    /** How long unused time stays available. It makes up for a poller that wakes late. */
    private static final long BURST_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);

    /** The requests that wait for this limit, by poller. */
    private final List<RateLimitQueue.Waiters> waiters;

    /** The ends of the last reserved slots. */
    private final AtomicLong operationsReservedNs = new AtomicLong();

    private final AtomicLong bytesReservedNs = new AtomicLong();
    private volatile Rate rate = Rate.NONE;

    public RateLimit(int pollers) {
        waiters = Stream.generate(() -> new RateLimitQueue.Waiters(this))
                .limit(pollers)
                .toList();
    }

    RateLimitQueue.Waiters waitersOn(int poller) {
        return waiters.get(poller);
    }

    Rate rate() {
        return rate;
    }

    /** Sets the rate. Slots that were reserved at the old rate are dropped. */
    public void setRate(Rate next) {
        if (!next.equals(rate)) {
            rate = next;
            operationsReservedNs.set(0);
            bytesReservedNs.set(0);
        }
    }

    /** Reserves the command's slots at that rate, and returns the time at which the command may start. */
    long reserve(Demand command, Rate at, long nowNs) {
        return Math.max(
                reserve(operationsReservedNs, operationNs(command, at), nowNs),
                reserve(bytesReservedNs, bytesNs(command, at), nowNs));
    }

    /** Cancels the slots of an aborted command. Otherwise a host could delay other hosts by aborting its own commands. */
    void refund(Demand command, Rate at) {
        if (at.equals(rate)) {
            operationsReservedNs.addAndGet(-operationNs(command, at));
            bytesReservedNs.addAndGet(-bytesNs(command, at));
        }
    }

    private static long operationNs(Demand command, Rate at) {
        return at.iops() == 0 || command.isLaterRound() ? 0 : SECOND_NS / at.iops();
    }

    private static long bytesNs(Demand command, Rate at) {
        return at.bandwidth() == 0 ? 0 : command.length() * SECOND_NS / at.bandwidth();
    }

    private static long reserve(AtomicLong reservedNs, long costNs, long nowNs) {
        if (costNs == 0) {
            return 0;
        }
        long reserved;
        long start;
        do {
            reserved = reservedNs.get();
            start = Math.max(reserved, nowNs - BURST_NS);
        } while (!reservedNs.compareAndSet(reserved, start + costNs));
        return start;
    }
}
