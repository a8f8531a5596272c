package io.blockwire.initiator.core;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.EventFd;
import java.util.concurrent.atomic.AtomicReference;

/**
 * An eventfd that wakes a queue's thread. Any thread may signal it, even after the queue's thread has closed it. It is
 * lock-free: a lock could be granted to a virtual thread that cannot run for lack of a carrier thread, and the queue's
 * thread would then be stuck.
 */
final class WakeupEventFd implements Resource {
    private enum State {
        CLEAR,

        /**
         * A thread is writing to the eventfd. If {@code close} is called meanwhile, the writing thread closes the
         * eventfd afterwards.
         */
        SIGNALLING,
        SIGNALLED,
        CLOSED
    }

    private final EventFd event = new EventFd();
    private final AtomicReference<State> state = new AtomicReference<>(State.CLEAR);

    int fd() {
        return event.fd();
    }

    void signal() {
        if (state.compareAndSet(State.CLEAR, State.SIGNALLING)) {
            event.signal();
            if (!state.compareAndSet(State.SIGNALLING, State.SIGNALLED)) {
                event.close();
            }
        }
    }

    /**
     * Resets the signal. Only the queue's thread calls it. That thread must check for work afterwards, because a signal
     * that arrives during the call is cleared too.
     */
    void clear() {
        if (state.get() == State.SIGNALLED) {
            event.clear();
            state.set(State.CLEAR);
        }
    }

    @Override
    public void close() {
        State last = state.getAndSet(State.CLOSED);
        if (last == State.CLEAR || last == State.SIGNALLED) {
            event.close();
        }
    }
}
