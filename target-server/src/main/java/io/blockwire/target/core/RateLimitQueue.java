package io.blockwire.target.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.config.Rate;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Holds one poller's commands back until their {@link RateLimit} lets them go. They hold no buffer meanwhile. */
public final class RateLimitQueue {
    /** So that a new rate is soon noticed. */
    private static final int LONGEST_SLEEP_MS = 100;

    private static final long MILLISECOND_NS = TimeUnit.MILLISECONDS.toNanos(1);

    /** Commands go in batches this far apart. One by one, each would cost a send, and keep poller and host spinning. */
    private static final long TICK_NS = 2 * MILLISECOND_NS;

    private final int poller;
    private final LongSupplier clock;
    private final long originNs;
    /** Those that had commands at the last look. */
    private final Fifo<Line> lines = new Fifo<>();

    private int lineCount;
    private long earliestNs;
    private long nextTickNs;

    /** The commands that wait at one throttle. Only the first has booked its time. */
    static final class Line extends Fifo.Member<Line> {
        private final RateLimit rateLimit;
        private final Fifo<Command> waiting = new Fifo<>();
        private @Nullable Rate bookedAt;
        private long dueNs;
        private boolean listed;

        Line(RateLimit rateLimit) {
            this.rateLimit = rateLimit;
        }

        /** Books the command's time, unless that has been done. */
        private boolean isDue(Command first, long nowNs) {
            Rate rate = rateLimit.rate();
            if (!rate.equals(bookedAt)) {
                bookedAt = rate;
                dueNs = rateLimit.book(first, rate, nowNs);
            }
            bookedAt = dueNs <= nowNs ? null : bookedAt;
            return bookedAt == null;
        }
    }

    /** All pacers of a target must have the same {@code originNs}, which is no later than the clock's time now. */
    public RateLimitQueue(int poller, LongSupplier clock, long originNs) {
        this.poller = poller;
        this.clock = clock;
        this.originNs = originNs;
    }

    /** Whether the command may go on now. If not, its owner is told when it may. */
    public boolean admits(RateLimit rateLimit, Command command) {
        if (!rateLimit.rate().isLimited()) {
            return true;
        }
        Line line = rateLimit.lines.get(poller);
        if (line.waiting.isEmpty() && line.isDue(command, clock.getAsLong() - originNs)) {
            return true;
        }
        line.waiting.add(command);
        list(line);
        return false;
    }

    private void list(Line line) {
        earliestNs = Math.min(earliestNs, line.dueNs);
        if (!line.listed) {
            line.listed = true;
            lines.add(line);
            lineCount++;
        }
    }

    public void withdraw(RateLimit rateLimit, Command command) {
        Line line = rateLimit.lines.get(poller);
        if (line.bookedAt != null && command.equals(line.waiting.peek())) {
            rateLimit.refund(command, line.bookedAt);
            line.bookedAt = null;
        }
        line.waiting.remove(command);
    }

    /** Lets go of what is due, and returns how much that was. */
    public int poll() {
        if (lineCount == 0) {
            return 0;
        }
        long nowNs = clock.getAsLong() - originNs;
        if (nowNs < nextTickNs) {
            return 0;
        }
        int count = 0;
        earliestNs = Long.MAX_VALUE;
        for (int left = lineCount; left > 0; left--) {
            Line line = requireNonNull(lines.poll());
            line.listed = false;
            lineCount--;
            for (Command next = line.waiting.peek();
                    next != null && line.isDue(next, nowNs);
                    next = line.waiting.peek()) {
                line.waiting.poll();
                next.owner.onTurn();
                count++;
            }
            if (!line.waiting.isEmpty()) {
                list(line);
            }
        }
        if (count > 0) {
            nextTickNs = nowNs + TICK_NS;
        }
        return count;
    }

    /** How long the poller may sleep; {@link Integer#MAX_VALUE} if nothing waits. */
    public int sleepMs() {
        if (lineCount == 0) {
            return Integer.MAX_VALUE;
        }
        long leftNs = Math.max(earliestNs, nextTickNs) - (clock.getAsLong() - originNs);
        return Math.clamp(Math.ceilDiv(leftNs, MILLISECOND_NS), 0, LONGEST_SLEEP_MS);
    }
}
