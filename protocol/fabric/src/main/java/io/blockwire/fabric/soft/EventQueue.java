package io.blockwire.fabric.soft;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.EventFd;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A queue of callbacks for connection manager events or device events, with an eventfd that is readable while the queue
 * is not empty. Any thread may add an event, and the thread that calls {@link #dispatch} runs it.
 */
final class EventQueue implements Resource {
    private static final int MAX_PER_CALL = 16;

    private final EventFd signal = new EventFd();
    private final Queue<Runnable> events = new ArrayDeque<>();
    private boolean closed;

    synchronized void add(Runnable event) {
        if (!closed) {
            events.add(event);
            signal.signal();
        }
    }

    int fd() {
        return signal.fd();
    }

    /** Runs a bounded number of queued events, and returns how many ran. */
    int dispatch() {
        int count = 0;
        for (Runnable event; count < MAX_PER_CALL && (event = take()) != null; count++) {
            event.run();
        }
        return count;
    }

    private synchronized @Nullable Runnable take() {
        Runnable event = events.poll();
        if (event != null && events.isEmpty()) {
            signal.clear();
        }
        return event;
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            events.clear();
            signal.close();
        }
    }
}
