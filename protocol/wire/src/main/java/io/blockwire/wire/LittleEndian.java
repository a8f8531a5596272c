package io.blockwire.wire;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * Accessors for little-endian integers at any alignment. Fields of 8 and 16 bits are read as unsigned. Stateless, and
 * free of allocation.
 */
public final class LittleEndian {
    private static final ValueLayout.OfShort U16 = ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    private static final ValueLayout.OfInt U32 = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    private static final ValueLayout.OfLong U64 = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    private LittleEndian() {}

    public static int get8(MemorySegment memory, long at) {
        return (RawMemory.spans(memory) ? RawMemory.getByte(at) : Checked.get8(memory, at)) & 0xFF;
    }

    public static int get16(MemorySegment memory, long at) {
        return (RawMemory.spans(memory) ? RawMemory.getShort(at) : Checked.get16(memory, at)) & 0xFFFF;
    }

    public static int get32(MemorySegment memory, long at) {
        return RawMemory.spans(memory) ? RawMemory.getInt(at) : Checked.get32(memory, at);
    }

    public static long get64(MemorySegment memory, long at) {
        return RawMemory.spans(memory) ? RawMemory.getLong(at) : Checked.get64(memory, at);
    }

    public static void put8(MemorySegment memory, long at, int value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putByte(at, (byte) value);
        } else {
            Checked.put8(memory, at, (byte) value);
        }
    }

    public static void put16(MemorySegment memory, long at, int value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putShort(at, (short) value);
        } else {
            Checked.put16(memory, at, (short) value);
        }
    }

    public static void put32(MemorySegment memory, long at, int value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putInt(at, value);
        } else {
            Checked.put32(memory, at, value);
        }
    }

    public static void put64(MemorySegment memory, long at, long value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putLong(at, value);
        } else {
            Checked.put64(memory, at, value);
        }
    }

    /**
     * The accesses with bounds checks. The launcher keeps the compiler from inlining them, so that the control plane's
     * kinds of segment cannot invalidate the compiled I/O path.
     */
    private static final class Checked {
        static byte get8(MemorySegment memory, long at) {
            return memory.get(ValueLayout.JAVA_BYTE, at);
        }

        static void put8(MemorySegment memory, long at, byte value) {
            memory.set(ValueLayout.JAVA_BYTE, at, value);
        }

        static short get16(MemorySegment memory, long at) {
            return memory.get(U16, at);
        }

        static void put16(MemorySegment memory, long at, short value) {
            memory.set(U16, at, value);
        }

        static int get32(MemorySegment memory, long at) {
            return memory.get(U32, at);
        }

        static void put32(MemorySegment memory, long at, int value) {
            memory.set(U32, at, value);
        }

        static long get64(MemorySegment memory, long at) {
            return memory.get(U64, at);
        }

        static void put64(MemorySegment memory, long at, long value) {
            memory.set(U64, at, value);
        }
    }
}
