package io.blockwire.initiator.tcp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.ByteStream;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.nvmetcp.PduReader;
import io.blockwire.fabric.nvmetcp.PduWriter;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.tls.TlsStream;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.FatalErrorStatus;
import io.blockwire.wire.nvmetcp.Pdu;
import io.blockwire.wire.text.EnumNames;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The host side of one NVMe/TCP connection (NVM Express TCP Transport Specification 1.0). One thread uses it at a time.
 * Every PDU is checked against the command that it refers to, so the target cannot place data outside that command's
 * buffers.
 */
final class TcpQueueConnection extends QueueConnection implements PduReader.Handler {
    private static final int INPUT_BYTES = PduReader.MEMORY + (256 << 10);
    private static final int OUTPUT_BYTES = SocketOutputQueue.memoryFor(32 << 10);

    /** The smallest MAXH2CDATA that the specification allows, in bytes. */
    private static final int MIN_H2C_DATA = 4096;

    private static final Receiver NO_RECEIVER = (_, _) -> {};

    private final TcpSocket socket;
    private final @Nullable TlsStream tls;
    private final ByteStream stream;
    private final MemoryMapping memory;

    /** The address of the SQEs, one for each command slot. */
    private final long commands;

    /**
     * The address at which the host builds a CQE itself when a C2HData PDU has the SUCCESS flag. The target then sends
     * no response capsule.
     */
    private final long impliedCompletion;

    private final int inCapsule;
    private final int requestedDigests;
    private final PduReader reader;
    private final SocketOutputQueue outputQueue;
    private final PduWriter writer;
    private final Slot[] slots;
    private final Fifo<Slot> unsent = new Fifo<>();

    /** The commands for which an R2T has requested data that is still to be sent. */
    private final Fifo<Slot> solicited = new Fifo<>();

    private final Segment[] sliceSegments =
            Stream.generate(Segment::new).limit(MAX_SEGMENTS).toArray(Segment[]::new);
    private final FdWaiter readiness = new FdWaiter();
    private Receiver receiver = NO_RECEIVER;

    /** The target's limit on the data in one H2CData PDU, in bytes. It is 0 until the ICResp has arrived. */
    private int maxH2cData;

    /** The number of outstanding reads of more than {@link PduReader#LARGE_DATA} bytes. */
    private int largeReads;

    /**
     * Whether the socket has not taken all output. {@link #await} reads it while another thread may be sending. It is
     * written only when it changes, because a volatile write costs a fence.
     */
    private volatile boolean outputWaits;

    /** Whether TLS holds input that the socket no longer shows. It is shared like {@link #outputWaits}. */
    private volatile boolean inputWaits;

    private long requests;
    private boolean endedByPeer;
    private boolean closed;
    private @Nullable String failure;

    /** The transfer state of one command. */
    private static final class Slot extends Fifo.Member<Slot> {
        final int index;

        @Nullable
        Segment data;

        int length;
        boolean toTarget;

        /** Whether the command capsule has been queued for writing to the socket. */
        boolean sent;

        /** The bytes of data that have been received, or queued for sending. */
        int transferred;

        /** The bytes that the outstanding R2T has requested and that have not been queued yet. */
        int r2tRemaining;

        /** The TTAG of the outstanding R2T. */
        int transferTag;

        /**
         * The position in the output stream after the command's last PDU. Once the socket has taken that many bytes,
         * all of the command's data has been sent.
         */
        long ticket;

        Slot(int index) {
            this.index = index;
        }

        boolean isLargeRead() {
            return !toTarget && length > PduReader.LARGE_DATA;
        }
    }

