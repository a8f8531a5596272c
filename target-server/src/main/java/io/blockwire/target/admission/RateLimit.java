package io.blockwire.target.admission;

import io.blockwire.target.config.Rate;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The IOPS and bandwidth limit of one host or volume. All pollers share it without a lock.
 *
 * <p>It is a virtual-time scheduler. Each command reserves a time slot as long as its cost at the configured rate,
 * after the slots that are already reserved. The command may start when its slot begins.
 */
public final class RateLimit {
    /**
     * How far in the past a command's time slot may begin. The short burst that this allows makes up for a poller that
     * wakes late.
     */
    private static final long BURST_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);

    /** The requests that wait for this limit, in one queue for each poller, which creates it when it needs it. */
    private final RateLimitQueue.@Nullable Waiters[] waiters;

    /** The times at which the last reserved slots end, for the IOPS limit and for the bandwidth limit. */
    private final AtomicLong operationsReservedNs = new AtomicLong();

    private final AtomicLong bytesReservedNs = new AtomicLong();
    private volatile Rate rate = Rate.NONE;

    public RateLimit(int pollers) {
        waiters = new RateLimitQueue.Waiters[pollers];
    }

    RateLimitQueue.Waiters waitersOn(int poller) {
        RateLimitQueue.Waiters queue = waiters[poller];
        if (queue == null) {
            queue = new RateLimitQueue.Waiters(this);
            waiters[poller] = queue;
        }
        return queue;
    }

    Rate rate() {
        return rate;
    }

    /** Sets the rate. Time slots that were reserved at the old rate are dropped. */
    public void setRate(Rate next) {
        if (!next.equals(rate)) {
            rate = next;
            operationsReservedNs.set(0);
            bytesReservedNs.set(0);
        }
    }

    /**
     * Reserves the command's time slots, for IOPS and for bandwidth, at the given rate, and returns the time at which
     * the command may start.
     */
    long reserve(AdmissionDemand command, Rate atRate, long nowNs) {
        return Math.max(
                reserve(operationsReservedNs, operationNs(command, atRate), nowNs),
                reserve(bytesReservedNs, bytesNs(command, atRate), nowNs));
    }

    /**
     * Gives back the time slots reserved for an aborted command. Otherwise a host could delay other hosts by aborting
     * its own commands.
     */
    void refund(AdmissionDemand command, Rate atRate) {
        if (atRate.equals(rate)) {
            operationsReservedNs.addAndGet(-operationNs(command, atRate));
            bytesReservedNs.addAndGet(-bytesNs(command, atRate));
        }
    }

    private static long operationNs(AdmissionDemand command, Rate atRate) {
        return atRate.iops() == 0 || command.isLaterRound() ? 0 : SECOND_NS / atRate.iops();
    }

    private static long bytesNs(AdmissionDemand command, Rate atRate) {
        return atRate.bandwidth() == 0 ? 0 : command.length() * SECOND_NS / atRate.bandwidth();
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
