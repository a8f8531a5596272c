package io.blockwire.target.telemetry;

import io.blockwire.fabric.Resource;
import io.blockwire.target.config.Limits;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * A daemon's counters and trace, and the {@code bw-telemetry} thread, which alone writes their files. The I/O and
 * control-plane threads update only memory, so trouble with those files (a full disk, a stall or a truncation) does not
 * stop hosts' I/O. The class is thread-safe.
 */
public final class Telemetry implements Trace, Resource {
    /** Changed counters are copied to their file after each heartbeat, and this often if the heartbeats stop. */
    private static final long PERIOD_MS = 750;

    /**
     * Both files are written this often even if nothing has changed. That renews the heartbeat, and replaces a file
     * that was deleted or truncated.
     */
    private static final long IDLE_PERIOD_NS = TimeUnit.SECONDS.toNanos(1);

    private static final long FLUSH_TIMEOUT_MS = 2000;

    private final CounterTable table = CounterTable.inMemory();
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>(2 * Limits.TRACE_EVENTS);
    private final Queue<CompletableFuture<Void>> flushes = new ConcurrentLinkedQueue<>();
    private final CounterWriter counters;
    private final TraceFile trace;
    private final Thread thread;
    private volatile long heartbeatMs = System.currentTimeMillis();
    private final AtomicBoolean beaten = new AtomicBoolean();
    private volatile boolean stopped;

    public Telemetry(Path counterFile, Path traceFile) {
        counters = new CounterWriter(counterFile, table);
        counters.write(heartbeatMs, false);
        trace = new TraceFile(traceFile);
        thread = Thread.ofPlatform().name("bw-telemetry").daemon().start(this::run);
    }

    public CounterTable table() {
        return table;
    }

    /**
     * Records a heartbeat, from which {@code blockwire status} tells that the conductor (control-plane) thread is
     * running. The counters are then written, just after the conductor has updated them. Where those two threads share
     * a CPU with a poller, that also interrupts the poller once instead of twice.
     */
    public void heartbeat() {
        heartbeatMs = System.currentTimeMillis();
        beaten.set(true);
        LockSupport.unpark(thread);
    }

    /**
     * Queues an event for the trace file. Drops the event if the disk has fallen so far behind that the queue is full.
     */
    @Override
    public void add(Event event) {
        if (events.offer(event)) {
            LockSupport.unpark(thread);
        }
    }

    private void run() {
        long periodNs = TimeUnit.MILLISECONDS.toNanos(PERIOD_MS);
        long dueNs = System.nanoTime();
        long bothWrittenNs = dueNs;
        for (boolean last = false; !last; ) {
            LockSupport.parkNanos(flushes.isEmpty() ? dueNs - System.nanoTime() : 0);
            CompletableFuture<Void> flush = flushes.poll();
            last = flush != null && stopped && flushes.isEmpty();
            long nowNs = System.nanoTime();
            boolean both = flush != null || nowNs - bothWrittenNs >= IDLE_PERIOD_NS;
            bothWrittenNs = both ? nowNs : bothWrittenNs;
            if (both || !events.isEmpty()) {
                List<Event> batch = new ArrayList<>();
                events.drainTo(batch);
                trace.append(batch);
            }
            if (beaten.getAndSet(false) || both || nowNs - dueNs >= 0) {
                dueNs = System.nanoTime() + periodNs;
                if (both || counters.isBehind()) {
                    counters.write(heartbeatMs, last);
                }
            }
            if (flush != null) {
                flush.complete(null);
            }
        }
        counters.close();
        trace.close();
    }

    /** Waits until the current counters and all queued events have been written, but for at most 2 s. */
    public void flush() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        flushes.add(done);
        LockSupport.unpark(thread);
        done.completeOnTimeout(null, FLUSH_TIMEOUT_MS, TimeUnit.MILLISECONDS).join();
    }

    /** Writes the files a last time, and records in the counter file that the daemon shut down cleanly. */
    @Override
    public void close() {
        if (!stopped) {
            stopped = true;
            flush();
        }
    }
}
