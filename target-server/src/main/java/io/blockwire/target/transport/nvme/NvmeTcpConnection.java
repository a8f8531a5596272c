package io.blockwire.target.transport.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.nvmetcp.PduReader;
import io.blockwire.fabric.nvmetcp.PduWriter;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.tls.TlsServerHandshake;
import io.blockwire.target.config.Limits;
import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.nvme.QueueAllocator;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.TrustDomainPoller;
import io.blockwire.target.transport.tcp.SharedRequestMemory;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.FatalErrorStatus;
import io.blockwire.wire.nvmetcp.Pdu;
import io.blockwire.wire.text.EnumNames;
import java.util.List;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * One NVMe/TCP queue (NVMe over Fabrics 1.1, "NVMe/TCP PDUs"). It answers the ICReq, turns command capsules into
 * requests, asks for write data with R2Ts, and sends C2HData PDUs and response capsules. One poller owns it, but the
 * conductor (control-plane) thread calls its {@link QueueAllocator} methods.
 *
 * <p>If no request is free for a command, the command is deferred, and the connection reads on. An <i>urgent</i>
 * command cannot be deferred, and the connection stops reading until it has a request. Urgent are a command with
 * in-capsule data, a fused command, a Keep Alive, and a Write Zeroes, which a later write must not overtake.
 */
@Contended
final class NvmeTcpConnection extends TcpConnection<NvmeTcpRequest> implements PduReader.Handler, QueueAllocator {
    /**
     * An admin queue's own ordinary requests: one for each Asynchronous Event Request, and as many for other commands.
     */
    private static final int ADMIN_REQUESTS = 2 * Limits.ASYNC_EVENT_REQUESTS;

    /** The length from which the copy of a write's data costs more than the two system calls that avoid it. */
    private static final int MIN_DIRECT_WRITE = 32 << 10;

    // The offsets in the connection's own memory. The first request, for the Connect, takes as much in-capsule data as
    // an admin command may have. An I/O queue has a second urgent request, because a fused pair needs two.
    private static final int SECOND_PAGE = Pdu.ADMIN_IN_CAPSULE;
    private static final int FIRST_SQE = SECOND_PAGE + Limits.IN_CAPSULE_DATA;
    private static final int SECOND_SQE = FIRST_SQE + Sqe.LENGTH;
    private static final int ORDINARY_SQES = SECOND_SQE + Sqe.LENGTH;
    private static final int READER = ORDINARY_SQES + ADMIN_REQUESTS * Sqe.LENGTH;

    private final TcpConnectionControl control;
    private final TlsHandshakes handshakes;
    private final NvmeQueue queue;
    private final PduReader reader;
    private final PduWriter writer;

    private final SharedRequestMemory<NvmeTcpRequest> sharedRequests;
    private DeferredCommands deferred = new DeferredCommands(0, 0);

    /** The most bytes of in-capsule data that a command may have. */
    private int inCapsuleLimit = Pdu.ADMIN_IN_CAPSULE;

    /** The request whose PDU is being read, or null if that PDU is a command that has been deferred. */
    private @Nullable NvmeTcpRequest current;

    /**
     * The number of outstanding R2Ts whose data is large enough to be read from the socket straight into the command's
     * buffers.
     */
    private int largeTransfers;

    /** Of the last fused pair: whether a command has no in-capsule data, and whether one has an urgent request. */
    private boolean pairNeedsR2t;

    private boolean pairIsUrgent;

    /** Whether the ICReq has been answered. */
    private boolean initialised;

    NvmeTcpConnection(
            TcpConnectionControl control,
            NvmeControlPlane service,
            TlsHandshakes handshakes,
            SharedRequestMemory<NvmeTcpRequest> sharedRequests) {
        super(control, READER + PduReader.MEMORY, new NvmeTcpRequest[] {
            new NvmeTcpRequest(control.memory() + FIRST_SQE, control.memory())
        });
        this.control = control;
        this.handshakes = handshakes;
        this.sharedRequests = sharedRequests;
        queue = service.newQueue(control, this);
        TrustDomainPoller domainPoller = control.domainPoller();
        reader = new PduReader(
                control.socket(),
                control.memory() + READER,
                domainPoller.inputBuffer(),
                false,
                domainPoller.checksum(),
                this);
        writer = new PduWriter(outputQueue, domainPoller.checksum());
    }

