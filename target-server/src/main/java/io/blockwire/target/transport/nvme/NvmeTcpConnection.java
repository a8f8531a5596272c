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
import io.blockwire.target.nvme.NvmeQueue;
import io.blockwire.target.nvme.NvmeService;
import io.blockwire.target.nvme.QueueAllocator;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.DomainPoller;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.FatalErrorStatus;
import io.blockwire.wire.nvmetcp.Pdu;
import io.blockwire.wire.text.EnumNames;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One NVMe/TCP queue. */
public final class NvmeTcpConnection extends TcpConnection<NvmeTcpRequest>
        implements PduReader.Handler, QueueAllocator {
    /** A slot for the Connect, which is all that a queue may send before its depth is known. */
    private static final int FIRST_SLOT =
            (int) Memory.alignUp(NvmeTcpRequest.memoryFor(1, Pdu.ADMIN_IN_CAPSULE), Memory.PAGE);

    private final TcpConnectionControl control;
    private final NvmeQueue queue;
    private final PduReader reader;
    private final PduWriter writer;

    private NvmeTcpRequest[] requests;
    private Fifo<NvmeTcpRequest> free = new Fifo<>();
    /** The one whose PDU is being read. */
    private @Nullable NvmeTcpRequest current;

    private int largeTransfers;
    private boolean initialised;

    public NvmeTcpConnection(TcpConnectionControl control, NvmeService service) {
        super(control, FIRST_SLOT + PduReader.MEMORY);
        this.control = control;
        queue = service.newQueue(control, this);
        DomainPoller domainPoller = control.domainPoller();
        long memory = control.memory();
        requests = NvmeTcpRequest.inSlots(memory, 1, Pdu.ADMIN_IN_CAPSULE);
        free.add(requests[0]);
        reader = new PduReader(
                control.socket(), memory + FIRST_SLOT, domainPoller.input(), false, domainPoller.checksum(), this);
        writer = new PduWriter(outbox, domainPoller.checksum());
    }

    /** The pool memory that an I/O queue of that depth reserves at its Connect. */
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

    /** Every command has a slot for its in-capsule data, so the stream is never held up for want of a buffer. */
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

    /** The queue's real slots. The Connect's own is not used again. */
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

    private void initialise(long request) {
        int alignment = LittleEndian.get8(Memory.ALL, request + Pdu.ALIGNMENT);
        int digests = LittleEndian.get8(Memory.ALL, request + Pdu.DIGESTS) & (Pdu.HDGST | Pdu.DDGST);
        if (LittleEndian.get16(Memory.ALL, request + Pdu.PFV) != 0) {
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
            terminate(FatalErrorStatus.SEQUENCE_ERROR, 0, "it sent more commands than its queue holds");
        } else if (dataLength > request.inCapsuleRoom) {
            onViolation(FatalErrorStatus.LIMIT_EXCEEDED, 0);
        } else {
            current = request;
            reader.into(request.take(header + Pdu.ENTRY, dataLength, reader.dataInPlace()), 0);
        }
    }

    /** We send one R2T for all of a command's data, which must then come in order. */
    private void onData(long header, int dataLength) {
        int tag = Pdu.tag(Memory.ALL, header);
        NvmeTcpRequest request = tag < requests.length ? requests[tag] : null;
        if (request == null || !request.solicited) {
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
            request.keepData();
            counters.raise(Counter.MAX_OUTSTANDING, active());
        } else if (request.received() == request.nvme.length()) {
            solicit(request, false);
            setWaiting(request, false);
            execute(request);
        }
    }

    private void solicit(NvmeTcpRequest request, boolean solicited) {
        request.solicited = solicited;
        if (request.nvme.length() > FrameReader.LARGE_DATA) {
            largeTransfers += solicited ? 1 : -1;
        }
    }

    /** No TermReq has a status for it. The command gets one that the host retries, on a new connection. */
    private void failDigest(NvmeTcpRequest request) {
        queue.putCompletion(writer.header() + Pdu.ENTRY, 0, request.cid(), Status.TRANSIENT_TRANSPORT_ERROR);
        writer.send(Pdu.CAPSULE_RESP);
        onEnd("its data did not match its digest");
    }

    @Override
    public void onViolation(FatalErrorStatus error, int info) {
        terminate(error, info, "it broke the NVMe/TCP protocol: " + EnumNames.name(error));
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
        if (request.nvme.isSilent()) {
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
        solicit(request, true);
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

    private void putDataAndCompletion(NvmeTcpRequest request) {
        NvmeCommand nvme = request.nvme;
        if (nvme.returnsData()) {
            boolean implied = nvme.hasPlainCompletion();
            Pdu.putTransfer(Memory.ALL, writer.header(), request.cid(), 0, 0, nvme.length());
            writer.send(
                    Pdu.C2H_DATA,
                    Pdu.LAST | (implied ? Pdu.SUCCESS : 0),
                    nvme.data(),
                    nvme.length(),
                    nvme.zeroCopyAddress());
            if (implied) {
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

    /** False for a successful Connect's request, whose tag is now another's. */
    private boolean isInUse(NvmeTcpRequest request) {
        return requests[request.tag].equals(request);
    }

    @Override
    protected void abandonTransfers() {
        for (NvmeTcpRequest request : requests) {
            if (request.solicited) {
                solicit(request, false);
                release(request);
            }
        }
    }
}
