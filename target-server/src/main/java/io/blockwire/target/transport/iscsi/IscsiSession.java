package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.ControlQueue;
import io.blockwire.target.scsi.NexusConnection;
import io.blockwire.target.scsi.TaskSet;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.ScsiStatus;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The poller's side of one iSCSI session, over TCP or iSER (RFC 7143, 4.2 and 11). It checks each PDU against the
 * session's state and command window. SCSI commands then go to the {@link TaskSet}, and most other requests to {@link
 * IscsiSessionControl} on the conductor (control-plane) thread. The connection's poller owns it.
 */
final class IscsiSession {
    /** The size in bytes of each connection's built-in buffer for the key=value text of a Login or Text Response. */
    static final int TEXT_BYTES = Limits.FIRST_BURST;

    // The Reason Code of a Logout Request, and the Response of a Logout Response (RFC 7143, 11.14 and 11.15).
    private static final int REASON_MASK = 0x7F;
    private static final int CLOSE_CONNECTION = 1;
    private static final int REMOVE_FOR_RECOVERY = 2;
    private static final int NO_SUCH_CONNECTION = 1;
    private static final int NO_RECOVERY = 2;

    final ConnectionHandle connection;
    final CmdSnWindow window = new CmdSnWindow();
    final ResponseBuilder replies = new ResponseBuilder(this, window);
    final TaskSet taskSet;
    final TextBuffer textBuffer;

    /**
     * The queue of Login, Text, Logout and Task Management requests. They run one at a time, each after the previous
     * one's reply has been sent.
     */
    final ControlQueue controlRequests = new ControlQueue(1);

    private final IscsiSessionControl sessionControl;
    private final Datamover datamover;
    private final Executor conductor;
    private final CounterRow counters;
    private SessionParameters parameters = SessionParameters.DURING_LOGIN;
    private final AtomicLong pdusReceived = new AtomicLong();

    /** The connection id (CID) that the host gave in its Login Request. */
    private int cid;

    /** Whether a logout or a cold reset is in progress. */
    private boolean ending;

    /** Whether the session's last reply has been sent. */
    private boolean ended;

    /** {@code textBuffer} is the address of a buffer of {@link #TEXT_BYTES} bytes. */
    IscsiSession(
            ConnectionControl control,
            IscsiControlPlane service,
            Datamover datamover,
            CounterRow counters,
            long textBuffer) {
        connection = control;
        this.datamover = datamover;
        this.counters = counters;
        this.textBuffer = new TextBuffer(control, textBuffer);
        conductor = control.registry().conductor();
        taskSet = new TaskSet(datamover::abort);
        sessionControl = new IscsiSessionControl(this, datamover, service);
        control.setListener(sessionControl);
    }

    SessionParameters parameters() {
        return parameters;
    }

    boolean isLoggedIn() {
        return parameters.window() != 0;
    }

    NexusConnection nexusConnection() {
        return requireNonNull(parameters.nexusConnection());
    }

    Executor conductor() {
        return conductor;
    }

    /** Returns the number of PDUs received so far. Any thread may call it. */
    long pdusReceived() {
        return pdusReceived.getOpaque();
    }

    private long countPdu() {
        long count = pdusReceived.getPlain() + 1;
        pdusReceived.setOpaque(count);
        return count;
    }

    /**
     * Handles any PDU but a Data-Out. The PDU's header and immediate data are in the task's buffers. Unless {@code
     * mayRun}, the task must not wait for anything, so the host is asked to send a SCSI command again later.
     */
    void onPdu(IscsiTask task, boolean mayRun) {
        int opcode = Bhs.opcode(Memory.ALL, task.header());
        task.onArrival(countPdu());
        if (ended || (!isLoggedIn() && opcode != Bhs.LOGIN)) {
            datamover.fail(ended ? null : "the host sent another PDU before it had logged in");
            task.drop();
        } else if (opcode == Bhs.LOGIN && !isLoggedIn()) {
            window.startAt(task.word(Bhs.CMD_SN));
            cid = BigEndian.get16(Memory.ALL, task.header() + Bhs.CID);
            startForConductor(task, opcode);
        } else if (opcode == Bhs.LOGIN || opcode == Bhs.DATA_OUT) {
            onProtocolError(task, "the host sent an unexpected Login Request or Data-Out PDU");
        } else if (opcode > Bhs.LOGOUT) {
            reject(task, Bhs.REJECT_NOT_SUPPORTED);
        } else if (isInSequence(task)) {
            dispatch(task, opcode, mayRun);
        }
    }

    /** Checks the CmdSN. If it is not the expected number, this drops the task and returns false. */
    private boolean isInSequence(IscsiTask task) {
        if (Bhs.isImmediate(Memory.ALL, task.header())) {
            return true;
        }
        switch (window.positionOf(task.word(Bhs.CMD_SN))) {
            case NEXT -> window.accept(task);
            case AFTER_GAP -> {
                // A session has one connection, so the missing command can never arrive.
                onProtocolError(task, "the host skipped a CmdSN");
                return false;
            }
            case OUTSIDE -> {
                task.drop();
                return false;
            }
        }
        return true;
    }