    /** Takes ownership of the socket, and of {@code tls}, which is null for plain text. */
    TcpQueueConnection(TcpSocket socket, @Nullable TlsStream tls, Spec spec, int digests) {
        super(spec.depth());
        this.socket = socket;
        this.tls = tls;
        stream = tls == null ? socket : tls;
        requestedDigests = digests;
        inCapsule = spec.inCapsule();
        memory = MemoryMapping.plain(INPUT_BYTES + OUTPUT_BYTES + Cqe.LENGTH + (long) spec.depth() * Sqe.LENGTH);
        impliedCompletion = memory.address() + INPUT_BYTES + OUTPUT_BYTES;
        commands = impliedCompletion + Cqe.LENGTH;
        Checksum checksum = new Checksum();
        reader = new PduReader(
                socket,
                memory.address(),
                new Extent(memory.address() + PduReader.MEMORY, INPUT_BYTES - PduReader.MEMORY),
                true,
                checksum,
                this);
        outputQueue = new SocketOutputQueue(socket, new Extent(memory.address() + INPUT_BYTES, OUTPUT_BYTES));
        reader.useStream(stream);
        outputQueue.useStream(stream);
        writer = new PduWriter(outputQueue, checksum);
        slots = IntStream.range(0, spec.depth()).mapToObj(Slot::new).toArray(Slot[]::new);
        Pdu.putInitialisation(Memory.ALL, writer.header(), digests, 0); // MAXR2T 0: one R2T per command at a time
        writer.send(Pdu.IC_REQ);
    }

    /** Advances the exchange of ICReq and ICResp without blocking. Returns true once the exchange is complete. */
    boolean initialise() {
        flush();
        poll(NO_RECEIVER);
        return maxH2cData != 0;
    }

    @Override
    public long sqe(int slot) {
        return commands + (long) slot * Sqe.LENGTH;
    }

    @Override
    public int maxSegments() {
        return MAX_SEGMENTS;
    }

    @Override
    public void send(int index, @Nullable Segment data, int length, boolean toTarget) {
        Slot slot = slots[index];
        slot.data = data;
        slot.length = length;
        slot.toTarget = toTarget;
        slot.sent = false;
        slot.transferred = 0;
        largeReads += slot.isLargeRead() ? 1 : 0;
        assignCid(index);
        unsent.add(slot);
    }

    @Override
    public void flush() {
        do {
            for (Slot slot = solicited.peek(); slot != null && writer.hasSpace(); slot = solicited.peek()) {
                putData(slot);
            }
            for (Slot slot = unsent.peek(); slot != null && writer.hasSpace(); slot = unsent.peek()) {
                unsent.poll();
                putCommand(slot);
            }
            long result = outputQueue.flush();
            // Ignore a socket that the target has closed: poll() reports that, after reading the target's last PDUs.
            if (result < 0 && result != TcpSocket.CLOSED) {
                onEnd(stream.failureText(result));
            }
        } while (outputQueue.isEmpty() && !(solicited.isEmpty() && unsent.isEmpty()));
        if (outputWaits == outputQueue.isEmpty()) {
            outputWaits = !outputQueue.isEmpty();
        }
    }

    private void putCommand(Slot slot) {
        long sqe = sqe(slot.index);
        int length = slot.length;
        int maxInCapsule = Sqe.opcode(Memory.ALL, sqe) == Opcode.FABRICS ? Pdu.ADMIN_IN_CAPSULE : inCapsule;
        boolean sendInCapsule = slot.toTarget && length > 0 && length <= maxInCapsule;
        Sgl.put(Memory.ALL, sqe + Sqe.SGL, sendInCapsule ? Sgl.IN_CAPSULE : Sgl.TRANSPORT, 0, length);
        Memory.copy(sqe, writer.header() + Pdu.ENTRY, Sqe.LENGTH);
        slot.transferred = sendInCapsule ? length : 0;
        writer.send(Pdu.CAPSULE_CMD, 0, sendInCapsule ? slot.data : null, slot.transferred);
        slot.sent = true;
        slot.ticket = outputQueue.queuedBytes();
        requests++;
    }

    private void putData(Slot slot) {
        int length = Math.min(slot.r2tRemaining, maxH2cData);
        slot.r2tRemaining -= length;
        Pdu.putTransfer(
                Memory.ALL,
                writer.header(),
                Sqe.cid(Memory.ALL, sqe(slot.index)),
                slot.transferTag,
                slot.transferred,
                length);
        writer.send(
                Pdu.H2C_DATA,
                slot.r2tRemaining == 0 ? Pdu.LAST : 0,
                slice(slot.data, slot.transferred, length),
                length);
        slot.transferred += length;
        slot.ticket = outputQueue.queuedBytes();
        requests++;
        if (slot.r2tRemaining == 0) {
            solicited.poll();
        }
    }

