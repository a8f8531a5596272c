package io.blockwire.wire.iscsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * The iSER header, which precedes each iSCSI PDU on an RDMA connection (RFC 7145, 9.1 to 9.4), and iSER's RDMA CM
 * private data. A key here is an RDMA remote key (rkey), which the RFC calls an STag. Stateless.
 *
 * <pre>
 *  0 opcode, flags | 4 write key | 8 write address | 16 read key | 20 read address | 28 the iSCSI header
 * </pre>
 */
public final class Iser {
    public static final int LENGTH = 28;
    /** The combined length of the iSER header and the iSCSI BHS, in bytes. */
    public static final int HEADERS = LENGTH + Bhs.LENGTH;
    /**
     * The longest data segment, in bytes, that the Linux and libiscsi initiators can receive in a PDU of a normal
     * session, whatever length was negotiated.
     */
    public static final int HOST_RECEIVE_LIMIT = 128;

    public static final int OPCODE = 0xF0;
    public static final int CONTROL = 0x10;
    public static final int HELLO = 0x20;
    public static final int WRITE_KEY_VALID = 0x08;
    public static final int READ_KEY_VALID = 0x04;
    public static final int WRITE_KEY = 4;
    public static final int READ_KEY = 16;
    /**
     * The distance in bytes from the header's write or read key (STag) to the buffer address that goes with that key.
     */
    public static final int ADDRESS = 4;

    private static final int HELLO_REPLY = 0x30;
    private static final int HELLO_REJECTED = 0x01;
    private static final int VERSION = 10;
    private static final int PRIVATE_DATA = 4;
    private static final int NO_ZERO_BASED_ADDRESSES = 0x80;
    private static final int NO_INVALIDATION = 0x40;

    private Iser() {}

    /** Returns whether a host's RDMA CM private data allows the target to respond with Send with Invalidate. */
    public static boolean allowsInvalidation(MemorySegment privateData) {
        return privateData.byteSize() >= PRIVATE_DATA && (LittleEndian.get8(privateData, 0) & NO_INVALIDATION) == 0;
    }

    /**
     * Builds the RDMA CM private data with which the target accepts a connection. {@code invalidates} is whether the
     * target uses Send with Invalidate.
     */
    public static MemorySegment acceptPrivateData(boolean invalidates) {
        MemorySegment data = StructFields.zeroed(PRIVATE_DATA);
        LittleEndian.put8(data, 0, NO_ZERO_BASED_ADDRESSES | (invalidates ? 0 : NO_INVALIDATION));
        return data;
    }

    /** Writes the iSER header for a control-type PDU from the target. Such a header advertises no STags. */
    public static void putControl(MemorySegment memory, long at) {
        for (int i = 0; i < LENGTH; i += Integer.BYTES) {
            LittleEndian.put32(memory, at + i, i == 0 ? CONTROL : 0);
        }
    }

    /**
     * Writes the HelloReply to the Hello message at {@code hello}. {@code ord} is the most RDMA Reads that the target
     * keeps in flight. The reply is a rejection if the host can serve fewer Reads than that (its IRD), or if no version
     * is common to both sides.
     */
    public static void putHelloReply(MemorySegment memory, long at, long hello, int ord) {
        int versions = LittleEndian.get8(memory, hello + 1);
        boolean agreed =
                (versions & 0xF) <= VERSION && VERSION <= versions >>> 4 && BigEndian.get16(memory, hello + 2) >= ord;
        putControl(memory, at);
        LittleEndian.put8(memory, at, agreed ? HELLO_REPLY : HELLO_REPLY | HELLO_REJECTED);
        LittleEndian.put8(memory, at + 1, VERSION << 4 | VERSION);
        BigEndian.put16(memory, at + 2, ord);
    }
}
