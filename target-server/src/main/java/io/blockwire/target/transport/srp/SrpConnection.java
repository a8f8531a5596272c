package io.blockwire.target.transport.srp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ControlQueue;
import io.blockwire.target.scsi.ScsiControlPlane;
import io.blockwire.target.scsi.TaskSet;
import io.blockwire.target.transport.rdma.QpResources;
import io.blockwire.target.transport.rdma.RdmaConnection;
import io.blockwire.target.transport.rdma.RdmaTransfer;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.srp.SrpDataBuffer;
import io.blockwire.wire.srp.SrpIu;
import io.blockwire.wire.srp.SrpLogin;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import jdk.internal.vm.annotation.Contended;

/**
 * The poller's side of one SRP channel. It passes commands to its {@link TaskSet}, builds the responses, and counts the
 * host's credits (SRP, "Flow control"). Each command and task management request costs a credit, which its response
 * returns. An aborted command has no response, so its credit goes back with the target's next information unit (IU).
 * The poller that polls the channel's completion queue owns it.
 */
@Contended
final class SrpConnection extends RdmaConnection<SrpRequest> {
    final TaskSet taskSet = new TaskSet(this::abort);
    final SrpChannelControl control;
    final Executor conductor;
    final Executor poller;

    /** The channel's task management requests run one at a time, each after the previous one's response. */
    final ControlQueue taskManagement = new ControlQueue(1);

    /** The offset of immediate data in an SRP_CMD, or 0 if the host may send none. */
    final int immediateOffset;

    private final SrpRequest[] requests;
    private final Fifo<SrpRequest> free = new Fifo<>();
    private long arrivals;

    /** Whether the target may send. On iWARP it may not before the host has sent a message. */
    private volatile boolean canSend;

    /** The requests that the host may still send. */
    private int hostCredits;

    /** The credits of aborted commands, which the host has not been given back yet. */
    private int owedCredits;

    private int unansweredTaskManagement;
    private boolean awaitsCreditResponse;

    SrpConnection(QpResources resources, ScsiControlPlane scsi) {
        super(resources);
        SrpLogin login = SrpLogin.decode(resources.host().privateData());
        // Immediate data must lie wholly in the second piece of a receive buffer. A host that asks for a smaller offset
        // is not granted any.
        boolean immediate =
                (login.flags() & SrpLogin.IMMEDIATE_DATA) != 0 && login.immediateOffset() >= SrpDataBuffer.HEAD_LENGTH;
        immediateOffset = immediate ? login.immediateOffset() : 0;
        hostCredits = initialCredits();
        canSend = !resources.budget().iwarp();
        conductor = resources.control().registry().conductor();
        poller = resources.control().pollerExecutor();
        control = new SrpChannelControl(this, resources.control(), scsi, login);
        resources.control().setListener(control);
        requests = new SrpRequest[depth() * REQUESTS_PER_RECEIVE];
        for (int i = 0; i < requests.length; i++) {
            requests[i] = new SrpRequest(this, resources.memory() + (long) i * SrpRequest.RESPONSE_BYTES);
            taskSet.register(i, requests[i].task);
            free.add(requests[i]);
        }
    }

    /** Returns the bytes of registered memory that a channel of this depth needs for its responses. */
    static int memoryFor(int depth) {
        return depth * REQUESTS_PER_RECEIVE * SrpRequest.RESPONSE_BYTES;
    }

    /** Returns whether the host can be pinged. Any thread may call it. */
    boolean canSend() {
        return canSend;
    }

    int initialCredits() {
        return depth() - SrpProtocol.UNCOUNTED_IUS;
    }

    /**
     * Runs the login after the tasks that are already in the conductor's queue. At start, one of those publishes the
     * exports, and a login that overtook it would be refused.
     */
    @Override
    protected void answerConnect(ConnectAnswer answer) {
        conductor.execute(() -> control.logIn(answer, false));
    }

