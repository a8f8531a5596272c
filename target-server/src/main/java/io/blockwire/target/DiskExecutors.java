package io.blockwire.target;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.ThreadFactories;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.transport.PollGroup;
import io.blockwire.target.transport.PollGroups;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A target's thread pools for work that blocks or is slow, and the disk queue of each poller. The pools are
 * thread-safe, each disk queue belongs to its poller, and {@link #onExports} runs on the conductor (control-plane)
 * thread.
 */
final class DiskExecutors implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(DiskExecutors.class);
    private static final int SAVER_THREADS = 4;

    /**
     * Gives a thread to each task that may block on a disk. The pool is unbounded, so callers must limit their tasks.
     */
    private final ExecutorService pool = Executors.newCachedThreadPool(ThreadFactories.unpinned("bw-disk-"));

    /** Runs the control plane's blocking tasks while {@link #pool} cannot start another thread. */
    private final ExecutorService standby = prestartedPool(1, "bw-standby-");

    /** Writes reservations and the marks of failed syncs to the state folder. */
    final ExecutorService saver = prestartedPool(SAVER_THREADS, "bw-state-");
    /** Runs the Diffie-Hellman computations of authentication. */
    final ExecutorService authExecutor = prestartedPool(1, "bw-auth-");

    final List<DiskContext> diskContexts = new ArrayList<>();

    /** Why io_uring is not available. Empty if io_uring is available, or if the reason has already been logged. */
    private String ioUringFailure = "";

    DiskExecutors(PollGroups pollGroups, UnaryOperator<DiskQueue> decorator) {
        for (PollGroup pollGroup : pollGroups.pollGroups()) {
            DiskQueue queue = decorator.apply(
                    ioUringFailure.isEmpty()
                            ? DiskQueue.open(pool, why -> ioUringFailure = why)
                            : DiskQueue.onThreads(pool));
            DiskContext diskContext = new DiskContext(queue, pollGroup.poller());
            diskContexts.add(diskContext);
            queue.registerWith(pollGroup.poller().epoll());
            pollGroup.poller().add(diskContext);
        }
    }

    /** Creates a pool with all its threads running, so that giving it a task never fails for lack of a thread. */
    private static ExecutorService prestartedPool(int threads, String prefix) {
        ThreadPoolExecutor fixed = new ThreadPoolExecutor(
                threads, threads, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), ThreadFactories.unpinned(prefix));
        fixed.prestartAllCoreThreads();
        return fixed;
    }

    /** Runs a task that may block on a disk. */
    void runBlocking(Runnable task) {
        try {
            pool.execute(task);
        } catch (OutOfMemoryError e) { // the JVM throws this when a container's thread limit is reached
            standby.execute(task);
        }
    }

    /** Returns the name of the mechanism that does file and device I/O, for {@code blockwire status}. */
    String engine() {
        return diskContexts.getLast().disks().engine();
    }

    /** Logs that io_uring is not available, once, when the first file or device comes online. */
    void onExports(ExportUpdate update) {
        if (!ioUringFailure.isEmpty()
                && update.after()
                        .volumeEntries()
                        .anyMatch(volumeEntry -> !volumeEntry.ioMode().isEmpty())) {
            LOG.info("io_uring is not available ({}); disk I/O uses a pool of threads", ioUringFailure);
            ioUringFailure = "";
        }
    }

    @Override
    public void close() {
        diskContexts.forEach(DiskContext::close);
        for (ExecutorService threads : List.of(pool, standby, saver, authExecutor)) {
            threads.shutdown();
            try {
                // A thread that is blocked on a stalled disk is left running.
                boolean _ = threads.awaitTermination(1, TimeUnit.SECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
