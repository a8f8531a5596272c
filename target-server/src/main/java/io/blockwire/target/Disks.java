package io.blockwire.target;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.catalog.Lineup;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.transport.Station;
import io.blockwire.target.transport.Workers;
import io.blockwire.target.volume.Dock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The threads that may block on a disk, and each poller's queue to the disks. */
final class Disks implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(Disks.class);
    private static final int SAVERS = 4;

    /** Its users bound how many tasks they give it. */
    final ExecutorService blocking = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("bw-disk-", 0).daemon().factory());

    final ExecutorService saver = Executors.newFixedThreadPool(
            SAVERS, Thread.ofPlatform().name("bw-state-", 0).daemon().factory());
    final List<Dock> docks = new ArrayList<>();

    private String fallback = "";

    Disks(Workers workers, UnaryOperator<DiskQueue> decorator) {
        for (Station station : workers.stations()) {
            DiskQueue queue = decorator.apply(
                    fallback.isEmpty()
                            ? DiskQueue.open(blocking, why -> fallback = why)
                            : DiskQueue.onThreads(blocking));
            Dock dock = new Dock(queue, station.poller());
            docks.add(dock);
            queue.wakeThrough(station.poller().epoll());
            station.poller().add(new Poller.Source() {
                @Override
                public int poll() {
                    return dock.poll();
                }

                @Override
                public boolean awaitsThreads() {
                    return dock.awaitsCeph();
                }

                @Override
                public int flush() {
                    return queue.flush();
                }
            });
        }
    }

    String engine() {
        return docks.getLast().disks().engine();
    }

    /** Says once, when it first matters, that io_uring is not in use. */
    void onLineup(Lineup lineup) {
        if (!fallback.isEmpty()
                && lineup.units().anyMatch(unit -> !unit.access().isEmpty())) {
            LOG.info("io_uring is not available ({}); disk I/O uses a pool of threads", fallback);
            fallback = "";
        }
    }

    @Override
    public void close() {
        docks.forEach(Dock::close);
        for (ExecutorService threads : List.of(blocking, saver)) {
            threads.shutdown();
            try {
                boolean _ = threads.awaitTermination(1, TimeUnit.SECONDS); // one that a disk holds is left behind
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
