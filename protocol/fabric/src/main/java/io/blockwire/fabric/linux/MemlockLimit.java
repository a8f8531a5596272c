package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.rlimit;
import io.blockwire.fabric.FabricException;
import io.blockwire.wire.text.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.OptionalLong;

/**
 * The locked-memory limit (RLIMIT_MEMLOCK), which RDMA memory registration counts against. This class raises the limit,
 * and explains the failures that the limit causes. Stateless.
 */
public final class MemlockLimit {
    private static final NativeFunction GET =
            NativeFunction.of("getrlimit", libc_h.getrlimit$address(), libc_h.getrlimit$descriptor());
    private static final NativeFunction SET =
            NativeFunction.of("setrlimit", libc_h.setrlimit$address(), libc_h.setrlimit$descriptor());

    /** The capability's number, from capabilities(7). */
    private static final int CAP_IPC_LOCK = 14;

    private MemlockLimit() {}

    /** Tries to raise the soft limit to the hard limit. Returns the resulting limit in bytes, or empty if unlimited. */
    public static OptionalLong raiseLimit() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limit = rlimit.allocate(arena);
            GET.checked(libc_h.RLIMIT_MEMLOCK(), limit.address());
            long before = rlimit.rlim_cur(limit);
            rlimit.rlim_cur(limit, rlimit.rlim_max(limit));
            long effective =
                    SET.call(libc_h.RLIMIT_MEMLOCK(), limit.address()).value() == 0 ? rlimit.rlim_cur(limit) : before;
            return effective < 0 ? OptionalLong.empty() : OptionalLong.of(effective);
        }
    }

    /** Throws if there is a limit, and the process lacks CAP_IPC_LOCK, which exempts it from the limit. */
    public static void checkUnlimited() {
        OptionalLong limit = raiseLimit();
        boolean exempt = Platform.read(Path.of("/proc/self/status")).stream()
                .flatMap(String::lines)
                .filter(line -> line.startsWith("CapEff:"))
                .anyMatch(line ->
                        new BigInteger(line.substring(line.indexOf(':') + 1).strip(), 16).testBit(CAP_IPC_LOCK));
        if (limit.isPresent() && !exempt) {
            throw new FabricException(advice(limit.getAsLong()), Errno.ENOMEM);
        }
    }

    private static String advice(long limit) {
        return "the memlock limit is " + Sizes.format(limit)
                + "; raise it with `ulimit -l unlimited`, or LimitMEMLOCK=infinity under systemd";
    }

    /**
     * Returns the pointer that a verbs call returned, or throws a {@link #failure} if the pointer is NULL. Use this for
     * every call that pins memory. Adapters pin their queues as well as MRs, so the memlock limit can also make the
     * creation of a CQ or an SRQ fail.
     */
    public static long checkPointer(String action, NativeFunction.Result result) {
        if (result.value() == 0) {
            throw failure(action, result.errno());
        }
        return result.value();
    }

    /** Returns the exception "cannot {@code action}", which names the memlock limit if that is the likely cause. */
    public static FabricException failure(String action, int errno) {
        OptionalLong limit = errno == Errno.ENOMEM || errno == Errno.EPERM ? raiseLimit() : OptionalLong.empty();
        String reason = limit.isEmpty() ? Errno.text(errno) : advice(limit.getAsLong());
        return new FabricException("cannot " + action + ": " + reason, errno);
    }
}
