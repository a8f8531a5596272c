package io.blockwire.target.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.admission.AdmissionDemand;
import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.ram.ZeroCopyReceiver;
import io.blockwire.target.ram.ZeroCopySender;
import io.blockwire.target.telemetry.LatencyHistogram;
import org.jspecify.annotations.Nullable;

/**
 * An NVMe or SCSI command or a {@link TransportCommand}, as the protocol-independent transport code sees it. It belongs
 * to one poller, and is reused for later commands. The defaults describe a command that touches no volume and moves all
 * of its data at once. A longer transfer is split into parts, called rounds.
 */
public abstract class Command implements AdmissionDemand {
    /** Which way a command's data moves. */
    public enum Direction {
        NONE,
        FROM_HOST,
        TO_HOST
    }

    /** The request that carries a command. Its methods are called on the poller thread. */
    public interface Owner extends ZeroCopySender, ZeroCopyReceiver {
        /** Reports that the command has finished {@link Command#execute executing}. */
        void onExecuted();
    }

    private final Owner owner;
    private Direction direction = Direction.NONE;
    private int length;
    private @Nullable Segment data;

    protected Command(Owner owner) {
        this.owner = owner;
    }

    /**
     * Runs the command, and calls {@link #done}, now or later. For a write, {@link #data} holds the host's bytes.
     */
    public abstract void execute();

    /** Sets the command's status to aborted. This is called instead of {@link #execute}. */
    public abstract void abort();

    /**
     * Asks an executing command to end with as little effect as possible. A command that is only waiting ends at once.
     */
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

    /** Returns the total bytes that the command transfers, over all parts (rounds) of a long transfer. */
    public long bytes() {
        return length;
    }

    /** Whether the command is executing, but only waits for the host to send the other half of a fused pair. */
    public boolean awaitsFusedPartner() {
        return false;
    }

    /**
     * Whether another part (round) of a long transfer follows the current one. Each round passes admission control
     * again, for new buffers.
     */
    public boolean hasMoreRounds() {
        return false;
    }

    /** Prepares the command for the next part (round) of its long transfer. */
    public void nextRound() {}

    @Override
    public boolean isLaterRound() {
        return false;
    }

    /**
     * Returns the address of a read's data if it is sent straight from a RAM volume's memory (a zero-copy read), or
     * else 0. The command's {@link #data} buffers are then only a fallback.
     */
    public long zeroCopyAddress() {
        return 0;
    }

    /** Ends any read straight from a RAM volume's memory (zero-copy), so that the memory may change again. */
    public void endZeroCopy() {}

    /**
     * If this read is being sent straight from a RAM volume's memory, copies its data to the command's own buffers and
     * calls {@link #endZeroCopy}.
     */
    public final void copyOutZeroCopy() {
        if (zeroCopyAddress() != 0) {
            requireNonNull(data).fillFrom(zeroCopyAddress());
            endZeroCopy();
        }
    }

    public final ZeroCopySender sender() {
        return owner;
    }

    public final ZeroCopyReceiver receiver() {
        return owner;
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

    /** Sets the direction and length of the data that the command moves next, and detaches any earlier buffers. */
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
