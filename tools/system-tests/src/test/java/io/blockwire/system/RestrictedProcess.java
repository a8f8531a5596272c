package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.Numa;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/**
 * A way to start a process with a container's restrictions: one CPU, and a seccomp filter that denies io_uring, CPU
 * pinning and NUMA binding. Stateless.
 */
final class RestrictedProcess {
    private static final int PR_SET_SECCOMP = 22;
    private static final int PR_SET_NO_NEW_PRIVS = 38;
    private static final int SECCOMP_MODE_FILTER = 2;
    /** The numbers of the system calls sched_setaffinity, mbind, set_mempolicy and io_uring_setup on x86-64. */
    private static final int[] DENIED = {203, 237, 238, 425};

    private RestrictedProcess() {}

    /**
     * Starts the process from a new thread. CPU affinity and seccomp filters belong to a thread, and a child process
     * inherits both. Only the new thread is restricted, so the test's own threads are unaffected.
     */
    static Process start(ProcessBuilder builder) {
        return CompletableFuture.supplyAsync(() -> confineAndStart(builder), Thread.ofPlatform()::start)
                .join();
    }

    private static Process confineAndStart(ProcessBuilder builder) {
        assertThat(Numa.pin(Numa.allowedCpus().getFirst())).isTrue();
        Linker linker = Linker.nativeLinker();
        ValueLayout word = ValueLayout.JAVA_LONG;
        NativeFunction prctl = NativeFunction.of(
                "prctl",
                linker.defaultLookup().findOrThrow("prctl"),
                FunctionDescriptor.of(ValueLayout.JAVA_INT, word, word, word, word, word));
        // Classic BPF: load the system call's number; fail with EPERM if it is in DENIED, and allow it otherwise.
        LongStream.Builder program = LongStream.builder().add(instruction(0x20, 0, 0));
        for (int i = 0; i < DENIED.length; i++) {
            program.add(instruction(0x15, DENIED.length - i, DENIED[i]));
        }
        long[] code = program.add(instruction(0x06, 0, 0x7FFF_0000))
                .add(instruction(0x06, 0, 0x0005_0001))
                .build()
                .toArray();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment filter = arena.allocateFrom(
                    ValueLayout.JAVA_LONG,
                    code.length,
                    arena.allocateFrom(ValueLayout.JAVA_LONG, code).address());
            prctl.checked(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            prctl.checked(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter.address(), 0, 0);
            return builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static long instruction(int code, int jumpIfTrue, int value) {
        return code | jumpIfTrue << 16 | (long) value << 32;
    }
}
