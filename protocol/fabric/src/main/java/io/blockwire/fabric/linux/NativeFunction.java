package io.blockwire.fabric.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * A C function that is called outside the data path, as during set-up. All arguments and the result are longs, and
 * errno is captured. Every call allocates, so the data path uses {@link LibcCalls} or {@link Downcalls} instead.
 * Immutable.
 */
public final class NativeFunction {
    private static final int MAX_ARGUMENTS = 7;

    /** The one handle through which all functions are called, because the JDK needs about 10 ms for each signature. */
    private static final MethodHandle CALL = Downcalls.anyFunctionWithErrno(MAX_ARGUMENTS);

    private final String name;
    private final MemorySegment address;
    private final int arity;
    private final int resultBits;

    /** The return value of a call, and the value of errno after the call. */
    public record Result(long value, int errno) {}

    private NativeFunction(String name, MemorySegment address, FunctionDescriptor descriptor) {
        this.name = name;
        this.address = address;
        arity = descriptor.argumentLayouts().size();
        resultBits = descriptor
                .returnLayout()
                .map(result -> (int) result.byteSize() * Byte.SIZE)
                .orElse(0);
    }

    /** Wraps a C function, which may be variadic but must take and return only integers and pointers. */
    public static NativeFunction of(String name, MemorySegment address, FunctionDescriptor descriptor) {
        return new NativeFunction(name, address, descriptor);
    }

    public String name() {
        return name;
    }

    public Result call(long... arguments) {
        if (arguments.length != arity || arity > MAX_ARGUMENTS) {
            throw new IllegalArgumentException(name + " takes " + arity + " arguments");
        }
        long[] all = Arrays.copyOf(arguments, MAX_ARGUMENTS);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = Downcalls.callState(arena);
            long value =
                    (long) CALL.invokeExact(address, state, all[0], all[1], all[2], all[3], all[4], all[5], all[6]);
            int unusedBits = Long.SIZE - resultBits;
            return new Result(resultBits == 0 ? 0 : value << unusedBits >> unusedBits, Downcalls.errno(state));
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }

    /** Calls a function that reports failure with -1 and errno. Returns its result, or throws on failure. */
    public long checked(long... arguments) {
        Result result = call(arguments);
        if (result.value == -1) {
            throw Errno.failure(name, result.errno);
        }
        return result.value;
    }

    /** Calls a function that reports failure with NULL and errno. Returns its result, or throws on failure. */
    public long pointer(long... arguments) {
        Result result = call(arguments);
        if (result.value == 0) {
            throw Errno.failure(name, result.errno);
        }
        return result.value;
    }

    /**
     * Calls a function that returns 0 or an error number, as most verbs do, and throws on failure. Some libibverbs
     * providers return -1 and set errno instead.
     */
    public void status(long... arguments) {
        Result result = call(arguments);
        if (result.value != 0) {
            throw Errno.failure(name, result.value == -1 ? result.errno : (int) Math.abs(result.value));
        }
    }
}
