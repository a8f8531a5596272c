package io.blockwire.target.transport;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.RateLimit;
import org.jspecify.annotations.Nullable;

/** A command on its way through a connection. A transport adds what it needs to move the data and respond. */
public abstract class Request extends Fifo.Member<Request> implements Command.Owner {
    /** Where it is. */
    enum Stage {
        AWAITS_DEPTH,
        AWAITS_HOST_RATE,
        AWAITS_VOLUME_RATE,
        AWAITS_VOLUME,
        AWAITS_SHARE,
        AWAITS_BUFFERS,
        FETCHING,
        EXECUTING,
        /** Nothing more will be done for it but to answer, or to let go of it. */
        ENDING
    }

    /** Set from admission to release. */
    @Nullable
    Connection connection;

    Stage stage = Stage.ENDING;

    /** Where its chain came from, or null if it has none of the pool's. */
    @Nullable
    BufferPool lender;

    /** The bytes that it counts against its connection's share of the buffers. */
    int charge;

    /** Whether those bytes are counted as waiting for a disk. */
    boolean atDisk;
    /** Where they count against its host too, and as how much. */
    @Nullable
    HostQuota account;

    int accounted;
    /** Whether it counts against its host's queue depth. */
    boolean paced;
    /** The one that it waits at. */
    @Nullable
    RateLimit rateLimit;

    /** When it came, when it last went to the network or the disk, and how long it has been at each. */
    long arrivedNs;

    long markNs;
    long diskNs;
    long networkNs;
    boolean atHost;

    /** The transport's: names the last thing that it has asked of its link for this request. */
    public long ticket;

    public abstract Command command();

    /** The time since the last lap. */
    final long lap(long nowNs) {
        long ns = nowNs - markNs;
        markNs = nowNs;
        return ns;
    }

    public final boolean isEnding() {
        return stage == Stage.ENDING;
    }

    @Override
    public final void onExecuted() {
        requireNonNull(connection).onExecuted(this);
    }

    @Override
    public final void onRoom() {
        requireNonNull(connection).seekBuffers(this);
    }

    @Override
    public final void onTurn() {
        requireNonNull(connection).pacing.onTurn(this);
    }
}
