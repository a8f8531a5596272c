package io.blockwire.initiator.link;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The initiator's clock, its threads and its waits. A simulation overrides them, and so decides what runs when. */
public class Timing {
    public static final Timing SYSTEM = new Timing();

    protected Timing() {}

    public long nowNs() {
        return System.nanoTime();
    }

    /** A daemon thread that has not been started. */
    public Thread newThread(String name, Runnable body) {
        return Thread.ofPlatform().name(name).daemon().unstarted(body);
    }

    /** It may return early. */
    public void park(long ns) {
        LockSupport.parkNanos(ns);
    }

    public void unpark(Thread thread) {
        LockSupport.unpark(thread);
    }

    /** Comes before each wait for a descriptor, and returns how long that may block. */
    public int patience(int ms) {
        return ms;
    }

    public long random(long least, long bound) {
        return ThreadLocalRandom.current().nextLong(least, bound);
    }

    /** An interrupt neither cuts it short nor is lost. */
    public void join(Thread thread, long timeoutNs) {
        long start = System.nanoTime();
        boolean interrupted = false;
        for (long left = timeoutNs; thread.isAlive() && left > 0; left = timeoutNs - (System.nanoTime() - start)) {
            try {
                TimeUnit.NANOSECONDS.timedJoin(thread, left);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Waits until the future is done, in whichever way. Returns whether it is. */
    public boolean await(CompletableFuture<?> future, long timeoutNs) {
        CompletableFuture<Boolean> done = future.handle((_, _) -> true);
        return (timeoutNs == Long.MAX_VALUE ? done : done.completeOnTimeout(false, timeoutNs, TimeUnit.NANOSECONDS))
                .join();
    }
}
