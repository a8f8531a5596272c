package io.blockwire.target.runtime;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.loop.DutyCycle;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.loop.PollSource;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Counters;
import java.util.concurrent.Executor;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs its connections' commands to completion, with no lock, allocation or blocking call.
 *
 * <p>A pass takes in everything that is waiting, and only then lets each connection send what it has produced. So
 * doorbells are batched under load, and a lone command still leaves in the pass that it arrived in.
 */
public final class Poller implements DutyCycle, Executor, Resource {

    /** Work for the end of a pass, done once however often it was asked for. */
    public abstract static class PassEnd extends Fifo.Member<PassEnd> {
        private boolean due;

        protected abstract void run();
    }

    /** While it spins on one socket, every so many looks are at all of them. */
    private static final int SPINS_PER_EPOLL = 8;

    private final int index;
    private final Counters counters;
    private final LongSupplier clock;
    private final Epoll epoll = new Epoll();
    private final Mailbox mailbox = new Mailbox(epoll);
    private final Fifo<PassEnd> passEnd = new Fifo<>();
    private PollSource[] sources = {};
    private int sockets;
    private @Nullable IntSupplier lastReady;
    private int spins;
    private long nowNs;
    private boolean knowsTime;

    public Poller(int index, Counters counters, LongSupplier clock) {
        this.clock = clock;
        this.index = index;
        this.counters = counters;
    }

    public int index() {
        return index;
    }

    public Counters counters() {
        return counters;
    }

    /** The clock is read at most once while a pass takes in, and once for each connection that then sends. */
    public long nowNs() {
        if (!knowsTime) {
            knowsTime = true;
            nowNs = clock.getAsLong();
        }
        return nowNs;
    }

    public Epoll epoll() {
        return epoll;
    }

    /** Runs {@code message} on the poller. Any thread may call it. */
    @Override
    public void execute(Runnable message) {
        mailbox.execute(message);
    }

    public void add(PollSource source) {
        sources = Stream.concat(Stream.of(sources), Stream.of(source)).toArray(PollSource[]::new);
    }

    public void remove(PollSource source) {
        sources = Stream.of(sources).filter(each -> !each.equals(source)).toArray(PollSource[]::new);
    }

    /**
     * Runs {@code onReady} in each pass in which the socket is ready. While it spins it may run {@code read} unasked,
     * which returns a count of work.
     */
    public void watch(int fd, Runnable onReady, IntSupplier read) {
        epoll.add(fd, () -> {
            lastReady = read;
            onReady.run();
        });
        sockets++;
    }

    public void unwatch(int fd) {
        epoll.remove(fd);
        sockets--;
        lastReady = null;
    }

    public void atEndOfPass(PassEnd work) {
        if (!work.due) {
            work.due = true;
            passEnd.add(work);
        }
    }

    @Override
    public int work() {
        return finishPass(mailbox.drain() + (sockets > 0 ? epoll.poll(0) : 0));
    }

    /** The socket that spoke last is the likeliest to speak next, and reading it at once saves a system call. */
    @Override
    public int spin() {
        return lastReady == null || ++spins % SPINS_PER_EPOLL == 0 ? work() : finishPass(lastReady.getAsInt());
    }

    private int finishPass(int workSoFar) {
        int count = workSoFar;
        for (PollSource source : sources) {
            count += source.poll();
        }
        for (PassEnd work = passEnd.poll(); work != null; work = passEnd.poll()) {
            work.due = false;
            knowsTime = false;
            work.run();
            count++;
        }
        for (PollSource source : sources) {
            count += source.flush();
        }
        knowsTime = false;
        return count;
    }

    @Override
    public boolean awaitsThreads() {
        for (PollSource source : sources) {
            if (source.awaitsThreads()) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void sleep() {
        mailbox.setSleeping(true);
        for (PollSource source : sources) {
            source.arm();
        }
        if (work() == 0) {
            counters.add(Counter.SLEEPS, 1);
            int ms = Integer.MAX_VALUE;
            for (PollSource source : sources) {
                ms = Math.min(ms, source.sleepMs());
            }
            epoll.poll(ms);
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
