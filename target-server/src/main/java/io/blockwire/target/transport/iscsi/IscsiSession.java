package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.scsi.Nexus;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.wire.Be;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;
import io.blockwire.wire.scsi.Lun;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One session on its poller: it checks each PDU against the session's state, and starts its task. */
public final class IscsiSession {
    /** The room that every connection has for the text of a reply. */
    public static final int TEXT_BYTES = Limits.FIRST_BURST;

    private static final int PING_TAG = 1;
    private static final int REASON = 0x7F;
    private static final int CLOSE_CONNECTION = 1;
    private static final int REMOVE_FOR_RECOVERY = 2;
    private static final int NO_SUCH_CONNECTION = 1;
    private static final int NO_RECOVERY = 2;

    public final ResponseBuilder replies;
    final ConnectionHandle connection;
    final IscsiSessionControl sessionControl;
    final CmdSnWindow window = new CmdSnWindow();
    final TaskSet taskSet;
    final TextBuffer textBuffer;
    /** The PDUs so far. The conductor reads it without order: a stale view only delays a ping by a tick. */
    long heard;

    private final Datamover mover;
    private final Executor conductor;
    private final Counters counters;
    /** Those that need the control plane go one at a time, each after the last one's reply. */
    private final Fifo<Command> exchanges = new Fifo<>();

    private @Nullable ControlPdu current;
    private SessionParameters parameters = SessionParameters.LOGIN;
    private int cid;
    private boolean leaving;
    private boolean ended;

    /** {@code textBuffer} is the address of {@link #TEXT_BYTES}. */
    public IscsiSession(ConnectionControl control, Datamover mover, Counters counters, long textBuffer) {
        connection = control;
        this.mover = mover;
        this.counters = counters;
        this.textBuffer = new TextBuffer(control, textBuffer);
        conductor = control.registry().conductor();
        replies = new ResponseBuilder(this, window);
        taskSet = new TaskSet(this, mover);
        sessionControl = new IscsiSessionControl(this, mover, control.registry().scsi());
        control.setListener(sessionControl);
    }

    public SessionParameters parameters() {
        return parameters;
    }

    public boolean isLoggedIn() {
        return parameters.window() != 0;
    }

    Nexus nexus() {
        return requireNonNull(parameters.nexus());
    }

    /** Takes a PDU other than a Data-Out, whose header and data are in place. */
    public void onPdu(IscsiTask task) {
        int opcode = Bhs.opcode(Memory.ALL, task.header);
        task.arrival = ++heard;
        task.tag = task.word(Bhs.TASK_TAG);
        task.lun = Lun.decode(Be.get64(Memory.ALL, task.header + Bhs.LUN));
        task.sequence = 0;
        task.isScsi = false;
        if (ended || (!isLoggedIn() && opcode != Bhs.LOGIN)) {
            mover.fail(ended ? null : "it did not log in first");
            drop(task);
        } else if (opcode == Bhs.LOGIN && !isLoggedIn()) {
            window.startAt(task.word(Bhs.CMD_SN));
            cid = Be.get16(Memory.ALL, task.header + Bhs.CID);
            converse(task, opcode);
        } else if (opcode == Bhs.LOGIN || opcode == Bhs.DATA_OUT) {
            violate(task, "it sent a PDU that has no place in this session");
        } else if (opcode > Bhs.LOGOUT) {
            reject(task, Bhs.REJECT_NOT_SUPPORTED);
        } else if (isInSequence(task)) {
            dispatch(task, opcode);
        }
    }

    private boolean isInSequence(IscsiTask task) {
        if (Bhs.isImmediate(Memory.ALL, task.header)) {
            return true;
        }
        switch (window.placeOf(task.word(Bhs.CMD_SN))) {
            case NEXT -> window.take(task);
            case AFTER_GAP -> {
                violate(task, "it left out a command's number"); // on one connection, nothing can fill the gap
                return false;
            }
            case OUTSIDE -> {
                drop(task);
                return false;
            }
        }
        return true;
    }

    private void dispatch(IscsiTask task, int opcode) {
        if (opcode == Bhs.NOP_OUT) {
            echo(task);
        } else if (parameters.nexus() == null && opcode != Bhs.TEXT && opcode != Bhs.LOGOUT) {
            reject(task, Bhs.REJECT_PROTOCOL_ERROR);
        } else if (task.tag == Bhs.NO_TAG) {
            reject(task, Bhs.REJECT_INVALID_FIELD);
        } else if (opcode == Bhs.SCSI_COMMAND) {
            onCommand(task);
        } else {
            converse(task, opcode);
        }
    }

    private void onCommand(IscsiTask task) {
        int flags = task.flags();
        int allowed = unsolicitedLimit(task);
        task.awaitsData = (flags & Bhs.FINAL) == 0 && task.received < allowed;
        if (task.received > (parameters.immediateData() ? allowed : 0)
                || (task.awaitsData && parameters.initialR2t())) {
            violate(task, "it sent more data unasked than was agreed");
        } else if (leaving) {
            drop(task);
        } else {
            taskSet.add(task);
        }
    }

