package io.blockwire.wire.nvmetcp;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for the header of an NVMe/TCP PDU (NVMe-oF 1.1, "NVMe/TCP PDUs"). Lengths and offsets from a peer are read
 * as unsigned. Stateless.
 *
 * <pre>
 *  0 type | 1 flags | 2 HLEN | 3 PDO | 4 PLEN | 8 the type's own fields | header digest | padding | PDO data | digest
 *
 *  ICReq, ICResp           8 PFV | 10 HPDA or CPDA | 11 digests | 12 MAXR2T or MAXH2CDATA
 *  TermReq                 8 FES | 10 FEI
 *  CapsuleCmd, CapsuleResp 8 SQE or CQE
 *  H2CData, C2HData, R2T   8 command id | 10 transfer tag | 12 offset | 16 length
 * </pre>
 */
public final class Pdu {
    public static final int IC_REQ = 0;
    public static final int IC_RESP = 1;
    public static final int H2C_TERM_REQ = 2;
    public static final int C2H_TERM_REQ = 3;
    public static final int CAPSULE_CMD = 4;
    public static final int CAPSULE_RESP = 5;
    public static final int H2C_DATA = 6;
    public static final int C2H_DATA = 7;
    public static final int R2T = 9;

    /** The header digest flag. HDGST and DDGST have the same values in the digest field of ICReq and ICResp. */
    public static final int HDGST = 1;

    public static final int DDGST = 1 << 1;
    public static final int LAST = 1 << 2;
    /**
     * A flag on the last C2HData PDU: the command succeeded, and no CapsuleResp follows. It is allowed only when SQ
     * flow control is disabled.
     */
    public static final int SUCCESS = 1 << 3;

    // Field offsets in bytes. A TermReq PDU also uses these offsets, in its FEI field, to name an invalid field.
    public static final int TYPE = 0;
    public static final int FLAGS = 1;
    public static final int HLEN = 2;
    public static final int PDO = 3;
    public static final int PLEN = 4;
    /** The offset of the SQE in a CapsuleCmd, and of the CQE in a CapsuleResp. */
    public static final int ENTRY = 8;

    public static final int PFV = 8;
    public static final int ALIGNMENT = 10;
    public static final int DIGESTS = 11;
    /** The offset of MAXR2T in an ICReq, and of MAXH2CDATA in an ICResp. */
    public static final int LIMIT = 12;

    public static final int FES = 8;
    public static final int FEI = 10;
    public static final int CID = 8;
    public static final int TAG = 10;
    public static final int DATA_OFFSET = 12;
    public static final int DATA_LENGTH = 16;

    public static final int COMMON_LENGTH = 8;
    public static final int DIGEST_LENGTH = 4;
    public static final int MAX_HEADER_LENGTH = 128;
    /** The largest HPDA or CPDA. These fields give the data alignment as a zero-based number of dwords. */
    public static final int MAX_ALIGNMENT_CODE = 31;
    /** The bytes of in-capsule data that every controller must accept with a Fabrics or admin command. */
    public static final int ADMIN_IN_CAPSULE = 8192;

    private static final int COMMAND_HEADER_LENGTH = 72;
    private static final int SHORT_HEADER_LENGTH = 24;

    private Pdu() {}

    /** Returns the header length (HLEN) of a PDU type, or 0 if the type is unknown. */
    public static int headerLength(int type) {
        return switch (type) {
            case IC_REQ, IC_RESP -> MAX_HEADER_LENGTH;
            case CAPSULE_CMD -> COMMAND_HEADER_LENGTH;
            case H2C_TERM_REQ, C2H_TERM_REQ, CAPSULE_RESP, H2C_DATA, C2H_DATA, R2T -> SHORT_HEADER_LENGTH;
            default -> 0;
        };
    }

    /** Returns whether PDUs of this type go from the controller to the host, as the odd types do. */
    public static boolean isForHost(int type) {
        return (type & 1) != 0;
    }

    public static boolean isTermination(int type) {
        return type == H2C_TERM_REQ || type == C2H_TERM_REQ;
    }

    /** Returns whether PDUs of this type carry the negotiated digests. ICReq, ICResp and TermReq never do. */
    public static boolean takesDigests(int type) {
        return type >= CAPSULE_CMD;
    }

    public static boolean takesData(int type) {
        return type == CAPSULE_CMD || type == H2C_DATA || type == C2H_DATA;
    }

    /** Converts an HPDA or CPDA value to an alignment in bytes. */
    public static int alignment(int code) {
        return (code + 1) * Integer.BYTES;
    }

    public static int type(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + TYPE);
    }

    public static int flags(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + FLAGS);
    }

    public static long length(MemorySegment memory, long at) {
        return Integer.toUnsignedLong(LittleEndian.get32(memory, at + PLEN));
    }

    public static int cid(MemorySegment memory, long at) {
        return LittleEndian.get16(memory, at + CID);
    }

    public static int tag(MemorySegment memory, long at) {
        return LittleEndian.get16(memory, at + TAG);
    }

    public static long dataOffset(MemorySegment memory, long at) {
        return Integer.toUnsignedLong(LittleEndian.get32(memory, at + DATA_OFFSET));
    }

    public static long dataLength(MemorySegment memory, long at) {
        return Integer.toUnsignedLong(LittleEndian.get32(memory, at + DATA_LENGTH));
    }

    public static void putCommon(MemorySegment memory, long at, int type, int flags, int pdo, int length) {
        LittleEndian.put32(memory, at, type | flags << 8 | headerLength(type) << 16 | pdo << 24);
        LittleEndian.put32(memory, at + PLEN, length);
    }

    /** Writes the type-specific fields of an H2CData, C2HData or R2T PDU. */
    public static void putTransfer(MemorySegment memory, long at, int cid, int tag, int offset, int length) {
        LittleEndian.put32(memory, at + CID, cid | tag << 16);
        LittleEndian.put32(memory, at + DATA_OFFSET, offset);
        LittleEndian.put64(memory, at + DATA_LENGTH, length);
    }

    /**
     * Writes the type-specific fields of an ICReq or ICResp that asks for no extra data alignment. {@code limit} is
     * MAXR2T in an ICReq, and MAXH2CDATA in an ICResp.
     */
    public static void putInitialisation(MemorySegment memory, long at, int digests, int limit) {
        for (int offset = PFV; offset < MAX_HEADER_LENGTH; offset += Long.BYTES) {
            LittleEndian.put64(memory, at + offset, 0);
        }
        LittleEndian.put8(memory, at + DIGESTS, digests);
        LittleEndian.put32(memory, at + LIMIT, limit);
    }
}
