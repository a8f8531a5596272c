package io.blockwire.target.transport.iscsi;

import io.blockwire.target.core.Command;
import io.blockwire.target.transport.Request;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What the iSCSI layer needs of the connection beneath it, which moves PDUs and data. It is on the poller. */
public interface Datamover {
    /** Starts a task's life cycle. Every task that the layer is given goes through it, if only to be released. */
    void admit(Request task);

    boolean abort(Predicate<Command> which);

    /** Every task that it has, in use or not. */
    IscsiTask[] tasks();

    /** One for a PDU that we send unasked; null if none is free. */
    @Nullable
    IscsiTask spareTask();

    /** Ends the connection, with a Reject of the last PDU if the link can still say that. */
    void reject(int reason, String fault);

    void fail(@Nullable String fault);

    /** On the control plane, as the last step of a login: makes room for that many tasks. False if it cannot. */
    boolean reserve(int tasks);
}
