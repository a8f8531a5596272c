package io.blockwire.initiator.core;

import io.blockwire.fabric.Resource;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The thread pool that completes the futures that a device returns, and so runs the actions that the application chains
 * to them. It is thread-safe.
 *
 * <p>Those actions must not run on the {@link DeviceThread}, where a blocking device call would deadlock. Virtual
 * threads are unsuitable, because the application may keep all carrier threads busy. A fixed pool is unsuitable too,
 * because the actions may block. So the pool has platform threads, and grows: its last idle thread starts another
 * thread before running a task.
 */
final class CompletionExecutor implements Resource {
    /** How long a thread waits for a task before it exits. The last idle thread never exits. */
    private static final long IDLE_SECONDS = 10;

    /** The pending tasks. Adding a task takes no lock, so the device's I/O thread never waits here. */
    private final BlockingQueue<Runnable> tasks = new LinkedTransferQueue<>();

    private final AtomicInteger idleThreads = new AtomicInteger();
    private volatile boolean closed;

    /**
     * The task that {@link #close} queues to stop the threads. Each thread that takes the marker requeues it and exits.
     */
    private final class StopMarker implements Runnable {
        @Override
        public void run() {
            tasks.add(this);
        }
    }

    CompletionExecutor() {
        startThread();
    }

    /**
     * Returns a future for the application, which completes on this pool with the result of {@code operation}.
     * Completing or cancelling the returned future does not affect the operation.
     */
    <T> CompletableFuture<T> callerFuture(CompletableFuture<T> operation) {
        return operation.whenCompleteAsync((_, _) -> {}, this::execute);
    }

    private void execute(Runnable task) {
        tasks.add(task);
        if (closed && tasks.remove(task)) {
            task.run();
        }
    }

    private void startThread() {
        idleThreads.incrementAndGet();
        try {
            Thread.ofPlatform()
                    .name("bw-completion")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(this::work);
        } catch (OutOfMemoryError e) {
            idleThreads.decrementAndGet();
            throw e;
        }
    }

    private void work() {
        for (Runnable task = next(); task != null; task = next()) {
            if (task instanceof StopMarker) {
                task.run();
                return;
            }
            try {
                if (idleThreads.decrementAndGet() == 0) {
                    startThread();
                }
            } catch (OutOfMemoryError e) {
                // The process cannot create more threads. The next task waits until a thread of this pool is free.
            }
            task.run(); // never throws, because a future captures the exceptions of its dependent actions
            idleThreads.incrementAndGet();
        }
    }

    /** Waits for the next task. Returns null if this thread has been idle for long enough to exit. */
    private @Nullable Runnable next() {
        while (true) {
            try {
                Runnable task = tasks.poll(IDLE_SECONDS, TimeUnit.SECONDS);
                if (task != null || idleThreads.getAndUpdate(idle -> idle > 1 ? idle - 1 : idle) > 1) {
                    return task;
                }
            } catch (InterruptedException e) {
                // An application's action left the interrupt flag set. Ignore it, as other futures need this thread.
            }
        }
    }

    /** Tells the threads to exit after the queued tasks. It does not wait, since the caller may be a pool thread. */
    @Override
    public void close() {
        closed = true;
        tasks.add(new StopMarker());
    }
}
