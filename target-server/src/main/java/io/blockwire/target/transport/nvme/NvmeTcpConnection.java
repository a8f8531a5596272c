package io.blockwire.target.transport.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.nvmetcp.PduReader;
import io.blockwire.fabric.nvmetcp.PduWriter;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.config.Limits;
import io.blockwire.target.nvme.NvmeCommand;
import io.blockwire.target.nvme.NvmeControlPlane;
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.nvme.QueueAllocator;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.TrustDomainPoller;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.FatalErrorStatus;
import io.blockwire.wire.nvmetcp.Pdu;
import io.blockwire.wire.text.EnumNames;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One NVMe/TCP queue (NVMe over Fabrics 1.1, "NVMe/TCP PDUs"). It answers the ICReq, turns command capsules into
 * requests, asks for write data with R2Ts, and sends C2HData PDUs and response capsules. One poller owns it, but the
 * conductor (control-plane) thread calls its {@link QueueAllocator} methods.
 */
public final class NvmeTcpConnection extends TcpConnection<NvmeTcpRequest>
        implements PduReader.Handler, QueueAllocator {
    /**
     * The bytes of memory for the Connect command and its data. Connect is all that a host may send before the queue's
     * depth is known.
     */
    private static final int FIRST_SLOT_BYTES =
            (int) Memory.alignUp(NvmeTcpRequest.memoryFor(1, Pdu.ADMIN_IN_CAPSULE), Memory.PAGE);

    private final TcpConnectionControl control;
    private final NvmeQueue queue;
    private final PduReader reader;
    private final PduWriter writer;

    private NvmeTcpRequest[] requests;
    private Fifo<NvmeTcpRequest> free = new Fifo<>();

    /** The request whose PDU is being read. */
    private @Nullable NvmeTcpRequest current;

    /**
     * The number of outstanding R2Ts whose data is large enough to be read from the socket straight into the command's
     * buffers.
     */
    private int largeTransfers;

    /** Whether the ICReq has been answered. */
    private boolean initialised;

    public NvmeTcpConnection(TcpConnectionControl control, NvmeControlPlane service) {
        super(control, FIRST_SLOT_BYTES + PduReader.MEMORY);
        this.control = control;
        queue = service.newQueue(control, this);
        TrustDomainPoller domainPoller = control.domainPoller();
        long memory = control.memory();
        requests = NvmeTcpRequest.inSlots(memory, 1, Pdu.ADMIN_IN_CAPSULE);
        free.add(requests[0]);
        reader = new PduReader(
                control.socket(),
                memory + FIRST_SLOT_BYTES,
                domainPoller.inputBuffer(),
                false,
                domainPoller.checksum(),
                this);
        writer = new PduWriter(outputQueue, domainPoller.checksum());
    }

    /** Returns the bytes of pool memory that an I/O queue of this depth reserves at its Connect. */
    public static int ioQueueBytes(int depth) {
        return NvmeTcpRequest.memoryFor(depth, Limits.IN_CAPSULE_DATA);
    }

    @Override
    public boolean allowsQid(int qid) {
        return true;
    }

    @Override
    public int maxDepth() {
        return Limits.MAX_QUEUE_DEPTH;
    }

    /**
     * Reserves memory for each of the queue's commands and its in-capsule data, so that reading the socket never waits
     * for a buffer.
     */
    @Override
    public boolean reserve(int qid, int depth) {
        int inCapsule = qid == 0 ? Pdu.ADMIN_IN_CAPSULE : Limits.IN_CAPSULE_DATA;
        Extent memory = control.reserve(NvmeTcpRequest.memoryFor(depth, inCapsule));
        if (memory != null) {
            NvmeTcpRequest[] slots = NvmeTcpRequest.inSlots(memory.address(), depth, inCapsule);
            control.pollerExecutor().execute(() -> useRequests(slots));
        }
        return memory != null;
    }

    /**
     * Switches to the queue's full set of requests. The request object that carried the Connect command is not used
     * again.
     */
    private void useRequests(NvmeTcpRequest[] slots) {
        requests = slots;
        waits().resize(slots.length);
        free = new Fifo<>();
        Stream.of(slots).forEach(free::add);
    }

    @Override
    protected NvmeTcpRequest[] requests() {
        return requests;
    }

    @Override
    protected FrameReader reader() {
        return reader;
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

    private void onCapsule(long header, int dataLength) {
        NvmeTcpRequest request = free.poll();
        if (request == null) {
            terminate(FatalErrorStatus.SEQUENCE_ERROR, 0, "the host exceeded its queue depth");
        } else if (dataLength > request.inCapsuleCapacity) {
            onViolation(FatalErrorStatus.LIMIT_EXCEEDED, 0);
        } else {
            current = request;
            reader.into(request.loadCapsule(header + Pdu.ENTRY, dataLength, reader.dataInPlace()), 0);
        }
    }

    /**
     * Checks an H2CData header. The target sends one R2T for all of a command's data, which must then arrive in order.
     */
    private void onData(long header, int dataLength) {
        int tag = Pdu.tag(Memory.ALL, header);
        NvmeTcpRequest request = tag < requests.length ? requests[tag] : null;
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
        }
    }

    @Override
    public void onComplete(int type, long header, boolean dataIntact) {
        if (type == Pdu.IC_REQ) {
            return;
        }
        NvmeTcpRequest request = requireNonNull(current);
        if (!dataIntact) {
            failDigest(request);
        } else if (type == Pdu.CAPSULE_CMD) {
            request.prepare(queue);
            admit(request);
            request.copyOutOfInputBuffer();
            counters.updateMax(Counter.MAX_OUTSTANDING, active());
        } else if (request.received() == request.nvme.length()) {
            setSolicited(request, false);
            setWaiting(request, false);
            execute(request);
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
    protected void setWaiting(NvmeTcpRequest request, boolean waiting) {

        if (isInUse(request)) {
            waits().set(request.tag, waiting);
        }
    }

    @Override
    protected boolean putFetch(NvmeTcpRequest request) {
        if (!writer.hasSpace()) {
            return false;
        }

        Pdu.putTransfer(Memory.ALL, writer.header(), request.cid(), request.tag, 0, request.nvme.length());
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
    protected void recycle(NvmeTcpRequest request) {

        if (isInUse(request)) {
            free.push(request);
        }
    }

    /**
     * Whether the request object is one of the queue's current set. Only the object that carried a successful Connect
     * is not, because {@link #useRequests} has given its tag to another request.
     */
    private boolean isInUse(NvmeTcpRequest request) {
        return requests[request.tag].equals(request);
    }

    @Override
    protected void abandonTransfers() {
        for (NvmeTcpRequest request : requests) {
            if (request.isSolicited()) {
                setSolicited(request, false);
                release(request);
            }
        }
    }
}
