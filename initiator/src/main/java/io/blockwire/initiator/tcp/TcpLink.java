package io.blockwire.initiator.tcp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Mapping;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.Outbox;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.nvmetcp.PduReader;
import io.blockwire.fabric.nvmetcp.PduWriter;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.initiator.link.Link;
import io.blockwire.wire.Le;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.FatalError;
import io.blockwire.wire.nvmetcp.Pdu;
import io.blockwire.wire.text.Choices;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One NVMe/TCP queue. Nothing that the target sends can place data outside the command that it names. */
final class TcpLink extends Link implements PduReader.Handler {
    private static final int INPUT = PduReader.MEMORY + (256 << 10);
    private static final int OUTPUT = Outbox.memoryFor(32 << 10);
    private static final int MIN_H2C_DATA = 4096;
    private static final Receiver NOBODY = (_, _) -> {};

    private final TcpSocket socket;
    private final Mapping memory;
    private final long commands;
    /** Where the completion that a SUCCESS flag stands for is made up. */
    private final long impliedCompletion;

    private final int inCapsule;
    private final int askedDigests;
    private final PduReader reader;
    private final Outbox outbox;
    private final PduWriter writer;
    private final Slot[] slots;
    private final Fifo<Slot> unsent = new Fifo<>();
    /** Those that an R2T has asked data of. */
    private final Fifo<Slot> solicited = new Fifo<>();

    private final Segment[] pieces =
            Stream.generate(Segment::new).limit(MAX_SEGMENTS).toArray(Segment[]::new);
    private final Readiness readiness = new Readiness();
    private Receiver receiver = NOBODY;
    /** 0 until the target's ICResp. */
    private int maxH2cData;

    private int largeReads;
    private long requests;
    private boolean endedByPeer;
    private @Nullable String failure;

    private static final class Slot extends Fifo.Member<Slot> {
        final int index;

        @Nullable
        Segment data;

        int length;
        boolean toTarget;
        /** Its command has gone to the outbox, and how much of its data has moved. */
        boolean sent;

        int moved;
        /** What the outstanding R2T still asks for. */
        int asked;

        int tag;
        long ticket;

        Slot(int index) {
            this.index = index;
        }

        boolean isLargeRead() {
            return !toTarget && length > PduReader.LARGE_DATA;
        }
    }

    TcpLink(TcpSocket socket, Spec spec, int digests) {
        super(spec.depth());
        this.socket = socket;
        askedDigests = digests;
        inCapsule = spec.inCapsule();
        memory = Mapping.plain(INPUT + OUTPUT + Cqe.LENGTH + (long) spec.depth() * Sqe.LENGTH);
        impliedCompletion = memory.address() + INPUT + OUTPUT;
        commands = impliedCompletion + Cqe.LENGTH;
        Checksum checksum = new Checksum();
        reader = new PduReader(
                socket,
                memory.address(),
                new Extent(memory.address() + PduReader.MEMORY, INPUT - PduReader.MEMORY),
                true,
                checksum,
                this);
        outbox = new Outbox(socket, new Extent(memory.address() + INPUT, OUTPUT));
        writer = new PduWriter(outbox, checksum);
        slots = IntStream.range(0, spec.depth()).mapToObj(Slot::new).toArray(Slot[]::new);
        Pdu.putInitialisation(Memory.ALL, writer.header(), digests, 0); // one R2T at a time for each command
        writer.send(Pdu.IC_REQ);
    }

    /** Takes the exchange of ICReq and ICResp a step further. Returns whether it is over. */
    boolean initialise() {
        flush();
        poll(NOBODY);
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
        slot.moved = 0;
        largeReads += slot.isLargeRead() ? 1 : 0;
        assignCid(index);
        unsent.add(slot);
    }

