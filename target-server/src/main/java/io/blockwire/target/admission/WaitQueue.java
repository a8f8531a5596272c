package io.blockwire.target.admission;

import io.blockwire.fabric.loop.Fifo;
import java.util.function.Consumer;
import java.util.function.Predicate;
import jdk.internal.vm.annotation.Contended;

/**
 * A first-in, first-out queue of waiters for one resource, with that resource's rule for when the first waiter may
 * proceed. It belongs to one poller.
 *
 * <p>A waiter that is woken may run to completion and free the resource again. The nested {@link #wakeUp} then returns
 * at once and the outer loop carries on, so that the stack does not grow with the length of the queue.
 */
@Contended
final class WaitQueue<T extends Fifo.Member<T>> {
    private final Fifo<T> waiters = new Fifo<>();
    private final Predicate<T> mayProceed;
    private final Consumer<T> onWoken;
    private boolean wakingUp;

    /** Whether the queue has a waiter. It is written only when that changes. */
    private volatile boolean occupied;

    WaitQueue(Predicate<T> mayProceed, Consumer<T> onWoken) {
        this.mayProceed = mayProceed;
        this.onWoken = onWoken;
    }

    boolean isEmpty() {
        return waiters.isEmpty();
    }

    /** Whether a call of {@link #wakeUp} is in progress further up the stack. */
    boolean isWakingUp() {
        return wakingUp;
    }

    /** Like the opposite of {@link #isEmpty}, for another thread. */
    boolean isOccupied() {
        return occupied;
    }

    private void publish() {
        if (occupied == waiters.isEmpty()) {
            occupied = !waiters.isEmpty();
        }
    }

    void add(T waiter) {
        waiters.add(waiter);
        publish();
    }

    void remove(T waiter) {
        waiters.remove(waiter);
        publish();
    }

    void moveAllTo(Fifo<T> destination) {
        waiters.moveTo(destination, _ -> true);
        publish();
    }

    /** Wakes the matching waiters, whether or not they may proceed. */
    void wakeUpMatching(Predicate<T> which) {
        for (T next = waiters.removeFirst(which); next != null; next = waiters.removeFirst(which)) {
            onWoken.accept(next);
        }
        publish();
    }

    /** Wakes waiters in order, and stops at the first waiter that may not proceed. */
    void wakeUp() {
        if (wakingUp || waiters.isEmpty()) {
            return;
        }
        wakingUp = true;
        for (T next = waiters.peek(); next != null && mayProceed.test(next); next = waiters.peek()) {
            waiters.poll();
            onWoken.accept(next);
        }
        wakingUp = false;
        publish();
    }
}
