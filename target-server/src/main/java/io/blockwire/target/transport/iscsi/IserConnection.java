package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;
import io.blockwire.target.transport.rdma.QpResources;
import io.blockwire.target.transport.rdma.RdmaConnection;
import io.blockwire.target.transport.rdma.RdmaTransfer;
import io.blockwire.target.transport.rdma.RemoteBuffer;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The RDMA connection of one iSCSI session (RFC 7145). A write's data arrives with its command or by RDMA Read, and a
 * read's data leaves by RDMA Write. There are no R2T, Data-Out or Data-In PDUs, so a command takes exactly one receive
 * WR. The poller that polls its completion queue owns it.
 */
final class IserConnection extends RdmaConnection<IserRequest> implements Datamover {
    /**
     * The bytes of the session's buffer for key=value text, plus space for the iSER and iSCSI headers in front of it.
     * One SGE then covers a whole text reply.
     */
    private static final int TEXT_BYTES = Iser.HEADERS + IscsiSession.TEXT_BYTES;

    private final IscsiSession session;
    private final IserRequest[] requests;
    private final Fifo<IserRequest> free = new Fifo<>();
    private final long text;
    private final int readDepth;
    private final boolean hostAllowsInvalidation;

    IserConnection(QpResources resources, IscsiControlPlane service) {
        super(resources);
        hostAllowsInvalidation = Iser.allowsInvalidation(resources.host().privateData());
        readDepth = resources.budget().reads();
        text = resources.memory() + Iser.HEADERS;
        session = new IscsiSession(resources.control(), service, this, counters, text);
        requests = new IserRequest[depth() * REQUESTS_PER_RECEIVE];
        long responses = resources.memory() + TEXT_BYTES;
        for (int i = 0; i < requests.length; i++) {
            requests[i] = new IserRequest(this, session, responses + (long) i * IserRequest.RESPONSE_BYTES);
            session.taskSet.register(i, requests[i].task.scsiTask);
            free.add(requests[i]);
        }
    }

    /**
     * Returns the bytes of registered memory that a connection of this depth needs, for its text buffer and its
     * responses.
     */
    static int memoryFor(int depth) {
        return TEXT_BYTES + depth * REQUESTS_PER_RECEIVE * IserRequest.RESPONSE_BYTES;
    }

    /** Returns true, because the memory of every task was reserved before the connection was accepted. */
    @Override
    public boolean reserve(int count, boolean forIo) {
        return true;
    }

    @Override
    protected void answerConnect(ConnectAnswer answer) {
        answer.accept(Iser.acceptPrivateData(hostAllowsInvalidation));
    }

    @Override
    protected boolean accepts(int length) {
        if (length < Iser.LENGTH) {
            fail("the host sent a message of " + length + " bytes, which is shorter than an iSER header");
        }
        return length >= Iser.LENGTH;
    }

    @Override
    protected boolean hasFreeRequest() {
        return !free.isEmpty();
    }

    private IserRequest takeRequest() {
        IserRequest request = requireNonNull(free.poll());
        request.setHello(false);
        return request;
    }

    @Override
    public @Nullable IscsiTask spareTask() {
        return free.isEmpty() ? null : takeRequest().task;
    }

    @Override
    protected void start(int slot, int length) {
        IserRequest request = takeRequest();
        IscsiTask task = request.task;
        request.transfer.holdReceive(slot);
        task.setBuffers(receiveHeader(slot) + Iser.LENGTH, receivePage(slot));
        int opcode = LittleEndian.get8(Memory.ALL, request.iserHeader()) & Iser.OPCODE;
        if (opcode == Iser.HELLO && session.isLoggedIn()) {
            request.setHello(true);
            task.startPing(); // a request that only has a response, which sendResponse replaces with the HelloReply
        } else if (opcode == Iser.CONTROL && length >= Iser.HEADERS && findData(task, length - Iser.HEADERS)) {
            session.onPdu(task, true);
        } else {
            fail("the host sent a message that is not an iSER PDU, or whose length does not match its header");
            task.drop();
        }
    }

    /**
     * Moves the immediate data to the start of the receive buffer's data area, and returns whether the header's lengths
     * match what arrived. The check matters because the rest of that buffer may hold other hosts' data.
     */
    private static boolean findData(IscsiTask task, int arrived) {
        int ahs = Bhs.ahsLength(Memory.ALL, task.header());
        int length = Bhs.dataLength(Memory.ALL, task.header());
        task.onImmediateData(length);
        int padding = arrived - ahs - length;
        if (padding < 0 || padding > Bhs.padding(length)) {
            return false;
        } else if (ahs > 0) {
            Memory.copy(task.page() + ahs, task.page(), length);
        }
        return true;
    }

    @Override
    protected void fetch(IserRequest request) {
        IscsiTask task = request.task;
        int present = task.copyUnsolicitedData();
        int missing = task.scsi.roundBytes() - present;
        if (missing == 0) {
            execute(request);
        } else {
            int uncovered = session.parameters().keyCoversUnsolicited() ? 0 : task.received();
            request.prepareTransfer(
                    Iser.WRITE_KEY, (long) task.scsi.bufferOffset() + present - uncovered, present, missing);
            queueFetch(request);
        }
    }

    @Override
    protected void respond(IserRequest request) {
        if (session.isAnswered(request.task)) {
            request.prepareTransfer(Iser.READ_KEY, request.task.scsi.bufferOffset(), 0, request.task.bytesToHost());
            queueResponse(request);
        } else {
            releaseUnanswered(request);
        }
    }

    @Override
    protected void sendResponse(IserRequest request) {
        IscsiTask task = request.task;
        RemoteBuffer host = request.transfer.host();
        if (hostAllowsInvalidation && task.isScsi() && request.has(Iser.READ_KEY_VALID | Iser.WRITE_KEY_VALID)) {
            host.invalidateWithResponse(request.key(request.has(Iser.READ_KEY_VALID) ? Iser.READ_KEY : Iser.WRITE_KEY));
        } else {
            host.invalidateNothing();
        }
        if (request.isHello()) {
            Iser.putHelloReply(Memory.ALL, request.response, request.iserHeader(), readDepth);
            send(request.transfer, request.response, Iser.LENGTH);
            return;
        }
        Iser.putControl(Memory.ALL, request.response);
        int length = session.replies.putResponse(request.response + Iser.LENGTH, task);
        if (length > Iser.HOST_RECEIVE_LIMIT && task.replyData() == text) {
            Memory.copy(request.response, text - Iser.HEADERS, Iser.HEADERS);
            send(request.transfer, text - Iser.HEADERS, Iser.HEADERS + length);
        } else {
            Memory.copy(task.replyData(), request.response + Iser.HEADERS, length);
            send(request.transfer, request.response, Iser.HEADERS + length);
        }
    }

    /**
     * Closes the connection without sending a Reject. Disconnecting flushes the posted work requests, so a Reject might
     * never arrive.
     */
    @Override
    public void reject(int reason, String fault) {
        fail(fault);
    }

    @Override
    protected void giveBack(IserRequest request) {
        session.onReleased(request.task);
        free.push(request);
    }

    @Override
    protected void abandonUnadmitted() {
        session.taskSet.dropWaitingTasks();
    }

    @Override
    protected void abortUnadmitted(Predicate<Command> which) {
        session.taskSet.abortWaiting(which);
    }

    @Override
    protected IserRequest[] requests() {
        return requests;
    }

    @Override
    protected RdmaTransfer transferOf(IserRequest request) {
        return request.transfer;
    }
}
