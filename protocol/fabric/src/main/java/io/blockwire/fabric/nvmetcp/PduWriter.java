package io.blockwire.fabric.nvmetcp;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.Outbox;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.Le;
import io.blockwire.wire.nvmetcp.FatalError;
import io.blockwire.wire.nvmetcp.Pdu;
import org.jspecify.annotations.Nullable;

/** Frames PDUs into an {@link Outbox}: write a type's own fields at {@link #header}, then call {@link #send}. */
public final class PduWriter {
    /** The most that one PDU takes of the outbox's own memory: PDO is one byte, and a digest may follow. */
    private static final int MAX_FRAMING = 256 + Pdu.DIGEST_LENGTH;

    private static final int MAX_PIECES = 64;
    /** Room is kept for two PDUs, and for a TermReq after them. */
    private static final int PDUS_AHEAD = 3;

    private final Outbox outbox;
    private final Checksum checksum;
    private int digests;
    private int alignment = Pdu.alignment(0);

    public PduWriter(Outbox outbox, Checksum checksum) {
        this.outbox = outbox;
        this.checksum = checksum;
    }

    /** What the ICReq and ICResp settled. {@code alignmentCode} is the peer's HPDA or CPDA. */
    public void agree(int agreedDigests, int alignmentCode) {
        digests = agreedDigests;
        alignment = Pdu.alignment(alignmentCode);
    }

    /** Whether two more PDUs fit, one of them with data. */
    public boolean hasRoom() {
        return outbox.hasRoom(PDUS_AHEAD * MAX_FRAMING, MAX_PIECES);
    }

    public long header() {
        return outbox.next();
    }

    public void send(int type) {
        send(type, 0, null, 0);
    }

    /** With a chain of {@code length} bytes, which must stay in place until the outbox has written it. */
    public void send(int type, int flags, @Nullable Segment data, int length) {
        send(type, flags, data, length, 0);
    }

    /** Unless {@code loan} is 0 the bytes lie there, and the chain is their {@link Outbox#borrow home}. */
    public void send(int type, int flags, @Nullable Segment data, int length, long loan) {
        int used = !Pdu.takesDigests(type) ? 0 : data == null ? digests & Pdu.HDGST : digests;
        int headerLength = Pdu.headerLength(type);
        int end = headerLength + ((used & Pdu.HDGST) != 0 ? Pdu.DIGEST_LENGTH : 0);
        int pdo = data == null ? 0 : Math.ceilDiv(end, alignment) * alignment;
        int framing = Math.max(end, pdo);
        long header = outbox.append(framing);
        Pdu.putCommon(
                Memory.ALL,
                header,
                type,
                flags | used,
                pdo,
                framing + length + ((used & Pdu.DDGST) != 0 ? Pdu.DIGEST_LENGTH : 0));
        if (end > headerLength) {
            Le.put32(Memory.ALL, header + headerLength, checksum.of(header, headerLength));
        }
        if (framing > end) {
            Memory.zero(header + end, framing - end);
        }
        long lent = loan;
        for (Segment link = data; link != null; lent += link.length(), link = link.next()) {
            outbox.borrow(loan == 0 ? link.address() : lent, link.address(), link.length());
        }
        if (data != null && (used & Pdu.DDGST) != 0) {
            Le.put32(
                    Memory.ALL,
                    outbox.append(Pdu.DIGEST_LENGTH),
                    loan == 0 ? checksum.of(data, 0, length) : checksum.of(loan, length));
        }
    }

    /** A TermReq, which quotes the header at fault. There is always room for one. */
    public void terminate(int type, FatalError error, int info, Extent culprit) {
        int headerLength = Pdu.headerLength(type);
        int length = headerLength + (int) culprit.length();
        long header = outbox.append(length);
        Memory.zero(header, headerLength);
        Pdu.putCommon(Memory.ALL, header, type, 0, 0, length);
        Le.put16(Memory.ALL, header + Pdu.FES, error.code());
        Le.put32(Memory.ALL, header + Pdu.FEI, info);
        Memory.copy(culprit.address(), header + headerLength, culprit.length());
    }
}