    @Override
    public void flush() {
        do {
            for (Slot slot = solicited.peek(); slot != null && writer.hasRoom(); slot = solicited.peek()) {
                putData(slot);
            }
            for (Slot slot = unsent.peek(); slot != null && writer.hasRoom(); slot = unsent.peek()) {
                unsent.poll();
                putCommand(slot);
            }
            long result = outbox.flush();
            if (result < 0 && result != TcpSocket.CLOSED) { // if it has closed, its last words are still to be read
                onEnd(TcpSocket.describe(result));
            }
        } while (outbox.isEmpty() && !(solicited.isEmpty() && unsent.isEmpty()));
    }

    private void putCommand(Slot slot) {
        long sqe = sqe(slot.index);
        int length = slot.length;
        int room = Sqe.opcode(Memory.ALL, sqe) == Opcode.FABRICS ? Pdu.ADMIN_IN_CAPSULE : inCapsule;
        boolean carried = slot.toTarget && length > 0 && length <= room;
        Sgl.put(Memory.ALL, sqe + Sqe.SGL, carried ? Sgl.IN_CAPSULE : Sgl.TRANSPORT, 0, length);
        Memory.copy(sqe, writer.header() + Pdu.ENTRY, Sqe.LENGTH);
        slot.moved = carried ? length : 0;
        writer.send(Pdu.CAPSULE_CMD, 0, carried ? slot.data : null, slot.moved);
        slot.sent = true;
        slot.ticket = outbox.ticket();
        requests++;
    }

    private void putData(Slot slot) {
        int length = Math.min(slot.asked, maxH2cData);
        slot.asked -= length;
        Pdu.putTransfer(
                Memory.ALL, writer.header(), Sqe.cid(Memory.ALL, sqe(slot.index)), slot.tag, slot.moved, length);
        writer.send(Pdu.H2C_DATA, slot.asked == 0 ? Pdu.LAST : 0, part(slot.data, slot.moved, length), length);
        slot.moved += length;
        slot.ticket = outbox.ticket();
        requests++;
        if (slot.asked == 0) {
            solicited.poll();
        }
    }

    private Segment part(@Nullable Segment chain, int offset, int length) {
        int count = 0;
        int skip = offset;
        int left = length;
        for (Segment link = chain; link != null && left > 0; link = link.next()) {
            int bytes = Math.min(left, link.length() - skip);
            if (bytes > 0) {
                left -= bytes;
                pieces[count].set(link.address() + skip, bytes, left > 0 ? pieces[count + 1] : null);
                count++;
            }
            skip = Math.max(0, skip - link.length());
        }
        return pieces[0];
    }

