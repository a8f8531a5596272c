package io.blockwire.fabric.nvmetcp;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvmetcp.FatalErrorStatus;
import io.blockwire.wire.nvmetcp.Pdu;
import org.jspecify.annotations.Nullable;

/**
 * The encoder of an NVMe/TCP connection's output (NVMe-oF 1.1, "NVMe/TCP PDUs"). The caller writes a PDU's
 * type-specific fields at {@link #header}, and then calls {@link #send}. That method adds the common header, padding
 * and digests, and queues the PDU in a {@link SocketOutputQueue}. The thread that runs the connection owns the writer.
 */
public final class PduWriter {
    /**
     * The most bytes that one PDU takes in the output queue's staging (header) memory: everything before the data, plus
     * a data digest. The first part is under 256 bytes, because the data offset (PDO) is a one-byte field.
     */
    private static final int MAX_FRAMING = 256 + Pdu.DIGEST_LENGTH;

    /**
     * The free iovecs that {@link #hasSpace} requires, for headers, digests and the buffer segments of one PDU's data.
     */
    private static final int RESERVED_IOVECS = 64;
    /**
     * The number of PDUs whose headers must fit for {@link #hasSpace} to be true: two ordinary PDUs, and a TermReq
     * after them.
     */
    private static final int RESERVED_PDUS = 3;

    private final SocketOutputQueue outputQueue;
    private final Checksum checksum;
    private int digests;
    private int alignment = Pdu.alignment(0);

    public PduWriter(SocketOutputQueue outputQueue, Checksum checksum) {
        this.outputQueue = outputQueue;
        this.checksum = checksum;
    }

    /** Applies what ICReq and ICResp negotiated. {@code alignmentCode} is the peer's HPDA or CPDA. */
    public void applyNegotiated(int agreedDigests, int alignmentCode) {
        digests = agreedDigests;
        alignment = Pdu.alignment(alignmentCode);
    }

    /** Returns whether the output queue can take two more PDUs, one of them with data. */
    public boolean hasSpace() {
        return outputQueue.hasSpace(RESERVED_PDUS * MAX_FRAMING, RESERVED_IOVECS);
    }

    /** Returns the address at which to build the next PDU's header. */
    public long header() {
        return outputQueue.next();
    }

    /** Queues a PDU that has no data. */
    public void send(int type) {
        send(type, 0, null, 0);
    }

    /**
     * Queues a PDU with {@code length} bytes of data in a chain of buffer segments. The data is not copied, and must
     * stay valid until it has been written to the socket.
     */
    public void send(int type, int flags, @Nullable Segment data, int length) {
        send(type, flags, data, length, 0);
    }

    /**
     * Queues a PDU whose data may be sent straight from where it is stored, such as a RAM volume's own memory. If
     * {@code zeroCopyAddress} is 0, the data is in the buffer {@code data}. Otherwise the data is at that address, and
     * {@code data} is only the fallback buffer of {@link SocketOutputQueue#appendZeroCopy}.
     */
    public void send(int type, int flags, @Nullable Segment data, int length, long zeroCopyAddress) {
        int used = !Pdu.takesDigests(type) ? 0 : data == null ? digests & Pdu.HDGST : digests;
        int headerLength = Pdu.headerLength(type);
        int end = headerLength + ((used & Pdu.HDGST) != 0 ? Pdu.DIGEST_LENGTH : 0);
        int pdo = data == null ? 0 : Math.ceilDiv(end, alignment) * alignment;
        int framing = Math.max(end, pdo);
        long header = outputQueue.append(framing);
        Pdu.putCommon(
                Memory.ALL,
                header,
                type,
                flags | used,
                pdo,
                framing + length + ((used & Pdu.DDGST) != 0 ? Pdu.DIGEST_LENGTH : 0));
        if (end > headerLength) {
            LittleEndian.put32(Memory.ALL, header + headerLength, checksum.of(header, headerLength));
        }
        if (framing > end) {
            Memory.zero(header + end, framing - end);
        }
        long source = zeroCopyAddress;
        for (Segment link = data; link != null; source += link.length(), link = link.next()) {
            outputQueue.appendZeroCopy(zeroCopyAddress == 0 ? link.address() : source, link.address(), link.length());
        }
        if (data != null && (used & Pdu.DDGST) != 0) {
            LittleEndian.put32(
                    Memory.ALL,
                    outputQueue.append(Pdu.DIGEST_LENGTH),
                    zeroCopyAddress == 0 ? checksum.of(data, 0, length) : checksum.of(zeroCopyAddress, length));
        }
    }

    /**
     * Queues a TermReq with a copy of the faulty header. The output queue always has space reserved for one TermReq.
     */
    public void terminate(int type, FatalErrorStatus error, int info, Extent faultyHeader) {
        int headerLength = Pdu.headerLength(type);
        int length = headerLength + (int) faultyHeader.length();
        long header = outputQueue.append(length);
        Memory.zero(header, headerLength);
        Pdu.putCommon(Memory.ALL, header, type, 0, 0, length);
        LittleEndian.put16(Memory.ALL, header + Pdu.FES, error.code());
        LittleEndian.put32(Memory.ALL, header + Pdu.FEI, info);
        Memory.copy(faultyHeader.address(), header + headerLength, faultyHeader.length());
    }
}
