package io.blockwire.target.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.telemetry.LatencyHistogram;
import org.jspecify.annotations.Nullable;

/** A command that its core has looked at. It belongs to its poller, and is used again for later commands. */
public abstract class Command extends Fifo.Member<Command> {
    /** Which way its data moves. */
    public enum Direction {
        NONE,
        FROM_HOST,
        TO_HOST
    }

    /** The transport's side of it. All calls come on the poller. */
    public interface Owner {
        /** {@link Command#execute} has finished. */
        void onExecuted();

        /** Its wait in a {@link InflightLimit} is over. */
        void onRoom();

        /** Its wait at a {@link RateLimitQueue} is over. */
        void onTurn();

        /** Whether it can send a {@link Command#zeroCopyAddress}, and end that within the poller's pass. */
        default boolean supportsZeroCopy() {
            return false;
        }
    }

    public final Owner owner;
    private Direction direction = Direction.NONE;
    private int length;
    private @Nullable Segment data;

    protected Command(Owner owner) {
        this.owner = owner;
    }

    /** Whether it has failed. One that fails before it is executed moves no more data, and is not executed. */
    public abstract boolean failed();

    /** Whether it is for the control plane. Any host can send those, so they have buffers of their own. */
    public abstract boolean isControl();

    /** Where it takes its turn before it gets a buffer; null if it need not. */
    public abstract @Nullable InflightLimit inflightLimit();

    /** Its volume's. Null if it is no I/O, which no limit holds back. */
    public abstract @Nullable RateLimit rateLimit();

    /** Where it is counted for its volume. Null if it is no I/O. */
    public @Nullable LatencyHistogram latency() {
        return null;
    }

    public LatencyHistogram.Kind kind() {
        return LatencyHistogram.Kind.OTHER;
    }

    /** Its data, over all rounds. */
    public long bytes() {
        return length;
    }

    /** Whether it has been round before. */
    public boolean isLaterRound() {
        return false;
    }

    /** Runs it. Its {@link #data} is in place: the host's bytes, or room for ours. */
    public abstract void execute();

    /** Whether it executes, but only waits for the host to send another command. */
    public abstract boolean awaitsAnother();

    /** Whether it has more data to move than it had room for. It then goes round again, with new buffers. */
    public boolean continues() {
        return false;
    }

    /** Sets it up for that round. */
    public void nextRound() {}

    /** Fails it as aborted, before it is executed. */
    public abstract void abort();

    /** While it executes: has it finish with as little effect as can be, and at once if it only waits. */
    public abstract void cancel();

    /**
     * Where the data for the host lies if its volume has lent it, and else 0. The chain then holds nothing of it. A
     * loan holds up every write of those blocks, so it must never wait for a host.
     */
    public abstract long zeroCopyAddress();

    public abstract void endZeroCopy();

    /** Ends the loan, if there is one, with its bytes copied to the chain. */
    public final void copyOutZeroCopy() {
        if (zeroCopyAddress() != 0) {
            requireNonNull(data).fillFrom(zeroCopyAddress());
            endZeroCopy();
        }
    }

    public final Direction direction() {
        return direction;
    }

    public final int length() {
        return length;
    }

    public final @Nullable Segment data() {
        return data;
    }

    public final void attach(@Nullable Segment chain) {
        data = chain;
    }

    protected final void expect(Direction newDirection, int bytes) {
        direction = bytes == 0 ? Direction.NONE : newDirection;
        length = direction == Direction.NONE ? 0 : bytes;
        data = null;
    }

    protected final void done() {
        owner.onExecuted();
    }
}
