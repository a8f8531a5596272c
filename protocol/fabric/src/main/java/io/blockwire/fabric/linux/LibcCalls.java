package io.blockwire.fabric.linux;

import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The data path's calls of libc functions, which allocate nothing. The JDK needs 5 to 10 ms of a daemon's start for
 * each distinct signature, so all functions share three: see {@link Downcalls#anyFunction}. Unused arguments are 0, and
 * the caller casts the result to the function's type. Stateless.
 */
public final class LibcCalls {
    private static final MethodHandle PLAIN = Downcalls.anyFunction(5);
    private static final MethodHandle CRITICAL = Downcalls.anyFunction(3, Linker.Option.critical(false));

    /**
     * On every call the JDK creates a slice of the errno buffer, which escape analysis removes only if enough inlining
     * depth is left. A handle that is loaded from an array is not a constant, so it is compiled separately, at full
     * depth.
     */
    private static final MethodHandle[] WITH_ERRNO = {Downcalls.anyFunctionWithErrno(7)};

    private LibcCalls() {}

    /** Calls a function that is not variadic, without capturing errno. */
    public static long plain(MemorySegment function, long a, long b, long c, long d, long e) {
        try {
            return (long) PLAIN.invokeExact(function, a, b, c, d, e);
        } catch (Throwable cause) {
            throw Downcalls.unexpected(cause);
        }
    }

    /** Calls a function that never blocks or enters the kernel, with the lowest overhead. */
    static long critical(MemorySegment function, long a, long b, long c) {
        try {
            return (long) CRITICAL.invokeExact(function, a, b, c);
        } catch (Throwable cause) {
            throw Downcalls.unexpected(cause);
        }
    }

    /** Calls a function, and stores errno in {@code state}, which comes from {@link Downcalls#callState}. */
    public static long withErrno(MemorySegment function, MemorySegment state, long a, long b, long c, long d, long e) {
        try {
            return (long) WITH_ERRNO[0].invokeExact(function, state, a, b, c, d, e, 0L, 0L);
        } catch (Throwable cause) {
            throw Downcalls.unexpected(cause);
        }
    }
}
