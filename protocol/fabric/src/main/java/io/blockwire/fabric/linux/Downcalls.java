package io.blockwire.fabric.linux;

import java.lang.foreign.AddressLayout;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.foreign.UnionLayout;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Collections;

/**
 * A factory of method handles that call C functions. The handles are built from jextract's function descriptors, but
 * take and return every pointer as a long, so that a call needs no {@link MemorySegment}. Stateless.
 */
public final class Downcalls {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final StructLayout CALL_STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO = CALL_STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));

    private Downcalls() {}

    /** Returns a handle with the lowest call overhead, for a function that never blocks or enters the kernel. */
    static MethodHandle critical(MemorySegment function, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(function, withLongs(descriptor), Linker.Option.critical(false));
    }

    /** Returns a handle that does not capture errno. */
    public static MethodHandle plain(MemorySegment function, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(function, withLongs(descriptor));
    }

    /**
     * Returns a handle that captures errno. Its extra first argument is the {@link #callState} buffer that receives
     * errno.
     */
    public static MethodHandle withErrno(MemorySegment function, FunctionDescriptor descriptor) {
        return compiledSeparately(
                LINKER.downcallHandle(function, withLongs(descriptor), Linker.Option.captureCallState("errno")));
    }

    /**
     * Returns a handle like {@link #withErrno}, for a function that is variadic from argument {@code firstVariadic} on.
     */
    public static MethodHandle variadic(MemorySegment function, FunctionDescriptor descriptor, int firstVariadic) {
        return compiledSeparately(LINKER.downcallHandle(
                function,
                withLongs(descriptor),
                Linker.Option.captureCallState("errno"),
                Linker.Option.firstVariadicArg(firstVariadic)));
    }

    /**
     * Returns a handle that can call any C function of integers and pointers. The handle takes the function pointer, a
     * {@link #callState} buffer, and then as many longs as {@code arguments} says. It returns a long.
     */
    static MethodHandle anyFunction(int arguments) {
        MemoryLayout[] longs =
                Collections.nCopies(arguments, ValueLayout.JAVA_LONG).toArray(MemoryLayout[]::new);
        return LINKER.downcallHandle(
                FunctionDescriptor.of(ValueLayout.JAVA_LONG, longs),
                Linker.Option.captureCallState("errno"),
                Linker.Option.firstVariadicArg(arguments));
    }

    /**
     * Returns a handle whose first argument is the function pointer, so that one handle can call the function of any
     * RDMA device's driver.
     */
    public static MethodHandle unbound(FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(withLongs(descriptor));
    }

    /**
     * Returns the address of a C-callable stub for {@code target}, which must take every pointer as a long. The stub is
     * never freed.
     */
    public static long upcall(MethodHandle target, FunctionDescriptor descriptor) {
        return LINKER.upcallStub(target, withLongs(descriptor), Arena.global()).address();
    }

    /** Allocates the buffer in which a call stores its errno. Threads must not share such a buffer. */
    public static MemorySegment callState(Arena arena) {
        return arena.allocate(CALL_STATE);
    }

    public static int errno(MemorySegment callState) {
        return callState.get(ValueLayout.JAVA_INT, ERRNO);
    }

    /**
     * Converts the Throwable that {@code invokeExact} declares to an unchecked exception. A downcall throws only
     * because of a bug in Blockwire.
     */
    public static RuntimeException unexpected(Throwable cause) {
        if (cause instanceof Error error) {
            throw error;
        }
        return cause instanceof RuntimeException runtime ? runtime : new IllegalStateException(cause);
    }

    /**
     * Wraps a handle so that the JIT compiler does not inline it into callers, which keeps the call free of allocation.
     * On every call the JDK creates a slice of the errno buffer. Escape analysis removes that allocation only if enough
     * inlining depth is left. A handle that is loaded from an array is not a constant, so it is compiled separately, at
     * full depth.
     */
    private static MethodHandle compiledSeparately(MethodHandle handle) {
        MethodHandle load = MethodHandles.insertArguments(
                MethodHandles.arrayElementGetter(MethodHandle[].class), 0, new MethodHandle[] {handle}, 0);
        return MethodHandles.foldArguments(MethodHandles.exactInvoker(handle.type()), load);
    }

    private static FunctionDescriptor withLongs(FunctionDescriptor descriptor) {
        MemoryLayout[] arguments =
                descriptor.argumentLayouts().stream().map(Downcalls::asLong).toArray(MemoryLayout[]::new);
        return descriptor
                .returnLayout()
                .map(result -> FunctionDescriptor.of(asLong(result), arguments))
                .orElseGet(() -> FunctionDescriptor.ofVoid(arguments));
    }

    private static MemoryLayout asLong(MemoryLayout layout) {
        // glibc declares a socket address as a transparent union of pointers, which is passed as one pointer.
        return layout instanceof AddressLayout || layout instanceof UnionLayout ? ValueLayout.JAVA_LONG : layout;
    }
}