    @Override
    public boolean poll(Receiver to) {
        receiver = to;
        boolean drained = reader.read();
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
            onViolation(FatalError.SEQUENCE_ERROR, 0);
            return;
        }
        if (type == Pdu.IC_RESP) {
            onInitialised(header);
            return;
        }
        Slot slot = slotNamedBy(type, header);
        if (slot == null || !slot.sent) {
            onViolation(FatalError.INVALID_HEADER_FIELD, type == Pdu.CAPSULE_RESP ? Pdu.ENTRY + Cqe.CID : Pdu.CID);
        } else if (type == Pdu.C2H_DATA) {
            onData(slot, header, dataLength);
        } else if (type == Pdu.R2T) {
            onR2t(slot, header);
        }
    }

    private @Nullable Slot slotNamedBy(int type, long header) {
        int index = slotOf(
                type == Pdu.CAPSULE_RESP ? Cqe.cid(Memory.ALL, header + Pdu.ENTRY) : Pdu.cid(Memory.ALL, header));
        return index == UNKNOWN ? null : slots[index];
    }

    private void onInitialised(long response) {
        int alignment = Le.get8(Memory.ALL, response + Pdu.ALIGNMENT);
        int digests = Le.get8(Memory.ALL, response + Pdu.DIGESTS) & (Pdu.HDGST | Pdu.DDGST);
        long limit = Integer.toUnsignedLong(Le.get32(Memory.ALL, response + Pdu.LIMIT));
        if (Le.get16(Memory.ALL, response + Pdu.PFV) != 0) {
            onViolation(FatalError.UNSUPPORTED_PARAMETER, Pdu.PFV);
        } else if (digests != askedDigests) {
            terminate(
                    FatalError.UNSUPPORTED_PARAMETER,
                    Pdu.DIGESTS,
                    "the target does not agree to the digests that were asked for");
        } else if (alignment > Pdu.MAX_ALIGNMENT_CODE || limit < MIN_H2C_DATA) {
            onViolation(FatalError.INVALID_HEADER_FIELD, limit < MIN_H2C_DATA ? Pdu.LIMIT : Pdu.ALIGNMENT);
        } else {
            maxH2cData = (int) Math.min(limit, Integer.MAX_VALUE) & -Integer.BYTES;
            writer.agree(digests, alignment);
            reader.useDigests(digests);
        }
    }

    private void onData(Slot slot, long header, int dataLength) {
        int flags = Pdu.flags(Memory.ALL, header);
        if (slot.toTarget) {
            onViolation(FatalError.SEQUENCE_ERROR, 0);
        } else if (dataLength == 0 || Pdu.dataLength(Memory.ALL, header) != dataLength) {
            onViolation(FatalError.INVALID_HEADER_FIELD, Pdu.DATA_LENGTH);
        } else if (Pdu.dataOffset(Memory.ALL, header) != slot.moved || dataLength > slot.length - slot.moved) {
            onViolation(FatalError.DATA_OUT_OF_RANGE, 0);
        } else if ((flags & (Pdu.SUCCESS | Pdu.LAST)) == Pdu.SUCCESS) {
            onViolation(FatalError.INVALID_HEADER_FIELD, Pdu.FLAGS);
        } else {
            reader.into(requireNonNull(slot.data), slot.moved);
            slot.moved += dataLength;
        }
    }

    private void onR2t(Slot slot, long header) {
        long length = Pdu.dataLength(Memory.ALL, header);
        if (!slot.toTarget) {
            onViolation(FatalError.SEQUENCE_ERROR, 0);
        } else if (slot.asked > 0) {
            onViolation(FatalError.LIMIT_EXCEEDED, 0);
        } else if (Pdu.dataOffset(Memory.ALL, header) != slot.moved
                || length == 0
                || length > slot.length - slot.moved) {
            onViolation(FatalError.DATA_OUT_OF_RANGE, 0);
        } else {
            slot.asked = (int) length;
            slot.tag = Pdu.tag(Memory.ALL, header);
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
     * A success with data missing would pass off old bytes as new, and an early end free a buffer that we still send.
     */
    private void finish(Slot slot, long cqe) {
        boolean success = Status.code(Cqe.status(Memory.ALL, cqe)) == Status.SUCCESS;
        if ((success && slot.moved != slot.length) || slot.asked > 0 || !outbox.isWritten(slot.ticket)) {
            terminate(FatalError.SEQUENCE_ERROR, 0, "the target completed a command before all of its data had moved");
            return;
        }
        largeReads -= slot.isLargeRead() ? 1 : 0;
        retireCid(slot.index);
        receiver.onResponse(slot.index, cqe);
    }

    @Override
    public void onViolation(FatalError error, int info) {
        terminate(error, info, "the target broke the NVMe/TCP protocol: " + Choices.name(error));
    }

    private void terminate(FatalError error, int info, String fault) {
        writer.terminate(Pdu.H2C_TERM_REQ, error, info, reader.lastHeader());
        outbox.flush();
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

    /** A socket needs no arming. */
    @Override
    public void arm() {}

    @Override
    public void await(int wakeFd, int timeoutMs) {
        readiness.await(socket.fd(), !outbox.isEmpty(), wakeFd, timeoutMs);
    }

    @Override
    public boolean wasEndedByPeer() {
        return endedByPeer;
    }

    @Override
    public String describe() {
        return "TCP" + ((askedDigests & Pdu.HDGST) != 0 ? ", header digest" : "")
                + ((askedDigests & Pdu.DDGST) != 0 ? ", data digest" : "");
    }

    @Override
    public Activity activity() {
        return new Activity(requests, outbox.calls());
    }

    @Override
    public void close() {
        socket.close();
        memory.close();
    }
}
