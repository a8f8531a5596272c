package io.blockwire.system.sim;

import io.blockwire.initiator.transport.ClockAndThreads;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;

/**
 * The simulation's clock and thread scheduler. The initiator's threads run one at a time, in an order that the seed
 * determines, and only while the simulation's thread waits in {@link #step}.
 */
final class DeterministicScheduler extends ClockAndThreads {
    private final RandomGenerator random;
    private final List<ScheduledThread> threads = new ArrayList<>();
    private final Semaphore yielded = new Semaphore(0);
    private long nowNs;
    private ScheduledThread running;
    private Throwable uncaught;

    private static final class ScheduledThread {
        final Semaphore resume = new Semaphore(0);
        Thread thread;
        BooleanSupplier ready = () -> true;
        boolean unparked;
        boolean ended;
    }

    DeterministicScheduler(RandomGenerator random) {
        this.random = random;
    }

    void advance(long ns) {
        nowNs += ns;
    }

    /**
     * Runs the runnable threads in random order, each until it blocks. Each thread is skipped with a probability of
     * 1/8.
     */
    void step() {
        List<ScheduledThread> order = new ArrayList<>(threads);
        Collections.shuffle(order, random);
        for (ScheduledThread scheduled : order) {
            if (scheduled.thread.getState() != Thread.State.NEW
                    && scheduled.ready.getAsBoolean()
                    && random.nextInt(8) != 0) {
                running = scheduled;
                scheduled.resume.release();
                yielded.acquireUninterruptibly();
                running = null;
            }
        }
        threads.removeIf(scheduled -> scheduled.ended);
        if (uncaught != null) {
            throw new AssertionError("a thread of the initiator died", uncaught);
        }
    }

    int threadCount() {
        return threads.size();
    }

    /** Starts blocking work on a new thread that this scheduler controls. */
    <T> Future<T> start(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        newThread("caller", task).start();
        return task;
    }

    private void waitFor(BooleanSupplier condition, long timeoutNs) {
        ScheduledThread self = Objects.requireNonNull(running, "a call that must not block has blocked");
        long start = nowNs;
        self.ready = () -> condition.getAsBoolean() || nowNs - start >= timeoutNs;
        yielded.release();
        self.resume.acquireUninterruptibly();
    }

    private Optional<ScheduledThread> find(Thread thread) {
        return threads.stream().filter(scheduled -> scheduled.thread == thread).findFirst();
    }

    @Override
    public long nowNs() {
        return nowNs;
    }

    @Override
    public Thread newThread(String name, Runnable body) {
        ScheduledThread scheduled = new ScheduledThread();
        scheduled.thread = Thread.ofVirtual().name(name).unstarted(() -> {
            scheduled.resume.acquireUninterruptibly();
            try {
                body.run();
            } catch (RuntimeException | AssertionError e) {
                uncaught = e;
            } finally {
                scheduled.ended = true;
                yielded.release();
            }
        });
        threads.add(scheduled);
        return scheduled.thread;
    }

    @Override
    public void park(long ns) {
        ScheduledThread self = running;
        waitFor(() -> self.unparked, ns);
        self.unparked = false;
    }

    @Override
    public void unpark(Thread thread) {
        find(thread).ifPresent(scheduled -> scheduled.unparked = true);
    }

    @Override
    public int allowedWaitMs(int ms) {
        waitFor(() -> true, 0);
        return 0;
    }

    @Override
    public long random(long least, long bound) {
        return random.nextLong(least, bound);
    }

    @Override
    public void join(Thread thread, long timeoutNs) {
        find(thread).ifPresent(scheduled -> waitFor(() -> scheduled.ended, timeoutNs));
    }

    @Override
    public boolean await(CompletableFuture<?> future, long timeoutNs) {
        waitFor(future::isDone, timeoutNs);
        return future.isDone();
    }
}
