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

/** A process that the benchmark has started, and what Linux says of it. It ends with the benchmark at the latest. */
final class Child implements Resource {
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(2);

    private final Process process;
    private final Path log;
    private final Thread reaper;

    Child(ProcessBuilder command, Path log) {
        this.log = log;
        try {
            process = command.redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
        } catch (IOException e) {
            throw new FabricException(String.valueOf(e.getMessage()));
        }
        reaper = new Thread(() -> {
            process.descendants().forEach(ProcessHandle::destroy);
            process.destroyForcibly();
        });
        Runtime.getRuntime().addShutdownHook(reaper);
    }

    static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void rest(Duration time) {
        try {
            Thread.sleep(time);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    String output() {
        return read(log);
    }

    /** Waits until it is ready, whatever that means for it. */
    void await(BooleanSupplier ready) {
        for (long start = System.nanoTime(); !ready.getAsBoolean(); LockSupport.parkNanos(POLL_NS)) {
            if (!process.isAlive() || System.nanoTime() - start > PATIENCE.toNanos()) {
                throw failure();
            }
        }
    }

    /** Waits for its end, which must be a success, and returns what it printed. */
    String finish(Duration expected) {
        Process ended = process.onExit()
                .completeOnTimeout(process, expected.plus(PATIENCE).toSeconds(), TimeUnit.SECONDS)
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
        new Child(new ProcessBuilder("bash", "-c", "kill -" + name + " " + process.pid()), Path.of("/dev/null"))
                .finish(Duration.ZERO);
    }

    /** What the pollers of our target have allocated so far, by its JVM's own count. */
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

    /** The CPUs that it keeps busy, over the time that {@code meanwhile} takes. */
    double cpusDuring(Runnable meanwhile) {
        long startNs = System.nanoTime();
        Duration before = cpuTime();
        meanwhile.run();
        return (double) cpuTime().minus(before).toNanos() / (System.nanoTime() - startNs);
    }

    private Duration cpuTime() {
        return process.info().totalCpuDuration().orElseThrow(this::failure);
    }

    /** Resident MiB outside the mappings that asked for huge pages, which are the pool and the RAM volumes. */
    double residentBesideHugeMappings() {
        Matcher mapping = Pattern.compile("(?ms)^Rss: +(\\d+) kB.*?^VmFlags:([^\n]*)")
                .matcher(read(Path.of("/proc/" + process.pid() + "/smaps")));
        return mapping.results()
                        .filter(each -> !each.group(2).contains(" hg"))
                        .mapToLong(each -> Long.parseLong(each.group(1)))
                        .sum()
                / 1024.0;
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit()
                .completeOnTimeout(process, PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join()
                .destroyForcibly();
        Runtime.getRuntime().removeShutdownHook(reaper);
    }
}
