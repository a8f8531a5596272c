package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.scsi.ScsiCommand;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.tcp.SharedRequestMemory;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.iscsi.Bhs;
import java.util.List;
import java.util.function.Predicate;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The TCP connection of one iSCSI session (RFC 7143). A read's data goes out in Data-In PDUs. A write's data arrives as
 * immediate data, or in Data-Out PDUs that are unsolicited or answer an R2T. One poller owns it.
 *
 * <p>If no request is free for a SCSI command, the connection stops reading while more requests are added. If the
 * target has no memory for more, the command is answered with TASK SET FULL or BUSY. That answer, and every PDU other
 * than a SCSI command, can use the connection's own urgent request.
 */
@Contended
final class IscsiTcpConnection extends TcpConnection<IscsiTcpRequest> implements Datamover {
    /** The bytes of memory for one request's header and data. A host needs only one request until it has logged in. */
    private static final int FIRST_SLOT_BYTES = IscsiTcpRequest.memoryFor(1);

    private final TcpConnectionControl control;
    private final IscsiSession session;
    private final IscsiReader reader;
    private final IscsiWriter writer;
    private final SharedRequestMemory<IscsiTcpRequest> sharedRequests;

    /** The request whose PDU is being read; null if that PDU is being discarded. */
    private @Nullable IscsiTcpRequest current;

    /** Whether {@link #current} is an ordinary request, which may run any SCSI command. */
    private boolean mayRun;

    private int r2tCount;

    /**
     * The number of outstanding R2Ts whose data is large enough to be read from the socket straight into the command's
     * buffers.
     */
    private int largeTransfers;

    IscsiTcpConnection(
            TcpConnectionControl control,
            IscsiControlPlane service,
            SharedRequestMemory<IscsiTcpRequest> sharedRequests) {
        super(
                control,
                FIRST_SLOT_BYTES + IscsiSession.TEXT_BYTES + IscsiReader.MEMORY,
                IscsiTcpRequest.inSlots(control.memory(), 1).toArray(IscsiTcpRequest[]::new));
        this.sharedRequests = sharedRequests;
        this.control = control;
        long memory = control.memory();
        session = new IscsiSession(control, service, this, counters, memory + FIRST_SLOT_BYTES);
        reader = new IscsiReader(control, memory + FIRST_SLOT_BYTES + IscsiSession.TEXT_BYTES, this);
        writer = new IscsiWriter(outputQueue, control.domainPoller().checksum());
    }

    /** Gives a normal session one ordinary request of its own, so that it can always run a command. */
    @Override
    public boolean reserve(int count, boolean forIo) {
        if (!forIo) {
            open(count, List.of(), List.of(), null);
            return true;
        }
        Extent memory = control.reserve(IscsiTcpRequest.memoryFor(1));
        if (memory != null) {
            open(count, IscsiTcpRequest.inSlots(memory.address(), 1), List.of(), sharedRequests);
        }
        return memory != null;
    }

    private IscsiTcpRequest take(boolean urgent) {
        IscsiTcpRequest request = requests.take(urgent);
        request.assignTo(this, session);
        session.taskSet.register(request.tag(), request.task.scsiTask);
        return request;
    }

    private boolean isFull() {
        return requests.inUse() == requests.depth();
    }

    private boolean isCommand() {
        return Bhs.opcode(Memory.ALL, reader.header) == Bhs.SCSI_COMMAND;
    }

    /** Whether {@link #isReadyForPdu} may return false for the input of the next socket read. */
    boolean mayPause() {
        return !requests.canBorrowAll();
    }

    /** Whether the PDU whose header has been read has a request, or needs none. */
    boolean isReadyForPdu() {
        if (isDataOut() || isFull() || isStopped() || (isCommand() && requests.canTake(false))) {
            return true;
        }
        return requests.canTake(true) && !(isCommand() && requests.awaitsGrowth());
    }

    SessionParameters parameters() {
        return session.parameters();
    }

    boolean expectsLargeData() {
        return largeTransfers > 0;
    }

    /** Returns the 32-bit field at this offset of the header that is being read. */
    private int word(int offset) {
        return BigEndian.get32(Memory.ALL, reader.header + offset);
    }

    private boolean isDataOut() {
        return Bhs.opcode(Memory.ALL, reader.header) == Bhs.DATA_OUT && session.isLoggedIn();
    }

