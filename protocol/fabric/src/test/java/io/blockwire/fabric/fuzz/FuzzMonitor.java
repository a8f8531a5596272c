package io.blockwire.fabric.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * A wrapper that runs a fuzz harness on one input, and detects the failures that throw nothing to the caller: an
 * uncaught exception in another thread, a logged error, or excessive allocation. It replaces {@code System.err}
 * meanwhile, so only one input may run at a time.
 */
public final class FuzzMonitor {
    private static final long MAX_ALLOCATION = 64 << 20;
    private static final long MAX_ALLOCATION_PER_BYTE = 16 << 10;
    private static final int MAX_RUNS = 4;
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    /**
     * Matches the log lines that show a bug: any error, and an exception in authentication. Such an exception only
     * closes its connection, so the fuzzer would not otherwise notice it.
     */
    private static final Pattern BUG = Pattern.compile("(?m)^(\\S+ )?(ERROR |\\w+ .*authentication broke down)");

    private FuzzMonitor() {}

    public static void run(byte[] input, Consumer<List<FuzzStep>> harness) {
        long limit = MAX_ALLOCATION + MAX_ALLOCATION_PER_BYTE * input.length;
        long bytes = allocationOf(input, harness);
        // Loading and instrumenting classes allocates too, so repeat a run that exceeds the limit. One repeat is not
        // enough, because the second run may take a path that loads more classes.
        for (int run = 1; run < MAX_RUNS && bytes >= limit; run++) {
            bytes = allocationOf(input, harness);
        }
        assertThat(bytes).as("bytes allocated").isLessThan(limit);
    }

    private static long allocationOf(byte[] input, Consumer<List<FuzzStep>> harness) {
        PrintStream originalErr = System.err;
        Thread.UncaughtExceptionHandler handler = Thread.getDefaultUncaughtExceptionHandler();
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        Queue<Throwable> uncaught = new ConcurrentLinkedQueue<>();
        long before = THREADS.getTotalThreadAllocatedBytes();
        System.setErr(new PrintStream(log, true, UTF_8));
        Thread.setDefaultUncaughtExceptionHandler((_, cause) -> uncaught.add(cause));
        try {
            harness.accept(FuzzStep.split(input));
        } finally {
            System.setErr(originalErr);
            Thread.setDefaultUncaughtExceptionHandler(handler);
        }
        if (!uncaught.isEmpty()) {
            throw new AssertionError("a thread died", uncaught.peek());
        } else if (BUG.matcher(log.toString(UTF_8)).find()) {
            throw new AssertionError("an error was logged:\n" + log.toString(UTF_8));
        }
        return THREADS.getTotalThreadAllocatedBytes() - before;
    }
}
