package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.wire.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.Objects;

/**
 * Access to native memory by raw address. No method checks bounds, so callers must first validate any offset or length
 * that came from a peer. Stateless.
 */
public final class Memory {
    /**
     * A {@code MemorySegment} that spans the whole address space, so that an offset into it is a raw address. This lets
     * the wire-format accessors, which take a segment and an offset, work on any address.
     */
    public static final MemorySegment ALL =
            Objects.requireNonNullElse(RawMemory.ALL, MemorySegment.NULL.reinterpret(Long.MAX_VALUE));

    /**
     * The unit of 4 KiB in which the protocols count, and in which buffers are sized and aligned. It is the same on
     * every machine. The kernel's pages may be larger: see {@link MemoryMapping#KERNEL_PAGE}.
     */
    public static final int PAGE = 4096;

    private static final VarHandle ALIGNED_LONG = ValueLayout.JAVA_LONG.varHandle();
    private static final MemorySegment MEMSET = libc_h.memset$address();
    private static final MemorySegment MEMMOVE = libc_h.memmove$address();

    /**
     * The length in bytes from which libc's memmove is faster than the JVM's copy, for a destination that is not in the
     * CPU cache.
     */
    private static final int MEMMOVE_FROM = 16 << 10;

    private Memory() {}

    public static int getInt(long address) {
        return RawMemory.ENABLED ? RawMemory.getInt(address) : ALL.get(ValueLayout.JAVA_INT_UNALIGNED, address);
    }

    public static long getLong(long address) {
        return RawMemory.ENABLED ? RawMemory.getLong(address) : ALL.get(ValueLayout.JAVA_LONG_UNALIGNED, address);
    }

    public static void putInt(long address, int value) {
        if (RawMemory.ENABLED) {
            RawMemory.putInt(address, value);
        } else {
            ALL.set(ValueLayout.JAVA_INT_UNALIGNED, address, value);
        }
    }

    public static void putLong(long address, long value) {
        if (RawMemory.ENABLED) {
            RawMemory.putLong(address, value);
        } else {
            ALL.set(ValueLayout.JAVA_LONG_UNALIGNED, address, value);
        }
    }

    /**
     * Reads an aligned long that another thread writes with {@link #putLongOpaque}. The value is never torn, and never
     * older than one that was read before. The read orders no other access.
     */
    public static long getLongOpaque(long address) {
        return RawMemory.ENABLED ? RawMemory.getLongOpaque(address) : (long) ALIGNED_LONG.getOpaque(ALL, address);
    }

    /** Writes an aligned long that other threads read. It is an ordinary store on both architectures. */
    public static void putLongOpaque(long address, long value) {
        if (RawMemory.ENABLED) {
            RawMemory.putLongOpaque(address, value);
        } else {
            ALIGNED_LONG.setOpaque(ALL, address, value);
        }
    }

    /** Copies {@code length} bytes between two addresses. The ranges may overlap. */
    public static void copy(long from, long to, long length) {
        if (length < MEMMOVE_FROM) {
            if (RawMemory.ENABLED) {
                RawMemory.copy(from, to, length);
            } else {
                MemorySegment.copy(ALL, from, ALL, to, length);
            }
            return;
        }
        long _ = LibcCalls.critical(MEMMOVE, to, from, length);
    }

    public static void zero(long address, long length) {
        long _ = LibcCalls.critical(MEMSET, address, 0, length);
    }

    /** Returns a bounds-checked view of a range. This allocates an object, so do not use it on the data path. */
    public static MemorySegment view(long address, long length) {
        return ALL.asSlice(address, length);
    }

    /**
     * Returns a bounds-checked view of a range, to hand to an application that uses the initiator library. Access to
     * the view throws once {@code lifetime} is closed.
     */
    public static MemorySegment view(long address, long length, Arena lifetime) {
        return view(address, length).reinterpret(lifetime, null);
    }

    public static long alignUp(long value, long powerOfTwo) {
        return (value + powerOfTwo - 1) & -powerOfTwo;
    }
}