    /**
     * Chooses where a PDU's data goes, once its header has been read. The data of a NOP-Out is truncated to fit the
     * task's buffer.
     */
    void onHeader(int dataLength) {
        current = null;
        if (isStopped()) {
            reader.stop();
        } else if (isDataOut()) {
            onDataOut(dataLength);
        } else if (dataLength > Limits.FIRST_BURST
                && !(session.isLoggedIn() && Bhs.opcode(Memory.ALL, reader.header) == Bhs.NOP_OUT)) {
            reject(Bhs.REJECT_PROTOCOL_ERROR, "the host sent a PDU with more data than the target accepts");
        } else if (isFull()) {
            reject(Bhs.REJECT_PROTOCOL_ERROR, "the host exceeded its queue depth");
        } else {
            mayRun = isCommand() && requests.canTake(false);
            if (isCommand() && !mayRun) {
                countShortage();
            }
            IscsiTcpRequest request = take(!mayRun);
            current = request;
            Memory.copy(reader.header, request.task.header(), Bhs.LENGTH);
            request.task.onImmediateData(Math.min(dataLength, Limits.FIRST_BURST));
            reader.into(request.task.pageOf(Limits.FIRST_BURST), 0);
        }
    }

    /**
     * Checks a Data-Out header, and directs the data to its task's buffers. Data for an unknown task is discarded: the
     * task may have been aborted, or have been outside the command window.
     */
    private void onDataOut(int dataLength) {
        int transferTag = word(Bhs.TRANSFER_TAG);
        IscsiTcpRequest request =
                transferTag == Bhs.NO_TAG ? awaitingUnsolicited(word(Bhs.TASK_TAG)) : solicitedBy(transferTag);
        if (request == null) {
            return;
        }
        IscsiTask task = request.task;
        int left = request.burstBytesLeft();
        boolean last = (Bhs.flags(Memory.ALL, reader.header) & Bhs.FINAL) != 0;
        if (word(Bhs.TASK_TAG) != task.tag()
                || word(Bhs.BUFFER_OFFSET) != task.received()
                || dataLength > left
                || (last && dataLength < left && !task.awaitsData())) {
            reject(Bhs.REJECT_PROTOCOL_ERROR, "the host sent a Data-Out PDU with a wrong tag, offset or length");
            return;
        }
        current = request;
        if (task.awaitsData()) {
            reader.into(task.pageOf(Limits.FIRST_BURST), task.received());
        } else {
            reader.into(requireNonNull(task.scsi.data()), task.received() - task.scsi.bufferOffset());
        }
        request.onDataOut(dataLength, word(Bhs.DATA_SN), last);
    }

    private @Nullable IscsiTcpRequest awaitingUnsolicited(int taskTag) {
        for (IscsiTcpRequest request : requests()) {
            if (request != null && request.task.awaitsData() && request.task.tag() == taskTag) {
                return request;
            }
        }
        return null;
    }

    private @Nullable IscsiTcpRequest solicitedBy(int transferTag) {
        IscsiTcpRequest request = requests.get(transferTag & ((1 << IscsiTcpRequest.INDEX_BITS) - 1));
        return request != null && request.hasR2t(transferTag) ? request : null;
    }

    /** Handles a PDU that has been read in full. {@code dataIntact} is false if its data digest was wrong. */
    void onPdu(boolean dataIntact) {
        IscsiTcpRequest request = current;
        current = null;
        if (!dataIntact) {
            reject(Bhs.REJECT_DATA_DIGEST, "the host sent a PDU with a wrong data digest");
        } else if (isDataOut()) {
            if (request != null && request.burstBytesLeft() == 0) {
                onBurstComplete(request);
            }
            session.onData();
        } else if (request != null) {
            session.onPdu(request.task, mayRun);
            counters.updateMax(Counter.MAX_OUTSTANDING, active());
            if (request.task.awaitsData()) {
                request.beginBurst(session.unsolicitedLimit(request.task));
                setWaiting(request, true);
            }
        }
    }

    private void onBurstComplete(IscsiTcpRequest request) {
        IscsiTask task = request.task;
        if (task.awaitsData()) {
            task.onUnsolicitedDataComplete();
            setWaiting(request, false);
            return;
        }
        endR2t(request);
        if (task.hasLostData()) {
            task.scsi.failForLostData();
        }
        solicitOrExecute(request);
    }

    @Override
    protected void fetch(IscsiTcpRequest request) {
        int _ = request.task.copyUnsolicitedData();
        setWaiting(request, true);
        solicitOrExecute(request);
    }

