package io.blockwire.target.daemon;

import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.telemetry.Trace;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;

/**
 * A timer that records JVM pauses in the trace: long garbage collections, and periods in which the process did not run.
 * The conductor (control-plane) thread runs it after each tick, or batch of ticks.
 */
final class JvmPauseMonitor implements IntConsumer {
    /** A pause is traced if garbage collection took at least this long between two runs of the timer. */
    private static final long LONG_COLLECTION_MS = 5;
    /**
     * A pause is traced if two runs of the timer are at least this far apart, not counting garbage collection or the
     * further ticks of a batch.
     */
    private static final long LONG_GAP_MS = 500;

    private final Trace trace;
    private final List<GarbageCollectorMXBean> collectors = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(collector -> !collector.getName().matches(".*(Concurrent|Cycles).*"))
            .toList();
    /** The JVM's total garbage collection pause time when the timer last ran. */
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
    public void accept(int ticks) {
        long collectionMs = collectedMs() - collectedMs;
        long gapMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastRunNs);
        collectedMs += collectionMs;
        lastRunNs = System.nanoTime();
        if (collectionMs >= LONG_COLLECTION_MS) {
            trace.add(Trace.Kind.PAUSE, "the JVM paused for " + collectionMs + " ms to collect garbage");
        }
        if (gapMs - collectionMs - (ticks - 1L) * Conductor.TICK_MS >= LONG_GAP_MS) {
            trace.add(
                    Trace.Kind.PAUSE,
                    "the daemon's timers did not run for " + gapMs
                            + " ms: it was stopped, swapped out or short of CPU");
        }
    }
}
