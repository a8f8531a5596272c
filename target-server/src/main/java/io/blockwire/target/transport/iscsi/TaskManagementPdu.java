package io.blockwire.target.transport.iscsi;

import io.blockwire.target.scsi.Nexus;
import io.blockwire.target.scsi.ScsiService;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.scsi.Lun;

/** Task management. The poller aborts the session's own commands, and the control plane then does the rest. */
final class TaskManagementPdu {
    private static final int FUNCTION = 0x7F;
    private static final int ABORT_TASK = 1;
    private static final int ABORT_TASK_SET = 2;
    private static final int CLEAR_TASK_SET = 4;
    private static final int LOGICAL_UNIT_RESET = 5;
    private static final int WARM_RESET = 6;
    private static final int COLD_RESET = 7;
    private static final int TASK_REASSIGN = 8;

    private static final int COMPLETE = 0;
    private static final int NO_SUCH_TASK = 1;
    private static final int NO_SUCH_LUN = 2;
    private static final int CANNOT_REASSIGN = 4;
    private static final int NOT_SUPPORTED = 5;

    private TaskManagementPdu() {}

    /** On the poller. Each nexus has task sets of its own, so to clear one is to abort it. */
    static void begin(ControlPdu request, IscsiSession session) {
        IscsiTask task = request.task;
        int function = task.flags() & FUNCTION;
        boolean ofUnit = function == ABORT_TASK_SET || function == CLEAR_TASK_SET || function == LOGICAL_UNIT_RESET;
        if (function == ABORT_TASK && task.word(Bhs.REFERENCED_TAG) != Bhs.NO_TAG) {
            boolean found = session.taskSet.abort(request, Lun.NONE, task.word(Bhs.REFERENCED_TAG));
            request.code = found || wasNeverSent(task, session.window) ? COMPLETE : NO_SUCH_TASK;
        } else if (function == COLD_RESET) {
            session.abortForGood(request);
        } else if (ofUnit ? session.nexus().hasUnit(task.lun) : function == WARM_RESET) {
            boolean _ = session.taskSet.abort(request, ofUnit ? task.lun : Lun.NONE, Bhs.NO_TAG);
        } else {
            request.code = switch (function) {
                case ABORT_TASK -> NO_SUCH_TASK;
                case TASK_REASSIGN -> CANNOT_REASSIGN;
                default -> ofUnit ? NO_SUCH_LUN : NOT_SUPPORTED;
            };
            session.sendToControlPlane(request);
            return;
        }
        session.taskSet.onEnded();
    }

    /** RFC 7143, 11.6.1: the command then counts as received. */
    private static boolean wasNeverSent(IscsiTask request, CmdSnWindow window) {
        int cmdSn = request.word(Bhs.REF_CMD_SN);
        boolean unsent = window.placeOf(cmdSn) == CmdSnWindow.Place.NEXT && cmdSn - request.word(Bhs.CMD_SN) < 0;
        if (unsent) {
            window.skip();
        }
        return unsent;
    }

    /** On the control plane. {@code endSession} is for a cold reset, which ends every session of the target. */
    static void finish(ControlPdu request, ScsiService service, Nexus nexus, Runnable endSession) {
        int function = request.task.flags() & FUNCTION;
        if (request.code != COMPLETE || function < LOGICAL_UNIT_RESET) {
            request.finish();
            return;
        }
        service.reset(nexus, function == LOGICAL_UNIT_RESET ? request.task.lun : Lun.NONE, () -> {
            if (function == COLD_RESET) {
                service.disconnectOthers(nexus);
                endSession.run();
            }
            request.finish();
        });
    }
}