    /**
     * Returns a linked list of buffers that covers a byte range of the list {@code chain}. The result is valid until
     * the next call.
     */
    private Segment slice(@Nullable Segment chain, int offset, int length) {
        int count = 0;
        int skip = offset;
        int left = length;
        for (Segment segment = chain; segment != null && left > 0; segment = segment.next()) {
            int bytes = Math.min(left, segment.length() - skip);
            if (bytes > 0) {
                left -= bytes;
                sliceSegments[count].set(segment.address() + skip, bytes, left > 0 ? sliceSegments[count + 1] : null);
                count++;
            }
            skip = Math.max(0, skip - segment.length());
        }
        return sliceSegments[0];
    }

    @Override
    public boolean poll(Receiver newReceiver) {
        receiver = newReceiver;
        boolean drained = reader.read();
        if (inputWaits != reader.hasBufferedInput()) {
            inputWaits = reader.hasBufferedInput();
        }
        if (failure != null) {
            throw new FabricException(failure);
        }
        return drained;
    }

    @Override
    public boolean expectsLargeData() {
        return largeReads > 0;
    }

    @Override
    public void onHeader(int type, long header, int dataLength) {
        if ((maxH2cData == 0) != (type == Pdu.IC_RESP)) {
            onViolation(FatalErrorStatus.SEQUENCE_ERROR, 0);
            return;
        }
        if (type == Pdu.IC_RESP) {
            onInitialised(header);
            return;
        }
        Slot slot = slotNamedBy(type, header);
        if (slot == null || !slot.sent) {
            onViolation(
                    FatalErrorStatus.INVALID_HEADER_FIELD, type == Pdu.CAPSULE_RESP ? Pdu.ENTRY + Cqe.CID : Pdu.CID);
        } else if (type == Pdu.C2H_DATA) {
            onData(slot, header, dataLength);
        } else if (type == Pdu.R2T) {
            onR2t(slot, header);
        }
    }

    private @Nullable Slot slotNamedBy(int type, long header) {
        int index = slotOf(
                type == Pdu.CAPSULE_RESP ? Cqe.cid(Memory.ALL, header + Pdu.ENTRY) : Pdu.cid(Memory.ALL, header));
        return index == NO_SLOT ? null : slots[index];
    }

