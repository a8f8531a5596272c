package io.blockwire.target.core;

import io.blockwire.target.config.Rate;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * A limit on the rate of one host or volume, which all pollers share without a lock. Each command books the time that
 * it is worth, after what is booked already, and may start when that time begins.
 */
public final class RateLimit {
    /** Time that went unused is good for this long, which makes up for a poller that wakes late. */
    private static final long BURST_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);

    /** By poller. */
    final List<RateLimitQueue.Line> lines;

    private final AtomicLong operationsBookedNs = new AtomicLong();
    private final AtomicLong bytesBookedNs = new AtomicLong();
    private volatile Rate rate = Rate.NONE;

    public RateLimit(int pollers) {
        lines = Stream.generate(() -> new RateLimitQueue.Line(this))
                .limit(pollers)
                .toList();
    }

    Rate rate() {
        return rate;
    }

    /** What was booked at the old rate is forgiven. */
    public void setRate(Rate next) {
        if (!next.equals(rate)) {
            rate = next;
            operationsBookedNs.set(0);
            bytesBookedNs.set(0);
        }
    }

    /** Returns when the command may start. */
    long book(Command command, Rate at, long nowNs) {
        return Math.max(
                book(operationsBookedNs, operationNs(command, at), nowNs),
                book(bytesBookedNs, bytesNs(command, at), nowNs));
    }

    /** For a command that will not start. Otherwise aborting would run up a debt that others pay. */
    void refund(Command command, Rate at) {
        if (at.equals(rate)) {
            operationsBookedNs.addAndGet(-operationNs(command, at));
            bytesBookedNs.addAndGet(-bytesNs(command, at));
        }
    }

    private static long operationNs(Command command, Rate at) {
        return at.iops() == 0 || command.isLaterRound() ? 0 : SECOND_NS / at.iops();
    }

    private static long bytesNs(Command command, Rate at) {
        return at.bandwidth() == 0 ? 0 : command.length() * SECOND_NS / at.bandwidth();
    }

    private static long book(AtomicLong bookedNs, long costNs, long nowNs) {
        if (costNs == 0) {
            return 0;
        }
        long booked;
        long start;
        do {
            booked = bookedNs.get();
            start = Math.max(booked, nowNs - BURST_NS);
        } while (!bookedNs.compareAndSet(booked, start + costNs));
        return start;
    }
}
