package io.blockwire.target.warmup;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.CpuTopology;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.Environment;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * Runs I/O through the real I/O path, on a {@link WarmUpRig target of its own}, so that the JIT compilers compile that
 * path from true profiles. Without it, the hosts that return after a restart meet the interpreter. It ends early when
 * hosts load the daemon, because their I/O then does the same work. One thread owns it.
 */
public final class WarmUp {
    /** Fewer commands than this are hosts that attach and scan their disks, which warms up nothing. */
    private static final long HOST_COMMANDS = 1000;

    /** A host reconnects after this many cycles, so that the compilers also see connections begin and end. */
    private static final int CYCLES_PER_CONNECTION = 8;

    /**
     * Some branches are taken only by a volume's first command, or by a poller's. The JVM records branches only after a
     * method's first few hundred calls, so the first targets are replaced after one cycle.
     */
    private static final int SHORT_RIGS = 2;

    // Below these limits the warm-up is left out, because hosts may need the resources that it would take.
    private static final long MIN_RAM_BYTES = 1L << 30;
    private static final long MIN_HEAP_BYTES = 128L << 20;
    private static final long MIN_DESCRIPTORS = 512;
    private static final int MIN_THREADS = 32;

    private final TargetConfig config;
    private final Environment environment;
    private final BooleanSupplier timeIsUp;
    private final SplittableRandom random = new SplittableRandom(1);
    private long commands;

    /** {@code config} and {@code environment} are the daemon's. */
    public WarmUp(TargetConfig config, Environment environment, BooleanSupplier timeIsUp) {
        this.config = config;
        this.environment = environment;
        this.timeIsUp = timeIsUp;
    }

    /**
     * Runs the warm-up and frees all that it took. Returns the number of its I/O commands. {@code pollers} is the
     * daemon's count.
     */
    public long run(int pollers) throws IOException {
        ProcessLimits limits = environment.limits();
        require(limits.ramBytes() - config.service().ramBytes() >= MIN_RAM_BYTES, "less than 1 GiB of RAM is left");
        require(limits.heapBytes() >= MIN_HEAP_BYTES, "the Java heap is too small");
        require(limits.descriptors() >= MIN_DESCRIPTORS, "the daemon has too few file descriptors to spare");
        require(!hasLimitOnMappings(), "the daemon runs under `ulimit -d` or `ulimit -v`");
        checkThreadsToSpare();
        // The volumes of a target with several pollers take a path of their own.
        List<Integer> cpus = limits.cpus().cpus().stream()
                .limit(Math.min(2, pollers))
                .map(CpuTopology.Cpu::number)
                .toList();
        for (int rigs = 0; !config.service().listeners().isEmpty() && !isOver(); rigs++) {
            try (WarmUpRig rig = new WarmUpRig(config, environment, cpus)) {
                do {
                    runConnections(rig, rigs < SHORT_RIGS ? 1 : CYCLES_PER_CONNECTION);
                } while (rigs >= SHORT_RIGS && !isOver());
            }
        }
        return commands;
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new FabricException(otherwise);
        }
    }

    /**
     * Under `ulimit -d` or `-v`, the warm-up's untouched mappings could take what the JVM itself needs, and crash it.
     */
    private static boolean hasLimitOnMappings() {
        return Platform.read(Path.of("/proc/self/limits")).stream()
                .flatMap(String::lines)
                .anyMatch(line -> line.matches("Max (data size|address space) +\\d.*"));
    }

    /** A container's limit on threads shows only when one is started. */
    private static void checkThreadsToSpare() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        try {
            for (int i = 0; i < MIN_THREADS; i++) {
                Thread.ofPlatform().name("bw-warm-up").daemon().start(done::join);
            }
        } catch (OutOfMemoryError e) {
            throw new FabricException("the daemon has too few threads to spare");
        } finally {
            done.complete(null);
        }
    }

    /** Whether hosts are loading the daemon. */
    public boolean hasYielded() {
        return environment.table().total(CounterSubject.TRAFFIC, Counter.COMMANDS) > HOST_COMMANDS;
    }

    private boolean isOver() {
        return timeIsUp.getAsBoolean() || hasYielded();
    }

    private void run(WarmUpHost host, Io[] batch) {
        host.submit(batch);
        host.await(batch.length);
        commands += batch.length;
    }

    private void runConnections(WarmUpRig rig, int cycles) {
        try (Closer connected = new Closer()) {
            List<WarmUpHost> hosts = new ArrayList<>();
            for (int listener = 0; listener < rig.listeners() && !isOver(); listener++) {
                hosts.add(connected.add(rig.connect(listener, true)));
                hosts.add(connected.add(rig.connect(listener, false)));
            }
            if (isOver()) {
                return;
            }
            List<Io[]> batches = Workload.cycle(rig.volumes(), random);
            for (int turn = 0; turn < cycles * hosts.size() && !isOver(); turn++) {
                WarmUpHost host = hosts.get(turn % hosts.size());
                if (turn < hosts.size()) {
                    run(host, Workload.firstBatch(random));
                    run(host, Workload.largestBatch(rig.volumes(), random));
                }
                for (int i = 0; i < batches.size() && !hasYielded(); i++) {
                    run(host, batches.get(i));
                }
                host.runControlCommands();
            }
            if (hasYielded()) {
                return;
            }
            for (WarmUpHost host : hosts) {
                host.submit(Workload.longBatch(rig.volumes(), random));
                host.await(1);
            }
            hosts.stream().limit(1).forEach(WarmUpHost::shutDown);
        }
    }
}
