package io.blockwire.benchmarks;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The targets of one comparison: Blockwire, a peer in each of the configurations that may be its fastest, and any
 * yardsticks, which are the earlier release and the floor. All are frozen except while they are measured. The main
 * thread owns it.
 */
final class Lineup implements Resource {
    /**
     * How long each load runs on a JVM before it is measured. The JIT compilers share the target's one CPU, and the
     * release's need this long to finish compiling.
     */
    static final int WARM_UP_SECONDS = 6;

    private static final int TRIAL_ROUNDS = 2;
    private static final int MAX_FILL_SECONDS = 32;

    private final BenchmarkContext context;
    private final Closer servers = new Closer();
    private final List<TargetProcess> peers = new ArrayList<>();
    private final List<TargetProcess> yardsticks = new ArrayList<>();
    private final TargetProcess ours;

    /** Takes ownership of {@code ours}, as of every target that is added. */
    Lineup(BenchmarkContext context, TargetProcess ours) {
        this.context = context;
        this.ours = servers.add(ours);
        ours.process().await(() -> ours.process().output().contains("I/O path")); // the warm-up has ended
        ours.freeze();
    }

    TargetProcess ours() {
        return ours;
    }

    void addPeer(TargetProcess peer) {
        peers.add(servers.add(peer).freeze());
    }

    /** Adds SPDK's NVMe/TCP target with each combination of the settings, if there is an SPDK. */
    void addSpdk(List<Spdk.Network> networks, Spdk.Bdev... volumes) {
        Spdk spdk = context.spdk();
        if (spdk != null) {
            networks.forEach(
                    network -> Stream.of(volumes).forEach(volume -> addPeer(spdk.serve(context, network, volume))));
        }
    }

    void addYardstick(TargetProcess yardstick) {
        yardsticks.add(servers.add(yardstick).freeze());
    }

    /**
     * Fills every target's RAM volume, with ever longer runs of {@code writes} until one run has written {@code mib}
     * MiB. A page that was never written reads from the kernel's one page of zeroes, which stays in the CPU's cache.
     */
    void fill(LoadGenerator generator, LoadSpec writes, int mib) {
        Stream.of(List.of(ours), yardsticks, peers)
                .flatMap(List::stream)
                .forEach(each -> each.whileRunning(server -> fill(server, generator, writes, mib)));
    }

    private static LoadGenerator.Run fill(TargetProcess server, LoadGenerator generator, LoadSpec writes, int mib) {
        for (int seconds = 1; seconds <= MAX_FILL_SECONDS; seconds *= 2) {
            LoadGenerator.Run run = generator.run(server, writes, seconds);
            if (run.iops() * seconds * writes.kib() >= mib * 1024.0) {
                return run;
            }
        }
        throw new FabricException(server.name() + " is too slow to fill its volume");
    }

    /** Reports IOPS and the 99.9th percentile of each load, and returns the comparisons of IOPS with the peer. */
    List<Comparison> compare(LoadGenerator generator, LoadSpec... loads) {
        List<Comparison> throughputs = new ArrayList<>();
        for (LoadSpec load : loads) {
            Function<TargetProcess, Supplier<LoadGenerator.Run>> runOn =
                    each -> () -> each.whileRunning(server -> generator.run(server, load, context.seconds()));
            Stream.concat(Stream.of(ours), yardsticks.stream())
                    .forEach(each -> each.whileRunning(server -> generator.run(server, load, WARM_UP_SECONDS)));
            // Without a peer, the first yardstick takes its place.
            TargetProcess peer = peers.isEmpty() ? yardsticks.getFirst() : fastestPeer(generator, load);
            List<TargetProcess> others =
                    yardsticks.stream().filter(each -> !each.equals(peer)).toList();
            context.report().note("The peer for %s: %s", load, peer.name());
            List<List<LoadGenerator.Run>> runs = BenchmarkContext.interleave(
                    context.pairs(),
                    Stream.concat(Stream.of(ours, peer, peer), others.stream())
                            .map(runOn)
                            .toList());
            PairedRuns<LoadGenerator.Run> paired = new PairedRuns<>(runs.get(0), runs.get(1), runs.get(2));
            throughputs.add(
                    context.report().add(paired.compare(load.toString(), "IOPS", true, LoadGenerator.Run::iops)));
            if (!Double.isNaN(paired.ours().getFirst().tailUs())) {
                context.report().add(paired.compare(load + ", p99.9", "us", false, LoadGenerator.Run::tailUs));
            }
            for (int i = 0; i < others.size(); i++) {
                context.report()
                        .addYardstick(paired.compareWith(
                                runs.get(3 + i),
                                "  against " + others.get(i).name(),
                                "IOPS",
                                true,
                                LoadGenerator.Run::iops));
            }
        }
        return throughputs;
    }

    /** Runs a few interleaved trials of the peer's configurations, and returns the one with the best single result. */
    private TargetProcess fastestPeer(LoadGenerator generator, LoadSpec load) {
        List<Double> best = BenchmarkContext.interleave(
                        peers.size() == 1 ? 1 : TRIAL_ROUNDS,
                        peers.stream()
                                .<Supplier<Double>>map(peer -> () -> peer.whileRunning(
                                        server -> generator.run(server, load, 1).iops()))
                                .toList())
                .stream()
                .map(Collections::max)
                .toList();
        return peers.get(best.indexOf(Collections.max(best)));
    }

    @Override
    public void close() {
        servers.close();
    }
}
