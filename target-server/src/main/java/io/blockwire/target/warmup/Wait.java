package io.blockwire.target.warmup;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.FdWaiter;

/** The one way in which the warm-up's hosts wait for their target. The warm-up's thread owns it. */
final class Wait {
    /** Long enough for a machine whose CPUs are all busy. */
    private static final int TIMEOUT_MS = 10_000;

    private final FdWaiter waiter = new FdWaiter();

    /** Waits until {@code fd} is readable or, with {@code orWritable}, writable. Throws if that takes too long. */
    void on(int fd, boolean orWritable) {
        long startNs = System.nanoTime();
        // A signal also ends the wait.
        if (!waiter.await(fd, orWritable, TIMEOUT_MS) && System.nanoTime() - startNs >= TIMEOUT_MS * 1_000_000L) {
            throw new FabricException("its target did not answer");
        }
    }
}
