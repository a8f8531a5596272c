package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A count of the RDMA objects that depend on another, such as the MRs in a PD. Like an adapter, the soft provider
 * refuses to destroy an object that is still in use. Thread-safe: the count is atomic.
 */
final class UseCount {
    private final AtomicInteger count = new AtomicInteger();

    void add() {
        count.incrementAndGet();
    }

    void remove() {
        count.decrementAndGet();
    }

    /** Throws EBUSY, as the verbs function {@code call} would, if the object is still in use. */
    void checkUnused(String call) {
        if (count.get() > 0) {
            throw Errno.failure(call, Errno.EBUSY);
        }
    }
}
