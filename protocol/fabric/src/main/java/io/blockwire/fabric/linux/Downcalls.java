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

/** Builds method handles from jextract's descriptors, with every pointer passed as a long. */
public final class Downcalls {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final StructLayout CALL_STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO = CALL_STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));

    private Downcalls() {}

    /** For a function that never blocks or enters the kernel. */
    static MethodHandle critical(MemorySegment function, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(function, withLongs(descriptor), Linker.Option.critical(false));
    }

    /** For a function whose errno nobody reads. */
    public static MethodHandle plain(MemorySegment function, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(function, withLongs(descriptor));
    }

    /** The handle takes a {@link #callState} first. */
    public static MethodHandle withErrno(MemorySegment function, FunctionDescriptor descriptor) {
        return compiledApart(
                LINKER.downcallHandle(function, withLongs(descriptor), Linker.Option.captureCallState("errno")));
    }

    /** As {@link #withErrno}, for a function whose arguments are variadic from {@code firstVariadic} on. */
    public static MethodHandle variadic(MemorySegment function, FunctionDescriptor descriptor, int firstVariadic) {
        return compiledApart(LINKER.downcallHandle(
                function,
                withLongs(descriptor),
                Linker.Option.captureCallState("errno"),
                Linker.Option.firstVariadicArg(firstVariadic)));
    }

    /** The handle takes a function pointer, a {@link #callState} and that many longs, and returns a long. */
    static MethodHandle anyFunction(int arguments) {
        MemoryLayout[] longs =
                Collections.nCopies(arguments, ValueLayout.JAVA_LONG).toArray(MemoryLayout[]::new);
        return LINKER.downcallHandle(
                FunctionDescriptor.of(ValueLayout.JAVA_LONG, longs),
                Linker.Option.captureCallState("errno"),
                Linker.Option.firstVariadicArg(arguments));
    }

    /** The handle takes the function pointer first, so one handle serves every device. */
    public static MethodHandle unbound(FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(withLongs(descriptor));
    }

    /** A C function, never freed, that calls {@code target}, which takes every pointer as a long. */
    public static long upcall(MethodHandle target, FunctionDescriptor descriptor) {
        return LINKER.upcallStub(target, withLongs(descriptor), Arena.global()).address();
    }

    /** Where a call leaves its errno. One thread's own. */
    public static MemorySegment callState(Arena arena) {
        return arena.allocate(CALL_STATE);
    }

    public static int errno(MemorySegment callState) {
        return callState.get(ValueLayout.JAVA_INT, ERRNO);
    }

    /** A downcall declares Throwable but throws only on our own bugs. */
    public static RuntimeException unexpected(Throwable cause) {
        if (cause instanceof Error error) {
            throw error;
        }
        return cause instanceof RuntimeException runtime ? runtime : new IllegalStateException(cause);
    }

    /**
     * The JDK slices the call state on every call, and the compiler removes that object only if it has inlining depth
     * left. A handle that is loaded from an array is no constant, so it is compiled by itself, whoever calls it.
     */
    private static MethodHandle compiledApart(MethodHandle handle) {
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
