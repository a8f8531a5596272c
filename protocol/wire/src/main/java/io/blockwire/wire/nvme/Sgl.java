package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for an SGL descriptor, which says where a command's data is (NVMe 1.4, "Scatter Gather List (SGL)").
 * Stateless.
 *
 * <pre>
 *  plain: 0 address or offset | 8 length (32 bits)          | 15 type
 *  keyed: 0 address           | 8 length (24 bits) | 11 key | 15 type
 * </pre>
 */
public final class Sgl {
    public static final int LENGTH = 16;

    /** The type of a Data Block descriptor whose address is an offset into the in-capsule data. */
    public static final int IN_CAPSULE = 0x01;
    /** The type of a Last Segment descriptor that points at a list of descriptors inside the capsule. */
    public static final int LAST_SEGMENT = 0x31;

    /** The type of a Transport Data Block descriptor: the data moves in NVMe/TCP's own data PDUs. */
    public static final int TRANSPORT = 0x5A;

    /** The type of a Keyed Data Block descriptor: the data moves by RDMA. */
    public static final int KEYED = 0x40;
    /** The type of a Keyed Data Block descriptor that also asks the target to invalidate the rkey with its response. */
    public static final int KEYED_INVALIDATE = 0x4F;

    private static final int DATA_LENGTH = 8;
    private static final int KEY = 11;
    private static final int TYPE = 15;
    private static final int KEYED_LENGTH_MASK = 0xFF_FFFF;

    private Sgl() {}

    public static int type(MemorySegment memory, long at) {
        return LittleEndian.get8(memory, at + TYPE);
    }

    /** Returns whether the descriptor is a Data Block of length 0, which hosts send in a command without data. */
    public static boolean isBlank(MemorySegment memory, long at) {
        return type(memory, at) == 0 && length(memory, at) == 0;
    }

    public static long address(MemorySegment memory, long at) {
        return LittleEndian.get64(memory, at);
    }

    public static long length(MemorySegment memory, long at) {
        return Integer.toUnsignedLong(LittleEndian.get32(memory, at + DATA_LENGTH));
    }

    public static int keyedLength(MemorySegment memory, long at) {
        return LittleEndian.get32(memory, at + DATA_LENGTH) & KEYED_LENGTH_MASK;
    }

    public static int key(MemorySegment memory, long at) {
        return LittleEndian.get32(memory, at + KEY);
    }

    public static void put(MemorySegment memory, long at, int type, long offset, int length) {
        LittleEndian.put64(memory, at, offset);
        LittleEndian.put64(memory, at + DATA_LENGTH, Integer.toUnsignedLong(length) | (long) type << 56);
    }

    public static void putKeyed(MemorySegment memory, long at, int type, long address, int length, int key) {
        LittleEndian.put64(memory, at, address);
        LittleEndian.put64(memory, at + DATA_LENGTH, length | Integer.toUnsignedLong(key) << 24 | (long) type << 56);
    }
}
