package io.blockwire.fabric.rdma;

import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Whether one device's driver has refused to post a Send with Invalidate. No capability flag tells: the drivers for
 * Broadcom before rdma-core 47 and for erdma before 60 only fail the post. Thread-safe, and written at most once.
 */
public final class RemoteInvalidation {
    private final AtomicBoolean refused = new AtomicBoolean();

    public boolean isRefused() {
        return refused.get();
    }

    /** Records a refusal, and returns whether it is the device's first. */
    boolean markRefused() {
        return refused.compareAndSet(false, true);
    }
}
