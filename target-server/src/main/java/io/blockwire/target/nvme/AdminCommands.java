package io.blockwire.target.nvme;

import io.blockwire.wire.nvme.AbortCommand;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvme.SupportLogs;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * Dispatches admin commands, and itself implements Abort and Keep Alive (NVMe 1.4, "Admin Command Set"). It runs on the
 * conductor (control-plane) thread.
 */
final class AdminCommands {
    private final IdentifyPages identify;
    private final Features features;
    private final LogPages logs;

    AdminCommands(Capabilities capabilities, DiscoveryService discovery, LongSupplier clock) {
        logs = new LogPages(discovery, clock);
        identify = new IdentifyPages(capabilities, discovery);
        features = new Features(capabilities);
    }

    /** Returns an admin opcode's entry in the Commands Supported and Effects log, which is 0 if it is not supported. */
    static int effectsOf(int opcode, Controller controller) {
        boolean io = !controller.subsystem.isDiscovery();
        int scope = switch (opcode) {
            case Opcode.IDENTIFY, Opcode.GET_LOG_PAGE, Opcode.GET_FEATURES, Opcode.SET_FEATURES ->
                SupportLogs.CONTROLLER_SCOPE | (io ? SupportLogs.NAMESPACE_SCOPE : 0);
            case Opcode.KEEP_ALIVE, Opcode.ASYNC_EVENT_REQUEST -> SupportLogs.CONTROLLER_SCOPE;
            case Opcode.ABORT -> io ? SupportLogs.CONTROLLER_SCOPE : 0;
            case Opcode.GET_LBA_STATUS -> io ? SupportLogs.NAMESPACE_SCOPE : 0;
            default -> 0;
        };
        return scope == 0 ? 0 : SupportLogs.SUPPORTED | scope;
    }

    void execute(NvmeCommand command, Controller controller) {
        if (!controller.isReady()) {
            command.finish(CommandReply.error(Status.COMMAND_SEQUENCE_ERROR));
            return;
        }
        controller.onAdminCommand();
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
     * Executes Abort, whose target can be a command of any queue that still waits in the target, or an Asynchronous
     * Event Request. A target that is still waiting for its data may be reported as not aborted, and yet end as aborted
     * later.
     */
    private static void abort(NvmeCommand command, Controller controller) {
        int sqid = AbortCommand.sqid(command.sqe());
        int cid = AbortCommand.cid(command.sqe());
        Consumer<Boolean> answer = aborted ->
                command.finish(CommandReply.value(aborted ? AbortCommand.ABORTED : AbortCommand.NOT_ABORTED));
        NvmeQueue queue =
                sqid == 0 ? controller.adminQueue() : controller.ioQueues().get(sqid);
        if (controller.subsystem.isDiscovery()) {
            command.finish(CommandReply.error(Status.INVALID_OPCODE));
        } else if (sqid == 0 && controller.events.abortRequest(cid)) {
            answer.accept(true);
        } else if (queue != null) {
            queue.abort(other -> other.cid() == cid, answer);
        } else {
            answer.accept(false);
        }
    }
}
