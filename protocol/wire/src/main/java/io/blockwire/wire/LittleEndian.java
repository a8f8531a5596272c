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
        return (RawMemory.spans(memory) ? RawMemory.getByte(at) : memory.get(ValueLayout.JAVA_BYTE, at)) & 0xFF;
    }

    public static int get16(MemorySegment memory, long at) {
        return (RawMemory.spans(memory) ? RawMemory.getShort(at) : memory.get(U16, at)) & 0xFFFF;
    }

    public static int get32(MemorySegment memory, long at) {
        return RawMemory.spans(memory) ? RawMemory.getInt(at) : memory.get(U32, at);
    }

    public static long get64(MemorySegment memory, long at) {
        return RawMemory.spans(memory) ? RawMemory.getLong(at) : memory.get(U64, at);
    }

    public static void put8(MemorySegment memory, long at, int value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putByte(at, (byte) value);
        } else {
            memory.set(ValueLayout.JAVA_BYTE, at, (byte) value);
        }
    }

    public static void put16(MemorySegment memory, long at, int value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putShort(at, (short) value);
        } else {
            memory.set(U16, at, (short) value);
        }
    }

    public static void put32(MemorySegment memory, long at, int value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putInt(at, value);
        } else {
            memory.set(U32, at, value);
        }
    }

    public static void put64(MemorySegment memory, long at, long value) {
        if (RawMemory.spans(memory)) {
            RawMemory.putLong(at, value);
        } else {
            memory.set(U64, at, value);
        }
    }
}
