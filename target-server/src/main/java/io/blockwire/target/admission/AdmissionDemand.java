package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Segment;
import org.jspecify.annotations.Nullable;

/** What {@link Admission} needs to know about a command. It is called on the command's poller. */
public interface AdmissionDemand {
    /** Returns the bytes of buffer that the command needs for its current round. */
    int length();

    boolean isToHost();

    boolean isFromHost();

    /** Whether the conductor executes the command. Any peer can send such commands, so they have separate buffers. */
    boolean isControl();

    /** Whether the command has already failed. A failed command is answered without moving data or being executed. */
    boolean failed();

    /** Whether the command is in its second or a later round. The IOPS limit counts only the first. */
    boolean isLaterRound();

    /**
     * Returns the rate limit of the command's volume, or null if the command is not I/O and so passes every rate limit.
     */
    @Nullable
    RateLimit rateLimit();

    /** Returns the in-flight limit that the command counts against, or null if there is none. */
    @Nullable
    InflightLimit inflightLimit();

    /** Returns the command's data buffers, or null if it has none yet. */
    @Nullable
    Segment data();

    /** Gives the command its data buffers. */
    void attach(@Nullable Segment chain);
}