    @Override
    protected boolean accepts(int length) {
        if (length < SrpIu.COMMON_LENGTH) {
            fail("the host sent a message of " + length + " bytes, which is shorter than any SRP IU");
        }
        return length >= SrpIu.COMMON_LENGTH;
    }

    @Override
    protected boolean hasFreeRequest() {
        return !free.isEmpty();
    }

    @Override
    protected void start(int slot, int length) {
        onCommandArrived();
        if (arrivals == 0) { // only once, because a volatile write costs a fence
            canSend = true;
        }
        SrpRequest request = requireNonNull(free.poll());
        request.transfer.holdReceive(slot);
        request.onArrival(receiveHeader(slot), receivePage(slot), ++arrivals);
        int type = LittleEndian.get8(Memory.ALL, receiveHeader(slot));
        if (type == SrpIu.CMD || type == SrpIu.TSK_MGMT) {
            startRequest(request, type, length);
            return;
        }
        if (type == SrpIu.CRED_RSP && awaitsCreditResponse) {
            awaitsCreditResponse = false;
        } else if (type == SrpIu.I_LOGOUT) {
            stop();
            conductor.execute(control::onLogout);
        } else {
            fail("the host sent an unexpected IU of type 0x" + Integer.toHexString(type));
        }
        request.startControl(ControlIu.Reply.NONE);
    }

    private void startRequest(SrpRequest request, int type, int length) {
        String fault = null;
        if (hostCredits-- == 0) {
            fault = "the host sent a request without a credit";
        } else if (length < SrpIu.REQUEST_LENGTH) {
            fault = "the host sent a request of " + length + " bytes, and SRP's have at least " + SrpIu.REQUEST_LENGTH;
        } else if (type == SrpIu.CMD) {
            fault = request.parseCommand(length);
        }
        if (fault != null) {
            fail(fault);
            request.startControl(ControlIu.Reply.NONE);
        } else if (type == SrpIu.CMD) {
            request.addToTaskSet();
        } else {
            unansweredTaskManagement++;
            request.startControl(ControlIu.Reply.TASK_MANAGEMENT);
        }
    }

    /**
     * Sends an SRP_CRED_REQ with the credits that are owed, unless one is unanswered. The host must answer it, so it is
     * also the target's ping.
     */
    void sendCreditRequest() {
        if (!awaitsCreditResponse && hasFreeRequest() && !isStopped()) {
            awaitsCreditResponse = true;
            requireNonNull(free.poll()).startControl(ControlIu.Reply.CREDIT_REQUEST);
        }
    }

    @Override
    protected void fetch(SrpRequest request) {
        if (request.prepareFetch()) {
            queueFetch(request);
        } else {
            execute(request);
        }
    }

    @Override
    protected void respond(SrpRequest request) {
        if (request.prepareResponse()) {
            queueResponse(request);
            return;
        }
        owedCredits += request.task.isAborted() ? 1 : 0;
        releaseUnanswered(request);
        // A request on another channel may have aborted all of this channel's commands, so no response need follow.
        if (owedCredits > 0 && unansweredTaskManagement == 0) {
            sendCreditRequest();
        }
    }

    @Override
    protected void sendResponse(SrpRequest request) {
        int credits = owedCredits + (request.is(ControlIu.Reply.CREDIT_REQUEST) ? 0 : 1);
        owedCredits = 0;
        hostCredits += credits;
        unansweredTaskManagement -= request.is(ControlIu.Reply.TASK_MANAGEMENT) ? 1 : 0;
        send(request.transfer, request.response, request.putResponse(credits));
    }

    @Override
    protected void giveBack(SrpRequest request) {
        taskSet.onReleased(request.task);
        request.controlIu.entry.finish();
        free.push(request);
    }

    @Override
    protected void abandonUnadmitted() {
        taskSet.dropWaitingTasks();
    }

    @Override
    protected void abortUnadmitted(Predicate<Command> which) {
        taskSet.abortWaiting(which);
    }

    @Override
    protected SrpRequest[] requests() {
        return requests;
    }

    @Override
    protected RdmaTransfer transferOf(SrpRequest request) {
        return request.transfer;
    }
}