    @Override
    public boolean allowsQid(int qid) {
        return true;
    }

    @Override
    public int maxDepth() {
        return Limits.MAX_QUEUE_DEPTH;
    }

    /** Reserves memory to defer a full queue of commands, and gives the queue its requests. */
    @Override
    public boolean reserve(int qid, int depth) {
        Extent ring = control.reserve(DeferredCommands.memoryFor(depth));
        if (ring == null) {
            return false;
        }
        control.pollerExecutor().execute(() -> {
            deferred = new DeferredCommands(ring.address(), depth);
            inCapsuleLimit = qid == 0 ? Pdu.ADMIN_IN_CAPSULE : Limits.IN_CAPSULE_DATA;
        });
        long memory = control.memory();
        List<NvmeTcpRequest> ordinary =
                List.of(NvmeTcpRequest.inSlots(memory + ORDINARY_SQES, qid == 0 ? ADMIN_REQUESTS : 1, 0));
        if (qid == 0) {
            open(depth, ordinary, List.of(), null);
        } else {
            open(
                    depth,
                    ordinary,
                    List.of(new NvmeTcpRequest(memory + SECOND_SQE, memory + SECOND_PAGE)),
                    sharedRequests);
        }
        return true;
    }

    @Override
    protected FrameReader reader() {
        return reader;
    }

    @Override
    protected @Nullable Runnable handshakeFor(int firstByte) {
        return firstByte == TlsServerHandshake.FIRST_BYTE ? () -> handshakes.begin(control) : null;
    }

    @Override
    public boolean expectsLargeData() {
        return largeTransfers > 0;
    }

    @Override
    public void onHeader(int type, long header, int dataLength) {
        if (initialised == (type == Pdu.IC_REQ)) {
            onViolation(FatalErrorStatus.SEQUENCE_ERROR, 0);
        } else if (type == Pdu.IC_REQ) {
            initialise(header);
        } else if (type == Pdu.CAPSULE_CMD) {
            onCapsule(header, dataLength);
        } else {
            onData(header, dataLength);
        }
    }

