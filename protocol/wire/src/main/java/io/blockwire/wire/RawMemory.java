package io.blockwire.wire;

import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import jdk.internal.misc.Unsafe;
import org.jspecify.annotations.Nullable;

/**
 * Loads and stores at raw addresses, through the JDK's internal {@code Unsafe}. A {@link MemorySegment}'s accessors
 * compile to the same instructions in the end, but through some thirty layers of inlined methods each. An I/O makes
 * hundreds of such accesses, so those layers multiply both the JIT compilers' work and the cost of code that they have
 * not optimised yet. Stateless.
 *
 * <p>The daemon's jar grants access to {@code Unsafe}. A program that uses Blockwire as a library need not, and callers
 * must then use a segment instead: see {@link #ENABLED}.
 */
public final class RawMemory {
    /** Whether the other methods may be called. */
    public static final boolean ENABLED =
            Object.class.getModule().isExported("jdk.internal.misc", RawMemory.class.getModule())
                    && ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);

    /** If {@link #ENABLED}, the segment that spans the address space, so that an offset in it is an address. */
    public static final @Nullable MemorySegment ALL = ENABLED ? MemorySegment.NULL.reinterpret(Long.MAX_VALUE) : null;

    /** It is a class of its own so that it is initialised only if access is granted. */
    private static final class Access {
        static final Unsafe UNSAFE = Unsafe.getUnsafe();
    }

    private RawMemory() {}

    /** Whether an offset in this segment may be passed as an address, because the segment spans all memory. */
    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"})
    static boolean spans(MemorySegment memory) {
        return ENABLED && memory == ALL;
    }

    static byte getByte(long address) {
        return Access.UNSAFE.getByte(null, address);
    }

    static void putByte(long address, byte value) {
        Access.UNSAFE.putByte(null, address, value);
    }

    static short getShort(long address) {
        return Access.UNSAFE.getShort(null, address);
    }

    static void putShort(long address, short value) {
        Access.UNSAFE.putShort(null, address, value);
    }

    public static int getInt(long address) {
        return Access.UNSAFE.getInt(null, address);
    }

    public static void putInt(long address, int value) {
        Access.UNSAFE.putInt(null, address, value);
    }

    public static long getLong(long address) {
        return Access.UNSAFE.getLong(null, address);
    }

    public static void putLong(long address, long value) {
        Access.UNSAFE.putLong(null, address, value);
    }

    public static long getLongOpaque(long address) {
        return Access.UNSAFE.getLongOpaque(null, address);
    }

    public static void putLongOpaque(long address, long value) {
        Access.UNSAFE.putLongOpaque(null, address, value);
    }

    /** Copies {@code length} bytes between two addresses. The ranges may overlap. */
    public static void copy(long from, long to, long length) {
        Access.UNSAFE.copyMemory(from, to, length);
    }
}
