package io.blockwire.target.runtime;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.EventFd;
import io.blockwire.target.config.Limits;
import java.lang.invoke.VarHandle;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jctools.queues.atomic.MpscAtomicArrayQueue;

/**
 * A bounded queue of tasks for a poller or the conductor, which it wakes from {@code epoll_wait}. Any thread may add
 * tasks, and only the owning thread runs them.
 */
final class Mailbox implements Executor, Resource {
    /**
     * A connection has at most one admin queue of commands, and a few steps of its own life cycle, in transit between
     * threads. So the queue never fills, and no sender has to wait.
     */
    private static final int CAPACITY = Limits.CONNECTIONS * 2 * Limits.ADMIN_QUEUE_DEPTH;

    /** Limits the tasks of one pass, so that a burst of tasks does not delay the loop's other work. */
    private static final int MAX_PER_PASS = 64;

    private final Queue<Runnable> messages = new MpscAtomicArrayQueue<>(CAPACITY);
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
     * Tells senders whether they must wake the owner. After setting it, the owner must drain once more before it
     * sleeps.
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
