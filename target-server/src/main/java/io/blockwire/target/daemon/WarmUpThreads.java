package io.blockwire.target.daemon;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.runtime.PollerPlacement;
import io.blockwire.target.warmup.WarmUp;
import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The two threads that prepare a daemon for full speed, just after it has become ready. {@code bw-warm-up} has the I/O
 * path compiled, and {@code bw-populate} faults in the pages of RAM volumes. Both end at a fixed time.
 */
final class WarmUpThreads implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(WarmUpThreads.class);

    /** On one CPU, compiling one protocol takes over 2 s. Hosts are expected back about 3 s after a restart. */
    private static final long DURATION_NS = TimeUnit.MILLISECONDS.toNanos(2750);

    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(1);

    private final Target target;
    private final TargetConfig config;
    private final Environment environment;
    private final LogQueue log;
    private final Thread warmUpThread =
            Thread.ofPlatform().name("bw-warm-up").daemon().unstarted(this::warmUp);
    private long endNs;
    private volatile boolean stopping;

    WarmUpThreads(Target target, TargetConfig config, Environment environment, LogQueue log) {
        this.target = target;
        this.config = config;
        this.environment = environment;
        this.log = log;
    }

    void start() {
        endNs = System.nanoTime() + DURATION_NS;
        try {
            warmUpThread.start();
            Thread.ofPlatform().name("bw-populate").daemon().start(this::populate);
        } catch (OutOfMemoryError e) { // the JVM throws this when a container's thread limit is reached
            logSkipped(e);
        }
    }

    /** Ends the warm-up, and waits briefly for it to delete its image. */
    @Override
    public void close() {
        stopping = true;
        try {
            boolean _ = !warmUpThread.isAlive() || warmUpThread.join(STOP_TIMEOUT);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean timeIsUp() {
        return stopping || System.nanoTime() - endNs >= 0;
    }

    private static void logSkipped(Throwable cause) {
        LOG.info("the I/O path was not warmed up, so the first seconds of I/O are slower: {}", cause.getMessage());
        Stream.of(cause.getSuppressed()).forEach(later -> LOG.error("the warm-up did not end cleanly", later));
    }

    /** The warm-up's target logs nothing, because its volumes and hosts are not the operator's. */
    private void warmUp() {
        WarmUp warmUp = new WarmUp(config, environment, this::timeIsUp);
        try {
            long commands;
            try (Resource _ = log.mute()) {
                commands = warmUp.run(target.pollerCpus().size());
            }
            if (stopping) {
                return;
            } else if (!warmUp.hasYielded()) {
                System.gc(); // now, and not during the hosts' first I/O
            }
            LOG.info("warmed up the I/O path with {} commands, on volumes that no host sees", commands);
        } catch (FabricException | InputException | IOException | OutOfMemoryError e) {
            logSkipped(e);
        }
    }

    /** Pages come from the pollers' NUMA node, as they would at a poller's first write. */
    private void populate() {
        int[] nodes = target.pollerCpus().stream()
                .mapToInt(PollerPlacement.CpuBinding::node)
                .distinct()
                .toArray();
        Numa.prefer(nodes.length == 1 ? nodes[0] : Numa.UNKNOWN);
        target.exportTable()
                .volumeEntries()
                .flatMap(entry -> Stream.ofNullable(entry.volume()))
                .flatMap(volume -> Stream.ofNullable(volume.store().regionOf(0, 1)))
                .forEach(region -> region.populate(this::timeIsUp));
    }
}
