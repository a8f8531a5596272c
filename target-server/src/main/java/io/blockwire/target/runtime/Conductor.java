package io.blockwire.target.runtime;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.loop.DutyCycle;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The event loop of the control plane, which runs connection management, NVMe controllers and timers. The
 * {@code bw-conductor} thread owns it, and other threads send it tasks with {@link #execute}.
 */
public final class Conductor implements DutyCycle, Executor, Resource {
    private static final int TICK_MS = 100;

    private final LongSupplier clock;
    private final Epoll epoll = new Epoll();
    private final Mailbox mailbox = new Mailbox(epoll);
    private final List<Runnable> timers = new CopyOnWriteArrayList<>();
    private long lastTickNs;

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

    /** Runs {@code message} on the conductor (control-plane) thread. Any thread may call it. */
    @Override
    public void execute(Runnable message) {
        mailbox.execute(message);
    }

    @Override
    public int work() {
        int count = epoll.poll(0) + mailbox.drain();
        long now = nowNs();
        if (now - lastTickNs >= TimeUnit.MILLISECONDS.toNanos(TICK_MS)) {
            lastTickNs = now;
            timers.forEach(Runnable::run);
        }
        return count;
    }

    @Override
    public void sleep() {
        mailbox.setSleeping(true);
        if (mailbox.drain() == 0) {
            epoll.poll(Math.clamp(TICK_MS - TimeUnit.NANOSECONDS.toMillis(nowNs() - lastTickNs), 1, TICK_MS));
        }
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