    private void solicitOrExecute(IscsiTcpRequest request) {
        ScsiCommand scsi = request.task.scsi;
        if (scsi.failed() || request.task.received() >= scsi.bufferOffset() + scsi.roundBytes()) {
            setWaiting(request, false);
            execute(request);
        } else {
            queueFetch(request);
        }
    }

    /**
     * Queues an R2T for the next burst of write data, and returns false if the output queue is full. A task has one R2T
     * outstanding at a time.
     */
    @Override
    protected boolean putFetch(IscsiTcpRequest request) {
        if (!writer.hasSpace()) {
            return false;
        }
        IscsiTask task = request.task;
        int length = Math.min(
                task.scsi.bufferOffset() + task.scsi.roundBytes() - task.received(),
                parameters().maxBurst());
        int transferTag = request.beginR2t(++r2tCount, length);
        largeTransfers += isLarge(request) ? 1 : 0;
        session.replies.putR2t(writer.header(), task, transferTag, length);
        writer.send(0, 0);
        return true;
    }

    private static boolean isLarge(IscsiTcpRequest request) {
        return request.task.scsi.length() > FrameReader.LARGE_DATA;
    }

    private void endR2t(IscsiTcpRequest request) {
        request.endR2t();
        largeTransfers -= isLarge(request) ? 1 : 0;
    }

    /**
     * Ends an aborted write without waiting for the rest of its data. Data-Out PDUs that arrive for it later are
     * discarded.
     */
    @Override
    protected void onFetchAborted(IscsiTcpRequest request) {
        if (!withdrawFetch(request)) {
            endR2t(request);
        }
        stopReceiving(request);
        execute(request);
    }

    private void stopReceiving(IscsiTcpRequest request) {
        setWaiting(request, false);
        if (request.equals(current)) {
            current = null;
            reader.drop();
        }
    }

    @Override
    protected void respond(IscsiTcpRequest request) {
        if (session.isAnswered(request.task)) {
            request.beginResponse();
            queueResponse(request);
        } else {
            release(request);
        }
    }

    /**
     * Queues the task's Data-In PDUs or its response, and returns whether all of them fit in the output queue. A read's
     * last Data-In PDU carries the status, so a successful read has no SCSI Response.
     */
    @Override
    protected boolean putResponse(IscsiTcpRequest request) {
        int bytes = request.task.bytesToHost();
        while (writer.hasSpace()) {
            if (bytes == 0) {
                int length = session.replies.putResponse(writer.header(), request.task);
                writer.send(request.task.replyData(), length);
                writer.useDigests(parameters()); // digests begin after the final Login Response
            } else {
                putDataIn(request, bytes);
            }
            if (request.sent() == bytes) {
                return true;
            }
        }
        return false;
    }

    private void putDataIn(IscsiTcpRequest request, int bytes) {
        ScsiCommand scsi = request.task.scsi;
        int burstLeft = Math.min(
                bytes - request.sent(),
                parameters().maxBurst() - request.sent() % parameters().maxBurst());
        int length = Math.min(burstLeft, parameters().hostMaxRecvSegment());
        boolean last = request.sent() + length == bytes && !scsi.hasMoreRounds();
        session.replies.putDataIn(
                writer.header(), request.task, scsi.bufferOffset() + request.sent(), length, length == burstLeft, last);
        writer.send(requireNonNull(scsi.data()), request.sent(), length, scsi.zeroCopyAddress());
        request.onDataIn(length);
    }

    /**
     * Sends a Reject and closes the connection. The output queue always keeps space for one Reject. Until the login has
     * ended, no Reject is sent.
     */
    @Override
    public void reject(int reason, String fault) {
        if (session.isLoggedIn() && !isStopped()) {
            session.replies.putReject(writer.header(), reason);
            writer.send(reader.header, Bhs.LENGTH);
        }
        onEnd(fault);
    }

    @Override
    protected void recycle(IscsiTcpRequest request) {
        stopReceiving(request);
        session.onReleased(request.task);
        session.taskSet.register(request.tag(), null);
        super.recycle(request);
    }

    @Override
    public @Nullable IscsiTask spareTask() {
        return isFull() || !requests.canTake(true) ? null : take(true).task;
    }

    @Override
    protected void abandonTransfers() {
        session.taskSet.dropWaitingTasks();
    }

    @Override
    protected void abortUnadmitted(Predicate<Command> which) {
        session.taskSet.abortWaiting(which);
    }

    @Override
    protected FrameReader reader() {
        return reader;
    }
}
