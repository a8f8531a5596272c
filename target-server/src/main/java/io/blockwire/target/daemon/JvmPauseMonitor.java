package io.blockwire.target.daemon;

import io.blockwire.target.telemetry.Trace;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A timer that records JVM pauses in the trace: long garbage collections, and periods in which the process did not run.
 * The conductor runs it ten times a second.
 */
final class JvmPauseMonitor implements Runnable {
    /** The garbage collection time between two runs from which a pause is traced. */
    private static final long LONG_COLLECTION_MS = 5;
    /** The time between two runs, without garbage collection, from which a pause is traced. It is normally 100 ms. */
    private static final long LONG_GAP_MS = 500;

    private final Trace trace;
    private final List<GarbageCollectorMXBean> collectors = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(collector -> !collector.getName().matches(".*(Concurrent|Cycles).*"))
            .toList();
    /** The JVM's total garbage collection pause time at the last run. */
    private long collectedMs = collectedMs();

    private long lastRunNs = System.nanoTime();

    JvmPauseMonitor(Trace trace) {
        this.trace = trace;
    }

    private long collectedMs() {
        long sum = 0;
        for (GarbageCollectorMXBean collector : collectors) {
            sum += collector.getCollectionTime();
        }
        return sum;
    }

    @Override
    public void run() {
        long collectionMs = collectedMs() - collectedMs;
        long gapMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastRunNs);
        collectedMs += collectionMs;
        lastRunNs = System.nanoTime();
        if (collectionMs >= LONG_COLLECTION_MS) {
            trace.add(Trace.Kind.PAUSE, "the JVM paused for " + collectionMs + " ms to collect garbage");
        }
        if (gapMs - collectionMs >= LONG_GAP_MS) {
            trace.add(
                    Trace.Kind.PAUSE,
                    "the daemon's timers did not run for " + gapMs
                            + " ms: it was stopped, swapped out or short of CPU");
        }
    }
}
