package io.blockwire.target.daemon;

import java.util.concurrent.Semaphore;

/**
 * A task that runs on its own thread on request. All requests that arrive before a run begins are served by that one
 * run. Any thread may call {@link #request}.
 */
final class CoalescingTask {
    private final Semaphore requests = new Semaphore(0);

    void request() {
        requests.release();
    }

    /** Starts the task's thread. Requests that were made before this call also cause a run. */
    void start(String name, Runnable task) {
        Thread.ofPlatform().name(name).daemon().start(() -> {
            while (true) {
                requests.acquireUninterruptibly();
                requests.drainPermits();
                task.run();
            }
        });
    }
}
