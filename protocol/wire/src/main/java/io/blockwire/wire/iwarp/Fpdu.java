package io.blockwire.wire.iwarp;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for an iWARP framed PDU (FPDU): one DDP segment inside MPA framing (RFC 5044, 4.1), with its DDP header
 * (RFC 5041, 4) and RDMAP header (RFC 5040, 4). Offsets count from the start of the frame. Stateless.
 *
 * <pre>
 *  0 ULPDU length | 2 DDP control | 3 RDMAP control | header | payload | padding to 4 bytes | CRC32C
 *
 *  tagged        4 STag | 8 tagged offset
 *  untagged      4 STag to invalidate | 8 queue | 12 message number | 16 message offset
 *  Read Request  untagged, then 20 sink STag | 24 sink offset | 32 length | 36 source STag | 40 source offset
 * </pre>
 */
public final class Fpdu {
    public static final int WRITE = 0;
    public static final int READ_REQUEST = 1;
    public static final int READ_RESPONSE = 2;
    public static final int SEND = 3;
    public static final int SEND_INVALIDATE = 4;

    /**
     * The opcode of Send with Solicited Event and Invalidate. Send with Solicited Event (5) has no constant:
     * Blockwire's software iWARP raises an event for every completion, solicited or not, and so treats opcode 5 as a
     * plain Send.
     */
    public static final int SEND_SOLICITED_INVALIDATE = 6;

    public static final int TERMINATE = 7;

    public static final int SEND_QUEUE = 0;
    public static final int READ_QUEUE = 1;
    public static final int TERMINATE_QUEUE = 2;

    /** The offset of the payload in a frame with a tagged DDP segment. */
    public static final int TAGGED_HEADER = 16;

    /** The offset of the payload in a frame with an untagged DDP segment. */
    public static final int UNTAGGED_HEADER = 20;

    public static final int READ_REQUEST_LENGTH = 28;
    public static final int LENGTH_FIELD = 2;
    public static final int CRC_LENGTH = 4;

    private static final int DDP_CONTROL = 2;
    private static final int RDMAP_CONTROL = 3;
    private static final int STAG = 4;
    private static final int TAGGED_OFFSET = 8;
    private static final int QUEUE = 8;
    private static final int MESSAGE_NUMBER = 12;
    private static final int MESSAGE_OFFSET = 16;
    private static final int SINK_STAG = 20;
    private static final int SINK_OFFSET = 24;
    private static final int READ_LENGTH = 32;
    private static final int SOURCE_STAG = 36;
    private static final int SOURCE_OFFSET = 40;

    private static final int TAGGED = 0x80;
    private static final int LAST = 0x40;
    private static final int VERSION = 1;
    private static final int RDMAP_VERSION_SHIFT = 6;

    private Fpdu() {}

    /** Returns the total length, with padding and CRC, of a frame whose payload ends at offset {@code payloadEnd}. */
    public static int frameLength(int payloadEnd) {
        return ((payloadEnd + 3) & ~3) + CRC_LENGTH;
    }

    /** Returns the offset at which the frame's payload ends. */
    public static int payloadEnd(MemorySegment memory, long at) {
        return LENGTH_FIELD + BigEndian.get16(memory, at);
    }

    public static boolean isTagged(MemorySegment memory, long at) {
        return (LittleEndian.get8(memory, at + DDP_CONTROL) & TAGGED) != 0;
    }

    public static int headerLength(MemorySegment memory, long at) {
        return isTagged(memory, at) ? TAGGED_HEADER : UNTAGGED_HEADER;
    }

    public static boolean isLast(MemorySegment memory, long at) {
        return (LittleEndian.get8(memory, at + DDP_CONTROL) & LAST) != 0;
    }

    public static boolean hasDdpVersion(MemorySegment memory, long at) {
        return (LittleEndian.get8(memory, at + DDP_CONTROL) & 0x3) == VERSION;
    }

    public static boolean hasRdmapVersion(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + RDMAP_CONTROL) >>> RDMAP_VERSION_SHIFT == VERSION;
    }

    public static int opcode(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + RDMAP_CONTROL) & 0xF;
    }

    public static int stag(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + STAG);
    }

    public static long taggedOffset(MemorySegment memory, long at) {
        return BigEndian.get64(memory, at + TAGGED_OFFSET);
    }

    public static int queue(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + QUEUE);
    }

    public static int messageNumber(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + MESSAGE_NUMBER);
    }

    public static int messageOffset(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + MESSAGE_OFFSET);
    }

    public static int sinkStag(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + SINK_STAG);
    }

    public static long sinkOffset(MemorySegment memory, long at) {
        return BigEndian.get64(memory, at + SINK_OFFSET);
    }

    public static long readLength(MemorySegment memory, long at) {
        return Integer.toUnsignedLong(BigEndian.get32(memory, at + READ_LENGTH));
    }

    public static int sourceStag(MemorySegment memory, long at) {
        return BigEndian.get32(memory, at + SOURCE_STAG);
    }

    public static long sourceOffset(MemorySegment memory, long at) {
        return BigEndian.get64(memory, at + SOURCE_OFFSET);
    }

    public static void putTagged(
            MemorySegment memory, long at, int opcode, boolean last, int payload, int stag, long offset) {
        putControl(memory, at, TAGGED | (last ? LAST : 0), opcode, TAGGED_HEADER + payload, stag);
        BigEndian.put64(memory, at + TAGGED_OFFSET, offset);
    }

    /** Writes the headers of an untagged DDP segment. The DDP queue number follows from the opcode. */
    public static void putUntagged(
            MemorySegment memory, long at, int opcode, boolean last, int payload, int stag, int number, int offset) {
        putControl(memory, at, last ? LAST : 0, opcode, UNTAGGED_HEADER + payload, stag);
        BigEndian.put32(memory, at + QUEUE, queueOf(opcode));
        BigEndian.put32(memory, at + MESSAGE_NUMBER, number);
        BigEndian.put32(memory, at + MESSAGE_OFFSET, offset);
    }

    public static int queueOf(int opcode) {
        return opcode == READ_REQUEST ? READ_QUEUE : opcode == TERMINATE ? TERMINATE_QUEUE : SEND_QUEUE;
    }

    /** Writes an RDMA Read Request whose response is to be placed at offset 0 of {@code sinkStag}. */
    public static void putReadRequest(
            MemorySegment memory, long at, int number, int sinkStag, int length, int sourceStag, long sourceOffset) {
        putUntagged(memory, at, READ_REQUEST, true, READ_REQUEST_LENGTH, 0, number, 0);
        BigEndian.put32(memory, at + SINK_STAG, sinkStag);
        BigEndian.put64(memory, at + SINK_OFFSET, 0);
        BigEndian.put32(memory, at + READ_LENGTH, length);
        BigEndian.put32(memory, at + SOURCE_STAG, sourceStag);
        BigEndian.put64(memory, at + SOURCE_OFFSET, sourceOffset);
    }

    private static void putControl(MemorySegment memory, long at, int ddpFlags, int opcode, int payloadEnd, int stag) {
        BigEndian.put16(memory, at, payloadEnd - LENGTH_FIELD);
        LittleEndian.put8(memory, at + DDP_CONTROL, ddpFlags | VERSION);
        LittleEndian.put8(memory, at + RDMAP_CONTROL, VERSION << RDMAP_VERSION_SHIFT | opcode);
        BigEndian.put32(memory, at + STAG, stag);
    }
}
