package io.blockwire.wire.iscsi;

import io.blockwire.wire.Be;
import io.blockwire.wire.Fields;
import io.blockwire.wire.Le;
import java.lang.foreign.MemorySegment;

/**
 * The header that stands before each iSCSI PDU on an RDMA link, and the private data of its connection.
 *
 * <pre>
 *  0 opcode, flags | 4 write key | 8 write address | 16 read key | 20 read address | 28 the iSCSI header
 * </pre>
 */
public final class Iser {
    public static final int LENGTH = 28;
    public static final int HEADERS = LENGTH + Bhs.LENGTH;
    /** All that Linux and libiscsi can receive in a PDU of a normal session, whatever was negotiated. */
    public static final int SMALL_RECEIVE = 128;

    public static final int OPCODE = 0xF0;
    public static final int CONTROL = 0x10;
    public static final int HELLO = 0x20;
    public static final int WRITE_KEY_VALID = 0x08;
    public static final int READ_KEY_VALID = 0x04;
    public static final int WRITE_KEY = 4;
    public static final int READ_KEY = 16;
    /** From either key to its address. */
    public static final int ADDRESS = 4;

    private static final int HELLO_REPLY = 0x30;
    private static final int HELLO_REJECTED = 0x01;
    private static final int VERSION = 10;
    private static final int PRIVATE_DATA = 4;
    private static final int NO_ZERO_BASED_ADDRESSES = 0x80;
    private static final int NO_INVALIDATION = 0x40;

    private Iser() {}

    /** Whether a host's private data lets our responses invalidate its keys. */
    public static boolean allowsInvalidation(MemorySegment privateData) {
        return privateData.byteSize() >= PRIVATE_DATA && (Le.get8(privateData, 0) & NO_INVALIDATION) == 0;
    }

    public static MemorySegment acceptance(boolean invalidates) {
        MemorySegment data = Fields.zeroed(PRIVATE_DATA);
        Le.put8(data, 0, NO_ZERO_BASED_ADDRESSES | (invalidates ? 0 : NO_INVALIDATION));
        return data;
    }

    /** A target's header, which has no keys. */
    public static void putControl(MemorySegment memory, long at) {
        for (int i = 0; i < LENGTH; i += Integer.BYTES) {
            Le.put32(memory, at + i, i == 0 ? CONTROL : 0);
        }
    }

    /** Answers the Hello at {@code hello}. {@code reads} is how many RDMA Reads we keep in flight at most. */
    public static void putHelloReply(MemorySegment memory, long at, long hello, int reads) {
        int versions = Le.get8(memory, hello + 1);
        boolean agreed =
                (versions & 0xF) <= VERSION && VERSION <= versions >>> 4 && Be.get16(memory, hello + 2) >= reads;
        putControl(memory, at);
        Le.put8(memory, at, agreed ? HELLO_REPLY : HELLO_REPLY | HELLO_REJECTED);
        Le.put8(memory, at + 1, VERSION << 4 | VERSION);
        Be.put16(memory, at + 2, reads);
    }
}
