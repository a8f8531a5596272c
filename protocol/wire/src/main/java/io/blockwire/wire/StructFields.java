package io.blockwire.wire;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.UUID;

/**
 * Accessors for the fixed-width text and UUID fields of wire structures. Stateless. The methods allocate on the heap,
 * so the I/O path must not use them.
 */
public final class StructFields {

    private StructFields() {}

    /** Allocates a zero-filled structure of {@code length} bytes on the heap. */
    public static MemorySegment zeroed(int length) {
        return MemorySegment.ofArray(new byte[length]);
    }

    /** Returns the UTF-8 text up to the first NUL, or the whole field if it has no NUL. */
    public static String text(MemorySegment memory, long at, int width) {
        byte[] bytes = memory.asSlice(at, width).toArray(ValueLayout.JAVA_BYTE);
        int length = 0;
        while (length < width && bytes[length] != 0) {
            length++;
        }
        return new String(bytes, 0, length, StandardCharsets.UTF_8);
    }

    /** Writes as much of {@code text} as fits, and pads the field with NULs. */
    public static void putText(MemorySegment memory, long at, int width, String text) {
        put(memory, at, width, text, (byte) 0);
    }

    /** Writes as much of {@code text} as fits, and pads the field with spaces, as NVMe defines an ASCII string. */
    public static void putAscii(MemorySegment memory, long at, int width, String text) {
        put(memory, at, width, text, (byte) ' ');
    }

    public static UUID uuid(MemorySegment memory, long at) {
        return new UUID(BigEndian.get64(memory, at), BigEndian.get64(memory, at + Long.BYTES));
    }

    public static void putUuid(MemorySegment memory, long at, UUID uuid) {
        BigEndian.put64(memory, at, uuid.getMostSignificantBits());
        BigEndian.put64(memory, at + Long.BYTES, uuid.getLeastSignificantBits());
    }

    private static void put(MemorySegment memory, long at, int width, String text, byte padding) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        memory.asSlice(at, width).fill(padding);
        MemorySegment.copy(bytes, 0, memory, ValueLayout.JAVA_BYTE, at, Math.min(width, bytes.length));
    }
}
