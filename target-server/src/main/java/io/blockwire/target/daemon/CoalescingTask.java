package io.blockwire.target.daemon;

import java.util.concurrent.Semaphore;

/**
 * Runs a task on one thread of its own whenever it is asked to. All requests that come before a run begins share that
 * run. Any thread may ask.
 */
final class CoalescingTask {
    private final Semaphore requests = new Semaphore(0);

    void request() {
        requests.release();
    }

    /** Requests from before this call count too. */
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