    /** Checks the ICReq at {@code icReq}, and sends the ICResp. */
    private void initialise(long icReq) {
        int alignment = LittleEndian.get8(Memory.ALL, icReq + Pdu.ALIGNMENT);
        int digests = LittleEndian.get8(Memory.ALL, icReq + Pdu.DIGESTS) & (Pdu.HDGST | Pdu.DDGST);
        if (LittleEndian.get16(Memory.ALL, icReq + Pdu.PFV) != 0) {
            onViolation(FatalErrorStatus.UNSUPPORTED_PARAMETER, Pdu.PFV);
        } else if (alignment > Pdu.MAX_ALIGNMENT_CODE) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.ALIGNMENT);
        } else {
            initialised = true;
            Pdu.putInitialisation(Memory.ALL, writer.header(), digests, Limits.MAX_TRANSFER);
            writer.send(Pdu.IC_RESP);
            writer.applyNegotiated(digests, alignment);
            reader.useDigests(digests);
            counters.set(Counter.HEADER_DIGEST, digests & Pdu.HDGST);
            counters.set(Counter.DATA_DIGEST, (digests & Pdu.DDGST) / Pdu.DDGST);
            transmitAtEndOfPass();
        }
    }

    @Override
    public boolean mayPause() {
        return !requests.canBorrowAll();
    }

    @Override
    public boolean isReadyFor(int type, long header, int dataLength) {
        if (type != Pdu.CAPSULE_CMD || requests.canBorrow(1) || !isUrgent(header, dataLength) || isFull()) {
            return true;
        }
        return requests.canTake(true) && !(isFused(header + Pdu.ENTRY) && requests.awaitsGrowth());
    }

    private boolean isFull() {
        return requests.inUse() + deferred.size() == requests.depth();
    }

    /** Whether the capsule's command cannot be deferred. Until its Connect has succeeded, a queue can defer nothing. */
    private boolean isUrgent(long header, int dataLength) {
        long sqe = header + Pdu.ENTRY;
        return dataLength > 0
                || requests.depth() == 1
                || isFused(sqe)
                || Sqe.opcode(Memory.ALL, sqe) == (requests.sharesNothing() ? Opcode.KEEP_ALIVE : Opcode.WRITE_ZEROES);
    }

    private static boolean isFused(long sqe) {
        return Sqe.fuse(Memory.ALL, sqe) != Sqe.NOT_FUSED;
    }

    /**
     * Whether a fused command must fail, so that the host sends its pair again. A pair in which one command needs an
     * R2T and one has an urgent request would keep the reader from reaching that R2T's data.
     */
    private boolean mustRefuseFused(NvmeTcpRequest request) {
        boolean isSecond = queue.expectsFusedWrite();
        pairNeedsR2t = (isSecond && pairNeedsR2t) || !request.hasInCapsuleData();
        pairIsUrgent = (isSecond && pairIsUrgent) || !request.isShared();
        return pairNeedsR2t && pairIsUrgent;
    }

    private void onCapsule(long header, int dataLength) {
        onCommandArrived();
        boolean urgent = isUrgent(header, dataLength);
        if (isFull()) {
            terminate(FatalErrorStatus.SEQUENCE_ERROR, 0, "the host exceeded its queue depth");
        } else if (dataLength > inCapsuleLimit) {
            onViolation(FatalErrorStatus.LIMIT_EXCEEDED, 0);
        } else if (urgent || (deferred.size() == 0 && requests.canTake(false))) {
            current = requests.take(urgent);
            reader.into(current.loadCapsule(header + Pdu.ENTRY, dataLength, reader.dataInPlace()), 0);
        } else {
            current = null;
            queue.onDeferred();
            deferred.add(header + Pdu.ENTRY);
            startDeferred();
        }
    }

    /** Starts deferred commands, but none between the two commands of a fused pair, which must be adjacent. */
    @Override
    protected void startDeferred() {
        while (deferred.size() > 0 && !isStopped() && !queue.expectsFusedWrite() && requests.canTake(false)) {
            NvmeTcpRequest request = requests.take(false);
            Segment _ = request.loadCapsule(deferred.remove(), 0, 0);
            start(request);
        }
        if (deferred.size() > 0) {
            awaitRequest();
        }
    }

    private void start(NvmeTcpRequest request) {
        request.prepare(queue, isFused(request.sqe) && mustRefuseFused(request));
        admit(request);
        request.copyOutOfInputBuffer();
        counters.updateMax(Counter.MAX_OUTSTANDING, active() + deferred.size());
    }

    /**
     * Checks an H2CData header. The target sends one R2T for all of a command's data, which must then arrive in order.
     */
    private void onData(long header, int dataLength) {
        int tag = Pdu.tag(Memory.ALL, header);
        NvmeTcpRequest request = requests.get(tag);
        if (request == null || !request.isSolicited()) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.TAG);
            return;
        }
        int left = request.nvme.length() - request.received();
        boolean last = (Pdu.flags(Memory.ALL, header) & Pdu.LAST) != 0;
        if (Pdu.cid(Memory.ALL, header) != request.cid()) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.CID);
        } else if (dataLength == 0 || Pdu.dataLength(Memory.ALL, header) != dataLength) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.DATA_LENGTH);
        } else if (Pdu.dataOffset(Memory.ALL, header) != request.received() || dataLength > left) {
            onViolation(FatalErrorStatus.DATA_OUT_OF_RANGE, 0);
        } else if (last && dataLength < left) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.FLAGS);
        } else {
            current = request;
            reader.into(requireNonNull(request.nvme.data()), request.received());
            request.onData(dataLength);
            if (dataLength == request.nvme.length()
                    && dataLength >= MIN_DIRECT_WRITE
                    && request.nvme.isWriteToMemory()
                    && !isFused(request.sqe)
                    && reader.canTakeData()) {
                executeFromSocket(request);
            }
        }
    }

    /**
     * Executes a write whose data is all in the socket, so that a RAM volume can read it from there. A host that dies
     * cannot leave half of such a write. If the write has to wait, its data is moved to its buffers.
     */
    private void executeFromSocket(NvmeTcpRequest request) {
        current = null;
        request.setPendingData(reader);
        onDataComplete(request);
        if (request.hasPendingData() && request.isEnding()) {
            request.setPendingData(null);
            reader.drop();
        } else if (request.hasPendingData()) {
            boolean _ = request.receivePendingData(0);
        }
        if (reader.isStopped()) {
            onEnd(null);
        }
    }

    private void onDataComplete(NvmeTcpRequest request) {
        setSolicited(request, false);
        setWaiting(request, false);
        execute(request);
    }

    @Override
    public void onComplete(int type, long header, boolean dataIntact) {
        NvmeTcpRequest request = current;
        if (type == Pdu.IC_REQ || request == null) {
            return;
        }
        if (!dataIntact) {
            failDigest(request);
        } else if (type == Pdu.CAPSULE_CMD) {
            start(request);
        } else if (request.received() == request.nvme.length()) {
            onDataComplete(request);
        }
    }

    private void setSolicited(NvmeTcpRequest request, boolean solicited) {
        request.setSolicited(solicited);
        if (request.nvme.length() > FrameReader.LARGE_DATA) {
            largeTransfers += solicited ? 1 : -1;
        }
    }

    /**
     * Handles a wrong data digest, for which a C2HTermReq has no error status. The command gets Transient Transport
     * Error and the connection closes, so the host retries the command on a new connection.
     */
    private void failDigest(NvmeTcpRequest request) {
        queue.putCompletion(writer.header() + Pdu.ENTRY, 0, request.cid(), Status.TRANSIENT_TRANSPORT_ERROR);
        writer.send(Pdu.CAPSULE_RESP);
        onEnd("the host sent a PDU with a wrong data digest");
    }

    @Override
    public void onViolation(FatalErrorStatus error, int info) {
        terminate(error, info, "the host violated the NVMe/TCP protocol: " + EnumNames.name(error));
    }

    private void terminate(FatalErrorStatus error, int info, String fault) {
        writer.terminate(Pdu.C2H_TERM_REQ, error, info, reader.lastHeader());
        onEnd(fault);
    }

    @Override
    protected void fetch(NvmeTcpRequest request) {
        setWaiting(request, true);
        queueFetch(request);
    }

    @Override
    protected void respond(NvmeTcpRequest request) {
        if (request.nvme.isCompletionSuppressed()) {
            release(request);
        } else {
            queueResponse(request);
        }
    }

    @Override
    protected boolean putFetch(NvmeTcpRequest request) {
        if (!writer.hasSpace()) {
            return false;
        }

        Pdu.putTransfer(Memory.ALL, writer.header(), request.cid(), request.tag(), 0, request.nvme.length());
        writer.send(Pdu.R2T);
        setSolicited(request, true);
        return true;
    }

    @Override
    protected boolean putResponse(NvmeTcpRequest request) {
        if (!writer.hasSpace()) {
            return false;
        }
        putDataAndCompletion(request);
        return true;
    }

    /**
     * Queues a read's C2HData PDU and the response capsule. If the C2HData PDU has the SUCCESS flag, no response
     * capsule follows.
     */
    private void putDataAndCompletion(NvmeTcpRequest request) {
        NvmeCommand nvme = request.nvme;
        if (nvme.returnsData()) {
            boolean successFlag = nvme.canOmitCompletion();
            Pdu.putTransfer(Memory.ALL, writer.header(), request.cid(), 0, 0, nvme.length());
            writer.send(
                    Pdu.C2H_DATA,
                    Pdu.LAST | (successFlag ? Pdu.SUCCESS : 0),
                    nvme.data(),
                    nvme.length(),
                    nvme.zeroCopyAddress());
            if (successFlag) {
                return;
            }
        }
        nvme.putCompletion(writer.header() + Pdu.ENTRY);
        writer.send(Pdu.CAPSULE_RESP);
    }

    @Override
    protected void abandonTransfers() {
        for (NvmeTcpRequest request : requests()) {
            if (request != null && request.isSolicited()) {
                setSolicited(request, false);
                release(request);
            }
        }
    }
}
