package io.blockwire.target.scsi;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;

/**
 * A SCSI command's entry in its {@link TaskSet}, from its arrival until it is released. A transport owns one for each
 * command slot, and reuses it. Only the task set changes its state, on the poller.
 */
public final class ScsiTask extends Fifo.Member<ScsiTask> {
    /** The transport's side of a task. */
    public interface Carrier {
        /** Whether the task cannot start yet, because the host is still sending its unsolicited data. */
        boolean awaitsData();

        /** Validates the command and admits its request. With {@code aborted}, the command must fail as aborted. */
        void start(boolean aborted);

        /** Releases a task that has not started, without a response. */
        void drop();
    }

    final ScsiCommand command;
    final Carrier carrier;

    /** The host's identifier for the task. */
    int tag;

    /** Its position in the order in which the session's requests arrived. */
    long arrival;

    /** Whether it has the ORDERED task attribute. */
    boolean ordered;

    /** Whether task management can still abort it. */
    boolean open;

    boolean running;

    /** Whether its own host has aborted it. It then gets no response. */
    boolean aborted;

    /** Whether another host aborted it before it could start. It then ends with TASK ABORTED. */
    boolean abortedByOther;

    public ScsiTask(Command.Owner request, Carrier carrier) {
        this.carrier = carrier;
        command = new ScsiCommand(request, this);
    }

    public ScsiCommand command() {
        return command;
    }
}
