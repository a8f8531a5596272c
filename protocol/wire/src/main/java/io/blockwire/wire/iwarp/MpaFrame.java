package io.blockwire.wire.iwarp;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * An MPA Request or Reply frame, which opens an iWARP connection (RFC 5044, 7.1.1; the enhanced form is in RFC 6581, 6
 * and 9). An encoded frame always asks for CRCs, and never for markers. Immutable.
 *
 * <pre>
 *  0 key | 16 flags | 17 revision | 18 length of the rest | 20 IRD and ORD, if enhanced | private data
 * </pre>
 *
 * @param enhanced whether the frame is of revision 2 and carries {@code ird}, {@code ord} and {@code rtr}
 * @param ird the inbound RDMA Read queue depth: how many READs the frame's sender serves at once
 * @param ord the outbound RDMA Read queue depth: how many READs the frame's sender issues at once
 * @param rtr the kinds of zero-length message that the connecting side may send as its Ready to Receive (RTR)
 *     indication, or 0 if its first ordinary message serves that purpose
 */
public record MpaFrame(
        boolean reply,
        boolean rejects,
        boolean markers,
        boolean enhanced,
        int ird,
        int ord,
        int rtr,
        MemorySegment privateData) {
    public static final int HEADER_LENGTH = 20;
    public static final int MAX_PRIVATE_DATA = 512;

    public static final int RTR_WRITE = 0x8000;
    public static final int RTR_READ = 0x4000;
    /**
     * The {@code rtr} value for a zero-length Send as the Ready to Receive indication. It is not a wire value: {@link
     * #decode} gives it when a frame in peer-to-peer mode offers neither RDMA Write nor RDMA Read.
     */
    public static final int RTR_SEND = 0x1;

    private static final String REQUEST_KEY = "MPA ID Req Frame";
    private static final String REPLY_KEY = "MPA ID Rep Frame";
    private static final int KEY_LENGTH = 16;
    private static final int FLAGS = 16;
    private static final int REVISION = 17;
    private static final int LENGTH = 18;
    private static final int IRD = 20;
    private static final int ORD = 22;
    private static final int IRD_ORD_LENGTH = 4;

    private static final int MARKERS = 0x80;
    private static final int CRC = 0x40;
    private static final int REJECTED = 0x20;
    private static final int ENHANCED = 0x10;
    private static final int PEER_TO_PEER = 0x8000;
    private static final int DEPTH_MASK = 0x3FFF;

    /**
     * Returns the total length of the frame that starts with {@code header}, or -1 if the header is invalid. A valid
     * header has revision 1 or 2, and is a Reply if {@code reply} is true and a Request otherwise.
     */
    public static int length(MemorySegment header, boolean reply) {
        int revision = LittleEndian.get8(header, REVISION);
        int rest = BigEndian.get16(header, LENGTH);
        boolean valid = StructFields.text(header, 0, KEY_LENGTH).equals(reply ? REPLY_KEY : REQUEST_KEY)
                && (revision == 1 || revision == 2)
                && rest <= MAX_PRIVATE_DATA
                && (rest >= IRD_ORD_LENGTH
                        || !isEnhanced(header)
                        || (LittleEndian.get8(header, FLAGS) & REJECTED) != 0);
        return valid ? HEADER_LENGTH + rest : -1;
    }

    private static boolean isEnhanced(MemorySegment header) {
        return LittleEndian.get8(header, REVISION) == 2 && (LittleEndian.get8(header, FLAGS) & ENHANCED) != 0;
    }

    /** Decodes a whole frame. {@code frame} must have exactly the size that {@link #length} returned. */
    public static MpaFrame decode(MemorySegment frame, boolean reply) {
        int flags = LittleEndian.get8(frame, FLAGS);
        boolean enhanced = isEnhanced(frame) && frame.byteSize() >= HEADER_LENGTH + IRD_ORD_LENGTH;
        int ird = enhanced ? BigEndian.get16(frame, IRD) : 0;
        int ord = enhanced ? BigEndian.get16(frame, ORD) : 0;
        int rtr = (ird & PEER_TO_PEER) == 0 ? 0 : (ord & ~DEPTH_MASK) == 0 ? RTR_SEND : ord & ~DEPTH_MASK;
        MemorySegment data = frame.asSlice(HEADER_LENGTH + (enhanced ? IRD_ORD_LENGTH : 0L));
        return new MpaFrame(
                reply,
                reply && (flags & REJECTED) != 0,
                (flags & MARKERS) != 0,
                enhanced,
                ird & DEPTH_MASK,
                ord & DEPTH_MASK,
                rtr,
                StructFields.zeroed((int) data.byteSize()).copyFrom(data));
    }

    public MemorySegment encode() {
        int start = HEADER_LENGTH + (enhanced ? IRD_ORD_LENGTH : 0);
        MemorySegment frame = StructFields.zeroed(start + (int) privateData.byteSize());
        StructFields.putText(frame, 0, KEY_LENGTH, reply ? REPLY_KEY : REQUEST_KEY);
        LittleEndian.put8(frame, FLAGS, CRC | (rejects ? REJECTED : 0) | (enhanced ? ENHANCED : 0));
        LittleEndian.put8(frame, REVISION, enhanced ? 2 : 1);
        BigEndian.put16(frame, LENGTH, (int) frame.byteSize() - HEADER_LENGTH);
        if (enhanced) {
            BigEndian.put16(frame, IRD, ird | (rtr != 0 ? PEER_TO_PEER : 0));
            BigEndian.put16(frame, ORD, ord | rtr);
        }
        frame.asSlice(start).copyFrom(privateData);
        return frame;
    }
}
