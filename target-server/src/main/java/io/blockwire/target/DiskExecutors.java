package io.blockwire.target;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.ThreadFactories;
import io.blockwire.target.catalog.ExportTable;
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

/** The threads that may block on a disk, and each poller's queue to the disks. */
final class DiskExecutors implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(DiskExecutors.class);
    private static final int SAVERS = 4;

    /** Its users bound how many tasks they give it. */
    private final ExecutorService pool = Executors.newCachedThreadPool(ThreadFactories.unpinned("bw-disk-"));

    /** Runs the control plane's tasks while no further thread can be started. */
    private final ExecutorService standby = started(1, "bw-standby-");

    final ExecutorService saver = started(SAVERS, "bw-state-");
    final ExecutorService authExecutor = started(1, "bw-auth-");
    final List<DiskContext> diskContexts = new ArrayList<>();

    private String fallback = "";

    DiskExecutors(PollGroups pollGroups, UnaryOperator<DiskQueue> decorator) {
        for (PollGroup pollGroup : pollGroups.pollGroups()) {
            DiskQueue queue = decorator.apply(
                    fallback.isEmpty() ? DiskQueue.open(pool, why -> fallback = why) : DiskQueue.onThreads(pool));
            DiskContext diskContext = new DiskContext(queue, pollGroup.poller());
            diskContexts.add(diskContext);
            queue.registerWith(pollGroup.poller().epoll());
            pollGroup.poller().add(diskContext);
        }
    }

    /** A pool whose threads exist from the start, so that neither a poller nor the conductor can fail to make one. */
    private static ExecutorService started(int threads, String prefix) {
        ThreadPoolExecutor fixed = new ThreadPoolExecutor(
                threads, threads, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), ThreadFactories.unpinned(prefix));
        fixed.prestartAllCoreThreads();
        return fixed;
    }

    /** Runs a task that may block on a disk. */
    void runBlocking(Runnable task) {
        try {
            pool.execute(task);
        } catch (OutOfMemoryError e) { // how the JVM says that a container's limit on threads is reached
            standby.execute(task);
        }
    }

    String engine() {
        return diskContexts.getLast().disks().engine();
    }

    /** Says once, when it first matters, that io_uring is not in use. */
    void onExportTable(ExportTable exportTable) {
        if (!fallback.isEmpty()
                && exportTable
                        .volumeEntries()
                        .anyMatch(volumeEntry -> !volumeEntry.access().isEmpty())) {
            LOG.info("io_uring is not available ({}); disk I/O uses a pool of threads", fallback);
            fallback = "";
        }
    }

    @Override
    public void close() {
        diskContexts.forEach(DiskContext::close);
        for (ExecutorService threads : List.of(pool, standby, saver, authExecutor)) {
            threads.shutdown();
            try {
                boolean _ = threads.awaitTermination(1, TimeUnit.SECONDS); // one that a disk holds is left behind
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
