package io.blockwire.fabric.linux;

import java.util.List;
import java.util.concurrent.ThreadFactory;

/** Thread factories for the thread pools that run blocking work. Stateless. */
public final class ThreadFactories {
    private ThreadFactories() {}

    /**
     * Returns a factory of daemon threads, named by {@code prefix} and a number. The threads may run on all the CPUs
     * that the caller of this method may run on now. Without this, a new thread would inherit the CPU mask and memory
     * policy of the thread that starts it, which may be a poller thread pinned to one CPU.
     */
    public static ThreadFactory unpinned(String prefix) {
        List<Integer> cpus = Numa.allowedCpus();
        ThreadFactory threads = Thread.ofPlatform().name(prefix, 0).daemon().factory();
        return body -> threads.newThread(() -> {
            if (!Numa.allowedCpus().equals(cpus) && Numa.pin(cpus)) {
                Numa.prefer(Numa.UNKNOWN);
            }
            body.run();
        });
    }
}
