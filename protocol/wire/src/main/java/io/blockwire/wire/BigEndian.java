package io.blockwire.wire;

import java.lang.foreign.MemorySegment;

/**
 * Accessors for big-endian integers at any alignment. A 16-bit field is read as unsigned. Stateless, and free of
 * allocation.
 */
public final class BigEndian {
    private BigEndian() {}

    public static int get16(MemorySegment memory, long at) {
        return Character.reverseBytes((char) LittleEndian.get16(memory, at));
    }

    public static int get32(MemorySegment memory, long at) {
        return Integer.reverseBytes(LittleEndian.get32(memory, at));
    }

    public static long get64(MemorySegment memory, long at) {
        return Long.reverseBytes(LittleEndian.get64(memory, at));
    }

    public static void put16(MemorySegment memory, long at, int value) {
        LittleEndian.put16(memory, at, Character.reverseBytes((char) value));
    }

    public static void put32(MemorySegment memory, long at, int value) {
        LittleEndian.put32(memory, at, Integer.reverseBytes(value));
    }

    public static void put64(MemorySegment memory, long at, long value) {
        LittleEndian.put64(memory, at, Long.reverseBytes(value));
    }
}