    private void dispatch(IscsiTask task, int opcode, boolean mayRun) {
        if (opcode == Bhs.NOP_OUT) {
            task.pdu.echo(
                    connection.localAddress().needsRdma() ? Iser.HOST_RECEIVE_LIMIT : parameters.hostMaxRecvSegment());
            task.startControlPdu();
        } else if (parameters.nexusConnection() == null && opcode != Bhs.TEXT && opcode != Bhs.LOGOUT) {
            reject(task, Bhs.REJECT_PROTOCOL_ERROR); // a discovery session
        } else if (task.tag() == Bhs.NO_TAG) {
            reject(task, Bhs.REJECT_INVALID_FIELD);
        } else if (opcode == Bhs.SCSI_COMMAND) {
            onCommand(task, mayRun);
        } else {
            startForConductor(task, opcode);
        }
    }

    private void onCommand(IscsiTask task, boolean mayRun) {
        int flags = task.flags();
        int allowed = unsolicitedLimit(task);
        boolean dataFollows = (flags & Bhs.FINAL) == 0 && task.received() < allowed;
        if (task.received() > (parameters.immediateData() ? allowed : 0) || (dataFollows && parameters.initialR2t())) {
            onProtocolError(task, "the host sent more unsolicited data than was negotiated");
        } else if (ending) {
            task.drop();
        } else if (!mayRun && taskSet.hasTasks(task.lun())) {
            task.refuse(ScsiStatus.TASK_SET_FULL);
        } else if (!mayRun
                && !task.isTestUnitReady()) { // a multipath host takes a refused path check for a failed path
            task.refuse(ScsiStatus.BUSY);
        } else {
            task.beginCommand(dataFollows);
            taskSet.add(task.scsiTask, task.lun(), task.tag(), task.arrival(), (flags & Bhs.ATTRIBUTE) == Bhs.ORDERED);
        }
    }

    /** Returns the most bytes of unsolicited data that the host may send for a command. */
    int unsolicitedLimit(IscsiTask task) {
        return (task.flags() & Bhs.WRITES) == 0 ? 0 : (int) Math.min(task.expectedLength(), parameters.firstBurst());
    }

    /** Counts a Data-Out PDU that has arrived, and starts any command whose unsolicited data is now complete. */
    void onData() {
        long _ = countPdu();
        taskSet.startReadyTasks();
    }

    /** Sends a NOP-In that asks a silent host to answer with a NOP-Out. */
    void ping() {
        IscsiTask task = datamover.spareTask();
        if (task != null) {
            task.startPing();
        }
    }

    private static void reject(IscsiTask task, int reason) {
        task.pdu.reject(reason);
        task.startControlPdu();
    }

    private void onProtocolError(IscsiTask task, String fault) {
        datamover.reject(Bhs.REJECT_PROTOCOL_ERROR, fault);
        task.drop();
    }

    private static void startForConductor(IscsiTask task, int opcode) {
        task.pdu.beginForConductor(opcode);
        task.startControlPdu();
    }

    /**
     * Starts a request that has reached the head of {@link #controlRequests}. The poller does its part, such as
     * aborting tasks, and then passes the request to the conductor (control-plane) thread.
     */
    void startControlRequest(ControlPdu pdu) {
        if (pdu.opcode() == Bhs.RESPONSE + Bhs.TASK_MANAGEMENT) {
            TaskManagementPdu.begin(pdu, this);
        } else if (pdu.opcode() == Bhs.RESPONSE + Bhs.LOGOUT) {
            beginLogout(pdu);
        } else {
            pdu.sendToConductor.run();
        }
    }

    private void beginLogout(ControlPdu pdu) {
        int reason = pdu.task.flags() & REASON_MASK;
        if (reason > REMOVE_FOR_RECOVERY) {
            pdu.reject(Bhs.REJECT_INVALID_FIELD);
        } else if (reason == REMOVE_FOR_RECOVERY) {
            pdu.setResponseCode(NO_RECOVERY);
        } else if (reason == CLOSE_CONNECTION && BigEndian.get16(Memory.ALL, pdu.task.header() + Bhs.CID) != cid) {
            pdu.setResponseCode(NO_SUCH_CONNECTION);
        } else {
            abortAllAndEnd(pdu);
            taskSet.endAbort();
            return;
        }
        pdu.sendToConductor.run();
    }

    /**
     * Aborts every task, for a request that ends the session. That includes the commands that arrived after the
     * request, and commands that arrive from now on are dropped. Otherwise they could outlive the I_T nexus. The caller
     * must call {@link TaskSet#endAbort}.
     */
    void abortAllAndEnd(ControlPdu request) {
        ending = true;
        boolean _ = taskSet.abort(Long.MAX_VALUE, Lun.NONE, false, 0, request.sendToConductor);
    }

    void handleOnConductor(ControlPdu pdu) {
        sessionControl.handle(pdu);
    }

    /**
     * Records that a task, or one part (round) of its long transfer, has been executed. Returns whether the host gets a
     * response.
     */
    boolean isAnswered(IscsiTask task) {
        return task.isScsi() ? taskSet.onExecuted(task.scsiTask) : task.pdu.opcode() != ControlPdu.NO_REPLY;
    }

    /** Records that a reply is being sent. Any parameters that the reply has negotiated apply to every later PDU. */
    void onReply(ControlPdu reply) {
        ended |= reply.endsSession();
        SessionParameters negotiated = reply.parameters();
        if (negotiated != null) {
            parameters = negotiated;
            window.resize(parameters.window());
            counters.set(Counter.HEADER_DIGEST, parameters.headerDigest() ? 1 : 0);
            counters.set(Counter.DATA_DIGEST, parameters.dataDigest() ? 1 : 0);
        }
    }

    void onReleased(IscsiTask task) {
        window.release(task);
        taskSet.onReleased(task.scsiTask);
        task.pdu.controlEntry.finish();
    }
}
