package io.blockwire.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.blockwire.bindings.libc.libc_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests that a downcall which captures errno allocates nothing once the JIT compiler has compiled it. */
class DowncallsTest {
    private static final int EBADF = 9;

    @Test
    void aCallThatCapturesErrnoAllocatesNothingAtAnyInliningDepth(@TempDir Path folder) throws Exception {
        Path output = folder.resolve("output");
        // The probe runs in a separate JVM, with flags that make compilation synchronous and let the compiler inline a
        // recursion as deeply as any other chain of calls.
        Process probe = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "--enable-native-access=ALL-UNNAMED",
                        "-Xbatch",
                        "-XX:-TieredCompilation",
                        "-XX:MaxRecursiveInlineLevel=15",
                        "-XX:InlineSmallCode=100000",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Probe.class.getName())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            assertThat(probe.waitFor(2, TimeUnit.MINUTES)).isTrue();
        } finally {
            probe.destroyForcibly();
        }
        assertThat(Files.readAllLines(output)).contains("0 bytes a call, errno " + EBADF);
    }

    /**
     * The child JVM's main class. It calls close(-1) from a deep call stack, and prints the bytes allocated per call.
     */
    static final class Probe {
        private static final int DEPTH = 10;
        private static final int CALLS = 50_000;
        private static final MemorySegment CLOSE = libc_h.close$address();
        private static final MemorySegment STATE = Downcalls.callState(Arena.global());

        private Probe() {}

        static void main() {
            ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
            long allocated = 0;
            for (int round = 0; round < 4; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < CALLS; i++) {
                    closeInvalidFd(DEPTH);
                }
                allocated = threads.getCurrentThreadAllocatedBytes() - before;
            }
            System.out.println(allocated / CALLS + " bytes a call, errno " + Downcalls.errno(STATE));
        }

        private static int closeInvalidFd(int depth) {
            return depth == 0 ? (int) LibcCalls.withErrno(CLOSE, STATE, -1, 0, 0, 0, 0) : closeInvalidFd(depth - 1);
        }
    }
}
