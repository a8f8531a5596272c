package io.blockwire.initiator.core;

import io.blockwire.fabric.Resource;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The threads that complete the futures which a device's callers hold, and so run what those chain to them.
 *
 * <p>That code must not run on the {@link DeviceThread}, where a blocking call would wait for itself. Virtual threads will
 * not do, as the application may keep all their carriers busy. Nor will a fixed number of threads, as the code may
 * block. So these are platform threads, and the last idle one starts another before it runs a task.
 */
final class Completer implements Resource {
    /** How long a thread stays without a task, unless it is the only idle one. */
    private static final long IDLE_SECONDS = 10;

    /** Adding to it takes no lock, so the driver never waits here. */
    private final BlockingQueue<Runnable> tasks = new LinkedTransferQueue<>();

    private final AtomicInteger idleThreads = new AtomicInteger();
    private volatile boolean closed;

    /** Follows the last task. Each thread that takes it puts it back for the next, and ends. */
    private final class End implements Runnable {
        @Override
        public void run() {
            tasks.add(this);
        }
    }

    Completer() {
        startThread();
    }

    /** A future for the caller, which ends as {@code operation} does. Ending it early leaves the operation alone. */
    <T> CompletableFuture<T> relay(CompletableFuture<T> operation) {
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
            if (task instanceof End) {
                task.run();
                return;
            }
            try {
                if (idleThreads.decrementAndGet() == 0) {
                    startThread();
                }
            } catch (OutOfMemoryError e) {
                // The process can have no more threads. The next task waits until one of ours is free.
            }
            task.run(); // it throws nothing: a future takes what its dependent action throws
            idleThreads.incrementAndGet();
        }
    }

    /** Null if this thread is no longer needed. */
    private @Nullable Runnable next() {
        while (true) {
            try {
                Runnable task = tasks.poll(IDLE_SECONDS, TimeUnit.SECONDS);
                if (task != null || idleThreads.getAndUpdate(idle -> idle > 1 ? idle - 1 : idle) > 1) {
                    return task;
                }
            } catch (InterruptedException e) {
                // A caller's action left the interrupt behind. It must not end a thread that others depend on.
            }
        }
    }

    /** The threads end after the tasks that wait. It does not wait for them, as one of them may be the caller. */
    @Override
    public void close() {
        closed = true;
        tasks.add(new End());
    }
}