    private void onInitialised(long response) {
        int alignment = LittleEndian.get8(Memory.ALL, response + Pdu.ALIGNMENT);
        int digests = LittleEndian.get8(Memory.ALL, response + Pdu.DIGESTS) & (Pdu.HDGST | Pdu.DDGST);
        long limit = Integer.toUnsignedLong(LittleEndian.get32(Memory.ALL, response + Pdu.LIMIT));
        if (LittleEndian.get16(Memory.ALL, response + Pdu.PFV) != 0) {
            onViolation(FatalErrorStatus.UNSUPPORTED_PARAMETER, Pdu.PFV);
        } else if (digests != requestedDigests) {
            terminate(
                    FatalErrorStatus.UNSUPPORTED_PARAMETER,
                    Pdu.DIGESTS,
                    "the target does not agree to the digests that were asked for");
        } else if (alignment > Pdu.MAX_ALIGNMENT_CODE || limit < MIN_H2C_DATA) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, limit < MIN_H2C_DATA ? Pdu.LIMIT : Pdu.ALIGNMENT);
        } else {
            maxH2cData = (int) Math.min(limit, Integer.MAX_VALUE) & -Integer.BYTES;
            writer.applyNegotiated(digests, alignment);
            reader.useDigests(digests);
        }
    }

    private void onData(Slot slot, long header, int dataLength) {
        int flags = Pdu.flags(Memory.ALL, header);
        if (slot.toTarget) {
            onViolation(FatalErrorStatus.SEQUENCE_ERROR, 0);
        } else if (dataLength == 0 || Pdu.dataLength(Memory.ALL, header) != dataLength) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.DATA_LENGTH);
        } else if (Pdu.dataOffset(Memory.ALL, header) != slot.transferred
                || dataLength > slot.length - slot.transferred) {
            onViolation(FatalErrorStatus.DATA_OUT_OF_RANGE, 0);
        } else if ((flags & (Pdu.SUCCESS | Pdu.LAST)) == Pdu.SUCCESS) {
            onViolation(FatalErrorStatus.INVALID_HEADER_FIELD, Pdu.FLAGS);
        } else {
            reader.into(requireNonNull(slot.data), slot.transferred);
            slot.transferred += dataLength;
        }
    }

    private void onR2t(Slot slot, long header) {
        long length = Pdu.dataLength(Memory.ALL, header);
        if (!slot.toTarget) {
            onViolation(FatalErrorStatus.SEQUENCE_ERROR, 0);
        } else if (slot.r2tRemaining > 0) {
            onViolation(FatalErrorStatus.LIMIT_EXCEEDED, 0);
        } else if (Pdu.dataOffset(Memory.ALL, header) != slot.transferred
                || length == 0
                || length > slot.length - slot.transferred) {
            onViolation(FatalErrorStatus.DATA_OUT_OF_RANGE, 0);
        } else {
            slot.r2tRemaining = (int) length;
            slot.transferTag = Pdu.tag(Memory.ALL, header);
            solicited.add(slot);
        }
    }

    @Override
    public void onComplete(int type, long header, boolean dataIntact) {
        if (!dataIntact) {
            onEnd("the target's data did not match its digest");
        } else if (type == Pdu.CAPSULE_RESP) {
            finish(requireNonNull(slotNamedBy(type, header)), header + Pdu.ENTRY);
        } else if (type == Pdu.C2H_DATA && (Pdu.flags(Memory.ALL, header) & Pdu.SUCCESS) != 0) {
            Cqe.put(Memory.ALL, impliedCompletion, 0, Cqe.NO_SQHD, 0, Pdu.cid(Memory.ALL, header), Status.SUCCESS);
            finish(requireNonNull(slotNamedBy(type, header)), impliedCompletion);
        }
    }

    /**
     * Delivers a command's response, or terminates the connection if the response has come before all data has moved. A
     * success with data missing would present stale bytes as read data, and an early response to a write would release
     * a buffer that is still being sent.
     */
    private void finish(Slot slot, long cqe) {
        boolean success = Status.code(Cqe.status(Memory.ALL, cqe)) == Status.SUCCESS;
        if ((success && slot.transferred != slot.length)
                || slot.r2tRemaining > 0
                || !outputQueue.isWritten(slot.ticket)) {
            terminate(
                    FatalErrorStatus.SEQUENCE_ERROR,
                    0,
                    "the target completed a command before all of its data had moved");
            return;
        }
        largeReads -= slot.isLargeRead() ? 1 : 0;
        retireCid(slot.index);
        receiver.onResponse(slot.index, cqe);
    }

    @Override
    public void onViolation(FatalErrorStatus error, int info) {
        terminate(error, info, "the target broke the NVMe/TCP protocol: " + EnumNames.name(error));
    }

    private void terminate(FatalErrorStatus error, int info, String fault) {
        writer.terminate(Pdu.H2C_TERM_REQ, error, info, reader.lastHeader());
        outputQueue.flush();
        reader.discard();
        onEnd(fault);
    }

    @Override
    public void onEnd(@Nullable String fault) {
        reader.stop();
        if (failure == null) {
            endedByPeer = fault == null;
            failure = Objects.requireNonNullElse(fault, "the target disconnected");
        }
    }

    /** Does nothing, because a socket's readiness needs no arming. */
    @Override
    public void arm() {}

    @Override
    public void await(int wakeFd, int timeoutMs) {
        readiness.await(socket.fd(), outputWaits, wakeFd, inputWaits ? 0 : timeoutMs);
    }

    @Override
    public boolean wasEndedByPeer() {
        return endedByPeer;
    }

    @Override
    public String describe() {
        return "TCP" + (tls == null ? "" : ", " + tls.psk())
                + ((requestedDigests & Pdu.HDGST) != 0 ? ", header digest" : "")
                + ((requestedDigests & Pdu.DDGST) != 0 ? ", data digest" : "");
    }

    @Override
    public SendCounters activity() {
        return new SendCounters(requests, outputQueue.calls());
    }

    @Override
    public void close() {
        if (tls != null && !closed) {
            tls.finishOutput();
            tls.close();
        }
        closed = true;
        socket.close();
        memory.close();
    }
}
