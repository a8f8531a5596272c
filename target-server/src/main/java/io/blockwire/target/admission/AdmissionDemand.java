package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Segment;
import org.jspecify.annotations.Nullable;

/** What {@link Admission} needs to know about a command. Its methods are called on the command's poller thread. */
public interface AdmissionDemand {
    /**
     * Returns the bytes of buffer that the command needs now: for a long transfer, only for the current part (round).
     */
    int length();

    boolean isToHost();

    boolean isFromHost();

    /**
     * Whether the command uses the buffer pools for control commands, and not those for I/O. Any peer can send control
     * commands, so their buffers are kept apart.
     */
    boolean isControl();

    /** Whether the command has already failed. A failed command is answered without moving data or being executed. */
    boolean failed();

    /**
     * Whether the command is a long transfer in its second or a later part (round). The IOPS limit counts only the
     * first.
     */
    boolean isLaterRound();

    /**
     * Returns the rate limit of the command's volume, or null if the command is not I/O and so passes every rate limit.
     */
    @Nullable
    RateLimit rateLimit();

    /** Returns the limit on its volume's bytes in flight that the command counts against, or null if none applies. */
    @Nullable
    InflightLimit inflightLimit();

    /** Returns the command's data buffers, or null if it has none yet. */
    @Nullable
    Segment data();

    /** Gives the command its data buffers. */
    void attach(@Nullable Segment chain);
}
