package io.blockwire.target.transport.srp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.core.ControlQueue;
import io.blockwire.target.core.TransportCommand;
import io.blockwire.target.scsi.TaskManagement;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.srp.SrpIu;
import org.jspecify.annotations.Nullable;

/**
 * An exchange on an SRP channel that is not a SCSI command. For an SRP_TSK_MGMT it decodes the function, which {@link
 * TaskManagement} carries out. The channel's poller owns it, except while the conductor (control-plane) thread finishes
 * the function.
 */
final class ControlIu extends TransportCommand {
    /** What the target sends. */
    enum Reply {
        /** Nothing: the request only has to be released. */
        NONE,

        /** The response to a task management function. */
        TASK_MANAGEMENT,

        /** The target's own SRP_CRED_REQ. */
        CREDIT_REQUEST
    }

    final ControlQueue.Entry entry = new ControlQueue.Entry(this::abortOwnTasks);
    private final SrpRequest request;
    private final SrpConnection channel;

    // Created once, so that the poller allocates nothing to pass a request to the conductor thread.
    private final Runnable onConductor = this::finishOnConductor;
    private final Runnable sendToConductor;

    private Reply reply = Reply.NONE;
    private int responseCode;

    ControlIu(SrpRequest request, SrpConnection channel) {
        super(request);
        this.request = request;
        this.channel = channel;
        sendToConductor = () -> channel.conductor.execute(onConductor);
    }

    void begin(Reply newReply) {
        reply = newReply;
    }

    Reply reply() {
        return reply;
    }

    int responseCode() {
        return responseCode;
    }

    @Override
    public void execute() {
        if (reply == Reply.TASK_MANAGEMENT) {
            channel.taskManagement.submit(entry);
        } else {
            done();
        }
    }

    /** Returns the requested function, or null for one that the target does not support, such as 0x40, CLEAR ACA. */
    private @Nullable TaskManagement function() {
        return switch (LittleEndian.get8(Memory.ALL, request.head() + SrpIu.FUNCTION)) {
            case 0x01 -> TaskManagement.ABORT_TASK;
            case 0x02 -> TaskManagement.ABORT_TASK_SET;
            case 0x04 -> TaskManagement.CLEAR_TASK_SET;
            case 0x08 -> TaskManagement.LOGICAL_UNIT_RESET;
            default -> null;
        };
    }

    private long taskTag() {
        return BigEndian.get64(Memory.ALL, request.head() + SrpIu.TASK_TAG);
    }

    /** Aborts this channel's tasks. An ABORT TASK for a task that does not exist is complete at once (SAM-5). */
    private void abortOwnTasks() {
        TaskManagement function = function();
        if (function == null || function.lacksUnit(channel.control.nexusConnection(), request.lun())) {
            responseCode = function == null ? SrpIu.FUNCTION_NOT_SUPPORTED : SrpIu.FUNCTION_FAILED;
            sendToConductor.run();
        } else {
            responseCode = SrpIu.FUNCTION_COMPLETE;
            boolean _ = function.abortOwnTasks(
                    channel.taskSet, request.arrival(), request.lun(), taskTag(), sendToConductor);
            channel.taskSet.endAbort();
        }
    }

    private void finishOnConductor() {
        Runnable respond = () -> channel.poller.execute(this::done);
        if (responseCode == SrpIu.FUNCTION_COMPLETE) {
            channel.control.finish(requireNonNull(function()), request.lun(), taskTag(), respond);
        } else {
            respond.run();
        }
    }
}
