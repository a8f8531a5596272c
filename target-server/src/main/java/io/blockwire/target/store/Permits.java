package io.blockwire.target.store;

import io.blockwire.fabric.loop.Fifo;
import jdk.internal.vm.annotation.Contended;

/** A counting semaphore for the operations of one poller, with a first-in, first-out queue. That poller owns it. */
@Contended
public final class Permits {
    private final Fifo<Resumable> waiters = new Fifo<>();
    private int free;

    public Permits(int count) {
        free = count;
    }

    /**
     * Takes a permit and returns true, if one is free. Otherwise queues the operation, and resumes it once it holds a
     * permit.
     */
    public boolean take(Resumable operation) {
        if (free > 0) {
            free--;
            return true;
        }
        waiters.add(operation);
        return false;
    }

    /** Releases a permit, which goes to the first waiting operation if there is one. */
    public void give() {
        Resumable next = waiters.poll();
        if (next == null) {
            free++;
        } else {
            next.resumeOnPoller();
        }
    }

    /** Removes a waiting operation. Returns false if the operation has already been given its permit. */
    public boolean withdraw(Resumable operation) {
        return waiters.remove(operation);
    }
}
