package io.blockwire.target.scsi;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;

/**
 * A SCSI command's entry in its {@link TaskSet}, from its arrival until its request is released (SAM-5). A transport
 * owns one task for each of its requests, and reuses it. Only the task set writes its fields, on the connection's
 * poller.
 */
public final class ScsiTask extends Fifo.Member<ScsiTask> {
    /** The calls that the task set makes to a task's transport. */
    public interface TransportCallbacks {
        /** Returns whether the task cannot start yet, because the host is still sending its unsolicited data. */
        boolean awaitsData();

        /**
         * Validates the command and passes its request to the connection, to get buffers and run. With {@code aborted},
         * the command must fail as aborted.
         */
        void start(boolean aborted);

        /** Releases a task that has not started, without a response. */
        void drop();
    }

    final ScsiCommand command;
    final TransportCallbacks transport;

    /** The host's identifier for the task. */
    long tag;

    /** The task's position in the order in which the session's requests arrived. */
    long arrival;

    /** Whether the task has the ORDERED task attribute. */
    boolean ordered;

    /** Whether task management can still abort the task. */
    boolean abortable;

    /** Whether the task has started and has not been released. */
    boolean running;

    /** Whether the host has aborted its own task. The host then gets no response for it. */
    boolean aborted;

    /** Whether another host aborted the task before it could start. The task then ends with TASK ABORTED. */
    boolean abortedByOther;

    public ScsiTask(Command.Owner request, TransportCallbacks transport) {
        this.transport = transport;
        command = new ScsiCommand(request, this);
    }

    /** Returns whether the host has aborted the task, which then gets no response. */
    public boolean isAborted() {
        return aborted;
    }

    public ScsiCommand command() {
        return command;
    }
}
