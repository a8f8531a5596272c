package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.target.core.Command;
import io.blockwire.target.transport.Request;
import io.blockwire.target.transport.iscsi.Datamover;
import io.blockwire.target.transport.iscsi.IscsiSession;
import io.blockwire.target.transport.iscsi.IscsiTask;
import io.blockwire.wire.Fields;
import io.blockwire.wire.Le;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;
import java.util.Arrays;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One iSCSI session over RDMA. A write's data comes with its command or by RDMA Read, and a read's goes by RDMA Write.
 * There is no R2T, Data-Out or Data-In, so a command takes one receive.
 */
final class IserConnection extends RdmaConnection implements Datamover {
    /** The text of a reply lies behind room for its headers, so that one SGE has both. */
    private static final int TEXT_BYTES = Iser.HEADERS + IscsiSession.TEXT_BYTES;

    private final IscsiSession session;
    private final IserRequest[] tasks;
    private final Fifo<Request> free = new Fifo<>();
    private final long text;
    private final int reads;
    private final boolean invalidates;

    private IserConnection(QpResources resources, boolean invalidates) {
        super(resources);
        this.invalidates = invalidates;
        reads = resources.budget().reads();
        text = resources.memory() + Iser.HEADERS;
        session = new IscsiSession(resources.control(), this, counters, text);
        tasks = new IserRequest[taskCount(depth)];
        Arrays.setAll(
                tasks,
                i -> new IserRequest(session, resources.memory() + TEXT_BYTES + (long) i * IserRequest.RESPONSE_BYTES));
        Stream.of(tasks).forEach(free::add);
    }

    private static int taskCount(int depth) {
        return depth * CqGroupLayout.REQUESTS_PER_RECEIVE;
    }

    /** The request does not say what the session is for, so each gets what I/O needs. */
    static ConnectDecision consider(ConnectParameters host, int queueDepth) {
        if (host.readsServed() == 0) {
            return new ConnectDecision.Reject(Fields.zeroed(0), "it allows no RDMA Read");
        }
        boolean invalidates = Iser.allowsInvalidation(host.privateData());
        int depth = queueDepth + UpperProtocol.ISER.extraMessages;
        return new ConnectDecision.Accept(
                1,
                depth,
                TEXT_BYTES + taskCount(depth) * IserRequest.RESPONSE_BYTES,
                Iser.acceptance(invalidates),
                resources -> new IserConnection(resources, invalidates));
    }

    /** That was done before the connection was accepted. */
    @Override
    public boolean reserve(int count) {
        return true;
    }

    @Override
    public IscsiTask[] tasks() {
        return tasks;
    }

    @Override
    protected Request[] requests() {
        return tasks;
    }

    @Override
    public @Nullable IscsiTask spareTask() {
        IserRequest task = (IserRequest) free.poll();
        if (task != null) {
            task.hello = false;
        }
        return task;
    }

    /** A disconnect flushes what has been posted, so a Reject before it might never arrive. */
    @Override
    public void reject(int reason, String fault) {
        fail(fault);
    }

    @Override
    RdmaTransfer transferOf(Request request) {
        return ((IserRequest) request).transfer;
    }

    @Override
    boolean accepts(int length) {
        if (length < Iser.LENGTH) {
            fail("it sent a message of " + length + " bytes, which is less than a header");
        }
        return length >= Iser.LENGTH;
    }

    @Override
    boolean hasFreeRequest() {
        return !free.isEmpty();
    }

    @Override
    void start(int slot, int length) {
        IserRequest task = (IserRequest) requireNonNull(spareTask());
        task.transfer.slot = slot;
        task.header = cqGroup.receives.header(slot) + Iser.LENGTH;
        task.page = cqGroup.receives.page(slot);
        int opcode = Le.get8(Memory.ALL, task.iserHeader()) & Iser.OPCODE;
        if (opcode == Iser.HELLO && session.isLoggedIn()) {
            task.hello = true;
            session.startOwn(task);
        } else if (opcode == Iser.CONTROL && length >= Iser.HEADERS && findData(task, length - Iser.HEADERS)) {
            session.onPdu(task);
        } else {
            fail("it sent a message that is no iSER PDU, or not of the length that it says");
            session.drop(task);
        }
    }

    /** The length is held against what arrived: the rest of the page holds other hosts' data. */
    private static boolean findData(IserRequest task, int arrived) {
        int ahs = Bhs.ahsLength(Memory.ALL, task.header);
        int length = Bhs.dataLength(Memory.ALL, task.header);
        task.received = length;
        int padding = arrived - ahs - task.received;
        if (padding < 0 || padding > Bhs.padding(length)) {
            return false;
        } else if (ahs > 0) {
            Memory.copy(task.page + ahs, task.page, task.received);
        }
        return true;
    }

    @Override
    protected void fetch(Request request) {
        IserRequest task = (IserRequest) request;
        int present = task.copyUnsolicitedData();
        int missing = task.scsi.transfer() - present;
        if (missing == 0) {
            execute(task);
        } else {
            int uncovered = session.parameters().keyCoversUnsolicited() ? 0 : task.received;
            task.prepare(Iser.WRITE_KEY, (long) task.scsi.offset() + present - uncovered, present, missing);
            queueFetch(task);
        }
    }

    @Override
    protected void respond(Request request) {
        IserRequest task = (IserRequest) request;
        if (session.isAnswered(task)) {
            task.prepare(Iser.READ_KEY, task.scsi.offset(), 0, task.bytesToHost());
            queueResponse(task);
        } else {
            releaseUnanswered(task);
        }
    }

    @Override
    void sendResponse(Request request) {
        IserRequest task = (IserRequest) request;
        RemoteBuffer host = task.transfer.host;
        host.invalidates = invalidates && task.isScsi() && task.has(Iser.READ_KEY_VALID | Iser.WRITE_KEY_VALID);
        if (host.invalidates) {
            host.keyToInvalidate = task.key(task.has(Iser.READ_KEY_VALID) ? Iser.READ_KEY : Iser.WRITE_KEY);
        }
        if (task.hello) {
            Iser.putHelloReply(Memory.ALL, task.response, task.iserHeader(), reads);
            send(task.transfer, task.response, Iser.LENGTH);
            return;
        }
        Iser.putControl(Memory.ALL, task.response);
        int length = session.replies.putResponse(task.response + Iser.LENGTH, task);
        if (length > Iser.SMALL_RECEIVE && task.replyData() == text) {
            Memory.copy(task.response, text - Iser.HEADERS, Iser.HEADERS);
            send(task.transfer, text - Iser.HEADERS, Iser.HEADERS + length);
        } else {
            Memory.copy(task.replyData(), task.response + Iser.HEADERS, length);
            send(task.transfer, task.response, Iser.HEADERS + length);
        }
    }

    @Override
    void giveBack(Request request) {
        session.onReleased((IscsiTask) request);
        free.push(request);
    }

    @Override
    void abandonUnadmitted() {
        session.abandon();
    }

    @Override
    protected void abortUnadmitted(Predicate<Command> which) {
        session.abortWaiting(which);
    }
}
