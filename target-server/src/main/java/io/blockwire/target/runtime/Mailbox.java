package io.blockwire.target.runtime;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.target.config.Limits;
import java.lang.invoke.VarHandle;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jctools.queues.atomic.MpscUnboundedAtomicArrayQueue;

/**
 * A queue of tasks for one event loop: a poller (I/O) or the conductor (control plane). Adding a task wakes the
 * loop from {@code epoll_wait}. Any thread may add tasks, and only the loop's thread runs them.
 */
final class Mailbox implements Executor, Resource {
    /**
     * The tasks that the mailbox holds without allocating. It grows beyond that, so that no sender has to wait. Its
     * senders bound it: a connection has at most {@link Limits#ADMIN_QUEUE_DEPTH} commands, and a few life-cycle tasks,
     * in transit.
     */
    private static final int CHUNK = 4096;

    /**
     * The most tasks run in one iteration of the event loop, so that a burst of tasks does not delay the loop's other
     * work.
     */
    private static final int MAX_PER_PASS = 64;

    private final Queue<Runnable> messages = new MpscUnboundedAtomicArrayQueue<>(CHUNK);
    private final EventFd signal = new EventFd();
    private volatile boolean sleeping;

    Mailbox(Epoll epoll) {
        epoll.add(signal.fd(), signal::clear);
    }

    @Override
    public void execute(Runnable message) {
        messages.add(message);
        VarHandle.fullFence(); // publish the task before reading the flag, or the owner could sleep without seeing it
        if (sleeping) {
            signal.signal();
        }
    }

    /** Runs up to {@link #MAX_PER_PASS} tasks, and returns their number. */
    int drain() {
        int count = 0;
        for (Runnable message; count < MAX_PER_PASS && (message = messages.poll()) != null; count++) {
            message.run();
        }
        return count;
    }

    /**
     * Tells senders whether they must wake the mailbox's thread. After passing true, that thread must call
     * {@link #drain} once more before it sleeps, because a task added just before did not wake it.
     */
    void setSleeping(boolean value) {
        sleeping = value;
    }

    void wake() {
        signal.signal();
    }

    @Override
    public void close() {
        signal.close();
    }
}
