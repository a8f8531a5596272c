package io.blockwire.target.runtime;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.loop.DutyCycle;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.loop.PollSource;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import java.util.concurrent.Executor;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The event loop of one I/O thread. It runs its connections' commands to completion, without a lock, an allocation or a
 * blocking call. A {@code bw-poller} thread owns it, and other threads send it tasks with {@link #execute}.
 *
 * <p>A pass (one iteration of the loop) first receives everything that is waiting, and only then lets each connection
 * send what it has produced. So doorbells are batched under load, and a lone command is still answered in the pass in
 * which it arrived.
 */
@Contended
public final class Poller implements DutyCycle, Executor, Resource {

    /**
     * A task for the end of a pass (one iteration of the poller's loop). Scheduling it several times before it runs
     * causes only one run.
     */
    @Contended
    public abstract static class EndOfPassTask extends Fifo.Member<EndOfPassTask> {
        private boolean scheduled;

        protected abstract void run();
    }

    /**
     * While the poller busy-polls one socket, it checks the other sockets and its task queue once in this many
     * iterations of its loop.
     */
    private static final int SPINS_PER_EPOLL = 8;

    private final int index;
    private final CounterRow counters;
    private final LongSupplier clock;
    private final Epoll epoll = new Epoll();
    private final Mailbox mailbox = new Mailbox(epoll);
    private final Fifo<EndOfPassTask> endOfPassTasks = new Fifo<>();
    private final Fifo<EndOfPassTask> nextPassTasks = new Fifo<>();
    private PollSource[] sources = {};

    /** The number of watched sockets. Without any, the poller's loop skips its epoll call. */
    private int sockets;

    /** The function that reads from the socket that epoll last reported as ready. */
    private @Nullable IntSupplier lastReadySocket;

    private int spins;
    private boolean yields;
    private long nowNs;
    private boolean nowIsCached;

    private volatile boolean hasWorked;

    public Poller(int index, CounterRow counters, LongSupplier clock) {
        this.clock = clock;
        this.index = index;
        this.counters = counters;
    }

    public int index() {
        return index;
    }

    public CounterRow counters() {
        return counters;
    }

    /**
     * Returns a cached time. In each iteration of the poller's loop, the clock is read at most once while input is
     * received, and once for each connection that then sends.
     */
    public long nowNs() {
        if (!nowIsCached) {
            nowIsCached = true;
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
        setSources(Stream.concat(Stream.of(sources), Stream.of(source)));
    }

    public void remove(PollSource source) {
        setSources(Stream.of(sources).filter(each -> !each.equals(source)));
    }

    private void setSources(Stream<PollSource> all) {
        sources = all.toArray(PollSource[]::new);
        yields = Stream.of(sources).anyMatch(PollSource::needsYield);
    }

    /**
     * Runs {@code onReady} in each iteration of the poller's loop in which the socket is ready. While the poller
     * busy-polls, it may call {@code read} without asking epoll first. {@code read} returns a count of the work done.
     */
    public void watch(int fd, Runnable onReady, IntSupplier read) {
        epoll.add(fd, () -> {
            lastReadySocket = read;
            onReady.run();
        });
        sockets++;
    }

    public void unwatch(int fd) {
        epoll.remove(fd);
        sockets--;
        lastReadySocket = null;
    }

    /**
     * Schedules a task for the end of the current pass (iteration of the poller's loop), unless the task is already
     * scheduled.
     */
    public void atEndOfPass(EndOfPassTask work) {
        if (!work.scheduled) {
            work.scheduled = true;
            endOfPassTasks.add(work);
        }
    }

    /** As {@link #atEndOfPass}, for the next pass. The poller does not sleep before that. */
    public void atEndOfNextPass(EndOfPassTask work) {
        if (!work.scheduled) {
            work.scheduled = true;
            nextPassTasks.add(work);
        }
    }

    @Override
    public int work() {
        return finishPass(mailbox.drain() + (sockets > 0 ? epoll.poll(0) : 0));
    }

    /**
     * Runs one iteration of the loop, in which it usually reads only the socket that was last ready, without a call to
     * epoll. That socket is the likeliest to have data next.
     */
    @Override
    @SuppressWarnings("ThreadPriorityCheck")
    public int spin() {
        if (yields) {
            Thread.yield();
        }
        return lastReadySocket == null || ++spins % SPINS_PER_EPOLL == 0
                ? work()
                : finishPass(lastReadySocket.getAsInt());
    }

    private int finishPass(int workSoFar) {
        int count = workSoFar;
        for (PollSource source : sources) {
            count += source.poll();
        }
        for (EndOfPassTask work = endOfPassTasks.poll(); work != null; work = endOfPassTasks.poll()) {
            work.scheduled = false;
            nowIsCached = false;
            work.run();
            count++;
        }
        for (PollSource source : sources) {
            count += source.flush();
        }
        for (EndOfPassTask work = nextPassTasks.poll(); work != null; work = nextPassTasks.poll()) {
            endOfPassTasks.add(work);
            count++;
        }
        nowIsCached = false;
        if (count > 0 && !hasWorked) {
            hasWorked = true;
        }
        return count;
    }

    /** Returns whether the poller has done any work since the last call. One other thread may call it. */
    public boolean takeHasWorked() {
        boolean result = hasWorked;
        if (result) {
            hasWorked = false;
        }
        return result;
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
