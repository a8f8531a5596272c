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

/** The fake clock. The initiator's threads run one at a time, in an order that follows from the seed. */
final class Scheduler extends ClockAndThreads {
    private final RandomGenerator random;
    private final List<Actor> actors = new ArrayList<>();
    private final Semaphore baton = new Semaphore(0);
    private long nowNs;
    private Actor running;
    private Throwable bug;

    private static final class Actor {
        final Semaphore turn = new Semaphore(0);
        Thread thread;
        BooleanSupplier ready = () -> true;
        boolean unparked;
        boolean ended;
    }

    Scheduler(RandomGenerator random) {
        this.random = random;
    }

    void advance(long ns) {
        nowNs += ns;
    }

    /** Gives most threads that can go on a turn. */
    void step() {
        List<Actor> order = new ArrayList<>(actors);
        Collections.shuffle(order, random);
        for (Actor actor : order) {
            if (actor.thread.getState() != Thread.State.NEW && actor.ready.getAsBoolean() && random.nextInt(8) != 0) {
                running = actor;
                actor.turn.release();
                baton.acquireUninterruptibly();
                running = null;
            }
        }
        actors.removeIf(actor -> actor.ended);
        if (bug != null) {
            throw new AssertionError("a thread of the initiator died", bug);
        }
    }

    int threads() {
        return actors.size();
    }

    /** Starts work that blocks. */
    <T> Future<T> start(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        newThread("caller", task).start();
        return task;
    }

    private void waitFor(BooleanSupplier condition, long timeoutNs) {
        Actor self = Objects.requireNonNull(running, "a call that must not block has blocked");
        long start = nowNs;
        self.ready = () -> condition.getAsBoolean() || nowNs - start >= timeoutNs;
        baton.release();
        self.turn.acquireUninterruptibly();
    }

    private Optional<Actor> actorOf(Thread thread) {
        return actors.stream().filter(actor -> actor.thread == thread).findFirst();
    }

    @Override
    public long nowNs() {
        return nowNs;
    }

    @Override
    public Thread newThread(String name, Runnable body) {
        Actor actor = new Actor();
        actor.thread = Thread.ofVirtual().name(name).unstarted(() -> {
            actor.turn.acquireUninterruptibly();
            try {
                body.run();
            } catch (RuntimeException | AssertionError e) {
                bug = e;
            } finally {
                actor.ended = true;
                baton.release();
            }
        });
        actors.add(actor);
        return actor.thread;
    }

    @Override
    public void park(long ns) {
        Actor self = running;
        waitFor(() -> self.unparked, ns);
        self.unparked = false;
    }

    @Override
    public void unpark(Thread thread) {
        actorOf(thread).ifPresent(actor -> actor.unparked = true);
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
        actorOf(thread).ifPresent(actor -> waitFor(() -> actor.ended, timeoutNs));
    }

    @Override
    public boolean await(CompletableFuture<?> future, long timeoutNs) {
        waitFor(future::isDone, timeoutNs);
        return future.isDone();
    }
}