    /** The most that a command may bring unasked. */
    public int unsolicitedLimit(IscsiTask task) {
        return (task.flags() & Bhs.WRITES) == 0 ? 0 : (int) Math.min(task.expectedLength(), parameters.firstBurst());
    }

    /** A Data-Out has come. It may have been all that a command waited for. */
    public void onData() {
        heard++;
        taskSet.startWhatCan();
    }

    private void echo(IscsiTask task) {
        ControlPdu reply = task.pdu;
        reply.begin(task.tag == Bhs.NO_TAG ? ControlPdu.SILENT : Bhs.RESPONSE + Bhs.NOP_OUT);
        reply.transferTag = Bhs.NO_TAG;
        reply.data = task.page;
        reply.dataLength = Math.min(
                task.received, connection.localAddress().needsRdma() ? Iser.SMALL_RECEIVE : parameters.hostSegment());
        mover.admit(task);
    }

    /** Asks a silent host for a sign of life. */
    void ping() {
        IscsiTask task = mover.spareTask();
        if (task != null) {
            task.tag = Bhs.NO_TAG;
            startOwn(task);
        }
    }

    /** Starts a task that has only a response, which is a ping unless the link sends something of its own for it. */
    public void startOwn(IscsiTask task) {
        task.isScsi = false;
        task.pdu.begin(Bhs.RESPONSE + Bhs.NOP_OUT);
        task.pdu.transferTag = PING_TAG;
        mover.admit(task);
    }

    private void reject(IscsiTask task, int reason) {
        task.pdu.reject(reason);
        mover.admit(task);
    }

    private void violate(IscsiTask task, String fault) {
        mover.reject(Bhs.REJECT_PROTOCOL_ERROR, fault);
        drop(task);
    }

    /** Lets go of a task that has not been admitted, with no response. */
    public void drop(IscsiTask task) {
        task.isScsi = false;
        task.awaitsData = false;
        task.pdu.begin(ControlPdu.SILENT);
        mover.admit(task);
    }

    private void converse(IscsiTask task, int opcode) {
        task.pdu.begin(Bhs.RESPONSE + opcode);
        task.pdu.travels = true;
        mover.admit(task);
    }

    void takeTurn(ControlPdu pdu) {
        if (current != null) {
            exchanges.add(pdu);
            return;
        }
        current = pdu;
        if (pdu.opcode == Bhs.RESPONSE + Bhs.TASK_MANAGEMENT) {
            TaskManagementPdu.begin(pdu, this);
        } else if (pdu.opcode == Bhs.RESPONSE + Bhs.LOGOUT) {
            beginLogout(pdu);
        } else {
            sendToControlPlane(pdu);
        }
    }

    private void beginLogout(ControlPdu pdu) {
        int reason = pdu.task.flags() & REASON;
        if (reason > REMOVE_FOR_RECOVERY) {
            pdu.reject(Bhs.REJECT_INVALID_FIELD);
        } else if (reason == REMOVE_FOR_RECOVERY) {
            pdu.code = NO_RECOVERY;
        } else if (reason == CLOSE_CONNECTION && Be.get16(Memory.ALL, pdu.task.header + Bhs.CID) != cid) {
            pdu.code = NO_SUCH_CONNECTION;
        } else {
            abortForGood(pdu);
            taskSet.onEnded();
            return;
        }
        sendToControlPlane(pdu);
    }

    /** For a request that ends the session. What follows it is not executed either: it could outlast the nexus. */
    void abortForGood(ControlPdu request) {
        leaving = true;
        request.task.arrival = Long.MAX_VALUE;
        boolean _ = taskSet.abort(request, Lun.NONE, Bhs.NO_TAG);
    }

    void sendToControlPlane(ControlPdu pdu) {
        conductor.execute(pdu.onControlPlane);
    }

    /** A task, or its round, has been executed. Returns whether the host is to hear of that. */
    public boolean isAnswered(IscsiTask task) {
        if (!task.isScsi) {
            return task.pdu.opcode != ControlPdu.SILENT;
        }
        task.open = task.scsi.continues();
        return !task.aborted;
    }

    /** The reply is going on the wire, and what it settles holds for all that follows. */
    void onReply(ControlPdu reply) {
        ended |= reply.last;
        if (reply.parameters != null) {
            parameters = reply.parameters;
            window.resize(parameters.window());
            counters.set(Counter.HEADER_DIGEST, parameters.headerDigest() ? 1 : 0);
            counters.set(Counter.DATA_DIGEST, parameters.dataDigest() ? 1 : 0);
        }
    }

    public void onReleased(IscsiTask task) {
        window.giveBack(task);
        taskSet.onReleased(task);
        if (task.pdu.equals(current)) {
            current = null;
            if (exchanges.poll() instanceof ControlPdu next) {
                takeTurn(next);
            }
        }
    }

    /** Lets go of the commands that have not started. The connection has stopped. */
    public void abandon() {
        taskSet.abandon();
    }

    public void abortWaiting(Predicate<Command> which) {
        taskSet.doom(which);
    }
}
