package io.blockwire.benchmarks;

import com.sun.management.ThreadMXBean;
import com.sun.tools.attach.AttachNotSupportedException;
import com.sun.tools.attach.VirtualMachine;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/**
 * A process that a benchmark has started, with its log and its use of CPU and memory. A shutdown hook ends the process
 * when the benchmark's JVM exits. One thread at a time uses it.
 */
final class ChildProcess implements Resource {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(2);

    private final Process process;
    private final Path log;
    private final Thread shutdownHook;

    ChildProcess(ProcessBuilder command, Path log) {
        this.log = log;
        try {
            process = command.redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
        } catch (IOException e) {
            throw new FabricException(String.valueOf(e.getMessage()));
        }
        shutdownHook = new Thread(() -> {
            process.descendants().forEach(ProcessHandle::destroy);
            process.destroyForcibly();
        });
        Runtime.getRuntime().addShutdownHook(shutdownHook);
    }

    static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void sleep(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    String output() {
        return read(log);
    }

    /** Waits until {@code ready} holds, and fails if the process ends or the timeout passes first. */
    void await(BooleanSupplier ready) {
        for (long start = System.nanoTime(); !ready.getAsBoolean(); LockSupport.parkNanos(POLL_NS)) {
            if (!process.isAlive() || System.nanoTime() - start > TIMEOUT.toNanos()) {
                throw failure();
            }
        }
    }

    /** Waits for the process to exit with status 0, and returns its output. */
    String finish(Duration expected) {
        Process ended = process.onExit()
                .completeOnTimeout(process, expected.plus(TIMEOUT).toSeconds(), TimeUnit.SECONDS)
                .join();
        boolean good = !ended.isAlive() && ended.exitValue() == 0;
        close();
        if (!good) {
            throw failure();
        }
        return output();
    }

    private FabricException failure() {
        return new FabricException("a program failed or hung; see " + log);
    }

    void signal(String name) {
        new ChildProcess(new ProcessBuilder("bash", "-c", "kill -" + name + " " + process.pid()), Path.of("/dev/null"))
                .finish(Duration.ZERO);
    }

    /**
     * Returns the heap bytes that a Blockwire daemon's poller (I/O) threads have allocated so far, as its JVM reports
     * over JMX.
     */
    long bytesAllocatedByPollers() {
        try {
            VirtualMachine jvm = VirtualMachine.attach(Long.toString(process.pid()));
            JMXServiceURL url = new JMXServiceURL(jvm.startLocalManagementAgent());
            jvm.detach();
            try (JMXConnector connector = JMXConnectorFactory.connect(url)) {
                ThreadMXBean threads =
                        ManagementFactory.getPlatformMXBean(connector.getMBeanServerConnection(), ThreadMXBean.class);
                return Stream.of(threads.getThreadInfo(threads.getAllThreadIds()))
                        .filter(thread ->
                                thread != null && thread.getThreadName().startsWith("bw-poller"))
                        .map(thread -> threads.getThreadAllocatedBytes(thread.getThreadId()))
                        .reduce(Long::sum)
                        .orElseThrow(this::failure);
            }
        } catch (IOException | AttachNotSupportedException e) {
            throw new FabricException(String.valueOf(e.getMessage()));
        }
    }

    /** Returns the average number of CPUs that the process uses while {@code meanwhile} runs. */
    double cpusDuring(Runnable meanwhile) {
        long startNs = System.nanoTime();
        Duration before = cpuTime();
        meanwhile.run();
        return (double) cpuTime().minus(before).toNanos() / (System.nanoTime() - startNs);
    }

    private Duration cpuTime() {
        return process.info().totalCpuDuration().orElseThrow(this::failure);
    }

    /**
     * Returns the resident memory in MiB, without the huge-page mmap regions that hold the buffer pool and RAM volumes.
     */
    double residentMibOutsideHugeMappings() {
        Matcher mapping = Pattern.compile("(?ms)^Rss: +(\\d+) kB.*?^VmFlags:([^\n]*)")
                .matcher(read(Path.of("/proc/" + process.pid() + "/smaps")));
        return mapping.results()
                        .filter(each -> !each.group(2).contains(" hg"))
                        .mapToLong(each -> Long.parseLong(each.group(1)))
                        .sum()
                / 1024.0;
    }

    /**
     * Returns the most memory that the process has had resident. The kernel's VmHWM leaves out explicit huge pages. The
     * buffer pool never returns those, so their present size is their peak.
     */
    double peakResidentMib() {
        return Pattern.compile("(?:VmHWM|HugetlbPages):\\s+(\\d+) kB")
                        .matcher(read(Path.of("/proc/" + process.pid() + "/status")))
                        .results()
                        .mapToLong(each -> Long.parseLong(each.group(1)))
                        .sum()
                / 1024.0;
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit()
                .completeOnTimeout(process, TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join()
                .destroyForcibly();
        Runtime.getRuntime().removeShutdownHook(shutdownHook);
    }
}
