package io.blockwire.target.transport.iscsi;

import io.blockwire.target.core.Command;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What an {@link IscsiSession} needs of the connection beneath it, which moves PDUs and data: the datamover of RFC
 * 5047. Its methods are called on the poller thread, except for {@link #reserve}.
 */
interface Datamover {
    /**
     * Aborts the matching commands that the connection has started to process. Returns whether any has ended as a
     * result.
     */
    boolean abort(Predicate<Command> which);

    /** Returns a task for a PDU that the target sends on its own initiative, or null if none is free. */
    @Nullable
    IscsiTask spareTask();

    /** Ends the connection, after a Reject of the last PDU if the transport can still deliver one. */
    void reject(int reason, String fault);

    /** Ends the connection. {@code fault} is null for an ordinary end. */
    void fail(@Nullable String fault);

    /**
     * Prepares for that many tasks at once, and returns false if it cannot. The conductor (control-plane) thread calls
     * this as the last step of a login. {@code forIo} is false for a discovery session.
     */
    boolean reserve(int tasks, boolean forIo);
}
