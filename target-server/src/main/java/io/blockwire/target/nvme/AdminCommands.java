package io.blockwire.target.nvme;

import io.blockwire.wire.nvme.AbortCommand;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Status;
import java.util.function.Consumer;

/**
 * Dispatches admin commands, and itself implements Abort and Keep Alive (NVMe 1.4, "Admin Command Set"). It runs on the
 * conductor (control-plane) thread.
 */
final class AdminCommands {
    private final IdentifyPages identify;
    private final Features features;
    private final LogPages logs;

    AdminCommands(Capabilities capabilities, LogPages logs) {
        this.logs = logs;
        identify = new IdentifyPages(capabilities);
        features = new Features(capabilities);
    }

    void execute(NvmeCommand command, Controller controller) {
        if (!controller.isReady()) {
            command.finish(CommandReply.error(Status.COMMAND_SEQUENCE_ERROR));
            return;
        }
        switch (command.opcode()) {
            case Opcode.IDENTIFY -> command.finish(identify.get(command, controller));
            case Opcode.GET_LOG_PAGE -> command.finish(logs.get(command, controller));
            case Opcode.GET_FEATURES -> command.finish(features.get(command, controller));
            case Opcode.SET_FEATURES -> features.set(command, controller);
            case Opcode.ABORT -> abort(command, controller);
            case Opcode.GET_LBA_STATUS -> LbaStatusScan.execute(command, controller);
            case Opcode.KEEP_ALIVE -> {
                controller.keepAlive();
                command.finish(CommandReply.OK);
            }
            case Opcode.ASYNC_EVENT_REQUEST -> {
                if (!controller.events.addRequest(command)) {
                    command.finish(CommandReply.error(Status.AER_LIMIT_EXCEEDED));
                }
            }
            default -> command.finish(CommandReply.error(Status.INVALID_OPCODE));
        }
    }

    /**
     * Executes Abort, whose target can be a command of an I/O queue or an Asynchronous Event Request. A target that is
     * still waiting for its data may be reported as not aborted, and yet end as aborted later.
     */
    private static void abort(NvmeCommand command, Controller controller) {
        int sqid = AbortCommand.sqid(command.sqe());
        int cid = AbortCommand.cid(command.sqe());
        Consumer<Boolean> answer = aborted ->
                command.finish(CommandReply.value(aborted ? AbortCommand.ABORTED : AbortCommand.NOT_ABORTED));
        NvmeQueue queue = controller.ioQueues().get(sqid);
        if (controller.subsystem.isDiscovery()) {
            command.finish(CommandReply.error(Status.INVALID_OPCODE));
        } else if (queue != null) {
            queue.abort(other -> other.cid() == cid, answer);
        } else {
            answer.accept(sqid == 0 && controller.events.abortRequest(cid));
        }
    }
}
