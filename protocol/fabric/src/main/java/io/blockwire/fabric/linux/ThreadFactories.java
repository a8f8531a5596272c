package io.blockwire.fabric.linux;

import java.util.List;
import java.util.concurrent.ThreadFactory;

/** Thread factories for the thread pools that run blocking work. Stateless. */
public final class ThreadFactories {
    private ThreadFactories() {}

    /**
     * Returns a factory of daemon threads, named by {@code prefix} and a number, that run on the CPUs that the caller
     * is now allowed. Otherwise a new thread would inherit the CPU mask and memory policy of the thread that starts it,
     * which may be a pinned poller.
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
