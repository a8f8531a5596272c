package io.blockwire.initiator.transport;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * The initiator's source of time, threads, waits and random numbers. It is stateless. A simulation overrides these
 * methods, and so decides which thread runs when.
 */
public class ClockAndThreads {
    public static final ClockAndThreads SYSTEM = new ClockAndThreads();

    protected ClockAndThreads() {}

    public long nowNs() {
        return System.nanoTime();
    }

    /** Creates a daemon platform thread, without starting it. */
    public Thread newThread(String name, Runnable body) {
        return Thread.ofPlatform().name(name).daemon().unstarted(body);
    }

    /** Parks the calling thread for up to {@code ns} nanoseconds. The call may return early. */
    public void park(long ns) {
        LockSupport.parkNanos(ns);
    }

    public void unpark(Thread thread) {
        LockSupport.unpark(thread);
    }

    /**
     * Returns how many milliseconds a wait on a file descriptor may block, given that the caller wants {@code ms}. By
     * default that is {@code ms}. It is called before each such wait, so that a simulation can switch threads there and
     * return 0.
     */
    public int allowedWaitMs(int ms) {
        return ms;
    }

    public long random(long least, long bound) {
        return ThreadLocalRandom.current().nextLong(least, bound);
    }

    /** Waits for a thread to end, up to the timeout. An interrupt does not end the wait, and stays pending. */
    public void join(Thread thread, long timeoutNs) {
        waitUninterruptibly(() -> !thread.isAlive(), left -> thread.join(Duration.ofNanos(left)), timeoutNs);
    }

    /**
     * Waits until the future completes, normally or not, and returns false if the timeout expires first. It does not
     * use {@code orTimeout}, because that relies on a shared JDK thread which an application can block.
     */
    public boolean await(CompletableFuture<?> future, long timeoutNs) {
        CountDownLatch done = new CountDownLatch(1);
        CompletableFuture<?> _ = future.whenComplete((_, _) -> done.countDown());
        waitUninterruptibly(future::isDone, left -> done.await(left, TimeUnit.NANOSECONDS), timeoutNs);
        return future.isDone();
    }

    private static void waitUninterruptibly(BooleanSupplier condition, TimedWait wait, long timeoutNs) {
        long start = System.nanoTime();
        boolean interrupted = false;
        for (long left = timeoutNs;
                !condition.getAsBoolean() && left > 0;
                left = timeoutNs - (System.nanoTime() - start)) {
            try {
                boolean _ = wait.atMost(left);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private interface TimedWait {
        boolean atMost(long ns) throws InterruptedException;
    }
}
