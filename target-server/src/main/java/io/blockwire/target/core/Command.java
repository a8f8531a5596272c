package io.blockwire.target.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.admission.AdmissionDemand;
import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.telemetry.LatencyHistogram;
import org.jspecify.annotations.Nullable;

/**
 * A command as the request life cycle sees it, whatever its protocol. It belongs to one poller, and is reused for later
 * commands. The defaults describe a command that touches no volume and moves its data in one round.
 */
public abstract class Command implements AdmissionDemand {
    /** Which way a command's data moves. */
    public enum Direction {
        NONE,
        FROM_HOST,
        TO_HOST
    }

    /** The request that carries a command. It is called on the poller. */
    public interface Owner {
        /** Reports that the command has finished {@link Command#execute executing}. */
        void onExecuted();

        /**
         * Whether the transport can send from a {@link Command#zeroCopyAddress}, and stop using that address within one
         * pass.
         */
        default boolean supportsZeroCopy() {
            return false;
        }
    }

    private final Owner owner;
    private Direction direction = Direction.NONE;
    private int length;
    private @Nullable Segment data;

    protected Command(Owner owner) {
        this.owner = owner;
    }

    /**
     * Runs the command, and calls {@link #done}, now or later. Its {@link #data} holds the host's bytes for a write.
     */
    public abstract void execute();

    /** Sets the command's status to aborted. This is called instead of {@link #execute}. */
    public abstract void abort();

    /** Asks an executing command to end with as little effect as possible, and at once if it is only waiting. */
    public abstract void cancel();

    @Override
    public @Nullable InflightLimit inflightLimit() {
        return null;
    }

    @Override
    public @Nullable RateLimit rateLimit() {
        return null;
    }

    /** Returns the latency histogram of the command's volume, or null if the command is not I/O. */
    public @Nullable LatencyHistogram latency() {
        return null;
    }

    /** Returns the kind under which the latency histograms count the command. */
    public LatencyHistogram.Kind kind() {
        return LatencyHistogram.Kind.OTHER;
    }

    /** Returns the bytes that the command transfers over all of its rounds. */
    public long bytes() {
        return length;
    }

    /** Whether the command is executing, but only waits for the host to send the other half of a fused pair. */
    public boolean awaitsFusedPartner() {
        return false;
    }

    /** Whether the command has more data than fits one chain. It then passes admission again, for new buffers. */
    public boolean hasMoreRounds() {
        return false;
    }

    /** Prepares the command for its next round. */
    public void nextRound() {}

    @Override
    public boolean isLaterRound() {
        return false;
    }

    /**
     * Returns the address of a zero-copy read's data in the volume's own memory, or else 0. The chain is then only a
     * fallback buffer. Writes of those blocks wait meanwhile, so a zero-copy read must never wait for a host.
     */
    public long zeroCopyAddress() {
        return 0;
    }

    /** Ends a zero-copy read, if this is one, and so lets writes of its blocks continue. */
    public void endZeroCopy() {}

    /** Copies a zero-copy read's data to its chain, and ends the zero-copy read. */
    public final void copyOutZeroCopy() {
        if (zeroCopyAddress() != 0) {
            requireNonNull(data).fillFrom(zeroCopyAddress());
            endZeroCopy();
        }
    }

    public final boolean allowsZeroCopy() {
        return owner.supportsZeroCopy();
    }

    public final Direction direction() {
        return direction;
    }

    @Override
    public final boolean isToHost() {
        return direction == Direction.TO_HOST;
    }

    @Override
    public final boolean isFromHost() {
        return direction == Direction.FROM_HOST;
    }

    @Override
    public final int length() {
        return length;
    }

    @Override
    public final @Nullable Segment data() {
        return data;
    }

    @Override
    public final void attach(@Nullable Segment chain) {
        data = chain;
    }

    /** Declares the data of the command's next round, and detaches any earlier chain. */
    protected final void expect(Direction newDirection, int bytes) {
        direction = bytes == 0 ? Direction.NONE : newDirection;
        length = direction == Direction.NONE ? 0 : bytes;
        data = null;
    }

    /** Reports the end of {@link #execute}. Call it on the poller. */
    protected final void done() {
        owner.onExecuted();
    }
}
