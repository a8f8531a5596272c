package io.blockwire.target.transport.iscsi;

import io.blockwire.target.scsi.NexusConnection;
import io.blockwire.target.scsi.TaskManagement;
import io.blockwire.wire.iscsi.Bhs;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a Task Management Function Request and sets its response code (RFC 7143, 11.5 and 11.6).
 * {@link TaskManagement} carries the function out. It is stateless: {@link #begin} runs on the poller, and
 * {@link #finish} on the conductor (control-plane) thread.
 */
final class TaskManagementPdu {
    private static final int FUNCTION_MASK = 0x7F;
    private static final int TASK_REASSIGN = 8;

    // Response codes.
    private static final int COMPLETE = 0;
    private static final int NO_SUCH_TASK = 1;
    private static final int NO_SUCH_LUN = 2;
    private static final int CANNOT_REASSIGN = 4;
    private static final int NOT_SUPPORTED = 5;

    private TaskManagementPdu() {}

    /** Returns the requested function, or null for one that the target does not support, such as 3, CLEAR ACA. */
    private static @Nullable TaskManagement functionOf(IscsiTask task) {
        return switch (task.flags() & FUNCTION_MASK) {
            case 1 -> TaskManagement.ABORT_TASK;
            case 2 -> TaskManagement.ABORT_TASK_SET;
            case 4 -> TaskManagement.CLEAR_TASK_SET;
            case 5 -> TaskManagement.LOGICAL_UNIT_RESET;
            case 6 -> TaskManagement.TARGET_WARM_RESET;
            case 7 -> TaskManagement.TARGET_COLD_RESET;
            default -> null;
        };
    }

    /**
     * Starts a task management function by aborting the tasks that it covers in this session. The request goes on to
     * the conductor (control-plane) thread when those tasks have ended.
     */
    static void begin(ControlPdu request, IscsiSession session) {
        IscsiTask task = request.task;
        TaskManagement function = functionOf(task);
        int tag = task.word(Bhs.REFERENCED_TAG);
        if (function == null) {
            refuse(request, (task.flags() & FUNCTION_MASK) == TASK_REASSIGN ? CANNOT_REASSIGN : NOT_SUPPORTED);
        } else if (function.lacksUnit(session.nexusConnection(), task.lun())) {
            refuse(request, NO_SUCH_LUN);
        } else if (function == TaskManagement.ABORT_TASK && tag == Bhs.NO_TAG) {
            refuse(request, NO_SUCH_TASK);
        } else if (function == TaskManagement.TARGET_COLD_RESET) {
            session.abortAllAndEnd(request);
            session.taskSet.endAbort();
        } else {
            boolean found =
                    function.abortOwnTasks(session.taskSet, task.arrival(), task.lun(), tag, request.sendToConductor);
            if (function == TaskManagement.ABORT_TASK && !found && !wasNeverSent(task, session.window)) {
                request.setResponseCode(NO_SUCH_TASK);
            }
            session.taskSet.endAbort();
        }
    }

    private static void refuse(ControlPdu request, int responseCode) {
        request.setResponseCode(responseCode);
        request.sendToConductor.run();
    }

    /**
     * Whether the host is aborting a command that it never sent. If so, this counts that command's CmdSN as received
     * (RFC 7143, 11.6.1).
     */
    private static boolean wasNeverSent(IscsiTask request, CmdSnWindow window) {
        int cmdSn = request.word(Bhs.REF_CMD_SN);
        boolean unsent = window.positionOf(cmdSn) == CmdSnWindow.Position.NEXT && cmdSn - request.word(Bhs.CMD_SN) < 0;
        if (unsent) {
            window.skip();
        }
        return unsent;
    }

    /** Finishes the function, and returns the request to its poller. {@code endSession} runs for a cold reset. */
    static void finish(ControlPdu request, NexusConnection nexus, Runnable endSession) {
        TaskManagement function = functionOf(request.task);
        if (function == null || request.responseCode() != COMPLETE) {
            request.finish();
            return;
        }
        function.finish(nexus, request.task.lun(), request.task.word(Bhs.REFERENCED_TAG), () -> {
            if (function == TaskManagement.TARGET_COLD_RESET) {
                endSession.run();
            }
            request.finish();
        });
    }
}
