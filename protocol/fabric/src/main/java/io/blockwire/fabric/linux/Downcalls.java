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

    /** Returns a handle that does not capture errno. */
    public static MethodHandle plain(MemorySegment function, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(function, withLongs(descriptor));
    }

    /**
     * Returns a handle that can call any C function of integers and pointers. The handle takes the function pointer and
     * then {@code arguments} longs, and returns a long. Under Linux on x86-64 and aarch64, sharing one signature is
     * safe: a function ignores extra arguments and the upper half of an int argument's register. A result that is
     * narrower than its register has undefined upper bits, which the caller must discard.
     */
    static MethodHandle anyFunction(int arguments, Linker.Option... options) {
        MemoryLayout[] longs =
                Collections.nCopies(arguments, ValueLayout.JAVA_LONG).toArray(MemoryLayout[]::new);
        return LINKER.downcallHandle(FunctionDescriptor.of(ValueLayout.JAVA_LONG, longs), options);
    }

    /**
     * Returns a handle like {@link #anyFunction}, whose second argument is the {@link #callState} buffer that receives
     * errno. The function may be variadic, because it takes variadic integers where it takes fixed ones.
     */
    static MethodHandle anyFunctionWithErrno(int arguments) {
        return anyFunction(
                arguments, Linker.Option.captureCallState("errno"), Linker.Option.firstVariadicArg(arguments));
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
