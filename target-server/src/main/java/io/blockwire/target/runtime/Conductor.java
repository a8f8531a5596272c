package io.blockwire.target.runtime;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.loop.DutyCycle;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;

/**
 * The event loop of the control plane, which runs connection management, NVMe controllers and timers. The
 * {@code bw-conductor} thread owns it, and other threads send it tasks with {@link #execute}.
 */
public final class Conductor implements DutyCycle, Executor, Resource {
    public static final int TICK_MS = 100;

    /** The most ticks that the conductor sleeps through: see {@link #allowTickBatch}. */
    private static final int BATCH_TICKS = 5;

    private static final long TICK_NS = TimeUnit.MILLISECONDS.toNanos(TICK_MS);

    /** The longest time for which {@link #allowTickBatch} delays a timer. */
    public static final long BATCH_NS = BATCH_TICKS * TICK_NS;

    private final LongSupplier clock;
    private final Epoll epoll = new Epoll();
    private final Mailbox mailbox = new Mailbox(epoll);
    private final List<Runnable> timers = new CopyOnWriteArrayList<>();
    private final List<IntConsumer> afterTicks = new CopyOnWriteArrayList<>();
    private long lastTickNs;

    /** The number of ticks that the conductor may let pass before it runs its timers. */
    private int batchTicks = 1;

    /** Whether an event or a task has come since the last tick. It may have made a timer urgent. */
    private boolean hasBeenWoken;

    public Conductor(LongSupplier clock) {
        this.clock = clock;
        lastTickNs = clock.getAsLong();
    }

    public long nowNs() {
        return clock.getAsLong();
    }

    public Epoll epoll() {
        return epoll;
    }

    /** Registers a task that the conductor (control-plane) thread runs ten times a second. Any thread may call it. */
    public void onTick(Runnable timer) {
        timers.add(timer);
    }

    /** Registers a task that runs once after each tick, or batch of ticks. It gets their number. */
    public void afterTicks(IntConsumer task) {
        afterTicks.add(task);
    }

    /**
     * Lets the conductor sleep through its next ticks, and then run them together, unless an event or a task wakes it.
     * Call it from an {@link #afterTicks} task, if no timer is urgent. Each wake-up takes about 0.1 ms, which delays
     * I/O wherever the conductor and a poller share a CPU.
     */
    public void allowTickBatch() {
        batchTicks = BATCH_TICKS;
    }

    /** Runs {@code message} on the conductor (control-plane) thread. Any thread may call it. */
    @Override
    public void execute(Runnable message) {
        mailbox.execute(message);
    }

    @Override
    public int work() {
        int count = epoll.poll(0) + mailbox.drain();
        hasBeenWoken |= count > 0;
        long elapsedNs = nowNs() - lastTickNs;
        if (elapsedNs >= TICK_NS) {
            int ticks = (int) Math.min(elapsedNs / TICK_NS, batchTicks);
            lastTickNs += ticks < batchTicks ? ticks * TICK_NS : elapsedNs;
            batchTicks = 1;
            hasBeenWoken = false;
            for (int tick = 0; tick < ticks; tick++) {
                timers.forEach(Runnable::run);
            }
            afterTicks.forEach(task -> task.accept(ticks));
        }
        return count;
    }

    /** Returns how long the conductor may sleep. */
    int sleepMs() {
        int periodMs = hasBeenWoken ? TICK_MS : batchTicks * TICK_MS;
        return Math.clamp(periodMs - TimeUnit.NANOSECONDS.toMillis(nowNs() - lastTickNs), 1, periodMs);
    }

    @Override
    public void sleep() {
        mailbox.setSleeping(true);
        hasBeenWoken |= mailbox.drain() > 0 || epoll.poll(sleepMs()) > 0;
        mailbox.setSleeping(false);
    }

    @Override
    public void wake() {
        mailbox.wake();
    }

    @Override
    public void close() {
        mailbox.close();
        epoll.close();
    }
}
