package io.blockwire.benchmarks;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.testing.ProviderFixture;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The races over NVMe/TCP on loopback. */
final class TcpRaces {
    static final int VOLUME_MIB = 512;
    static final String RAM = "ram:" + VOLUME_MIB + "M";

    private static final int MANY = 256;
    private static final int QUALIFYING_ROUNDS = 3;

    /** Seconds of each load before any counts: our compilers share the target's one CPU. */
    static final int WARM_UP = 6;

    private TcpRaces() {}

    static void ram(Track track) {
        try (Closer servers = new Closer()) {
            Server ours = servers.add(Server.ours(track, RAM)).freeze();
            List<Server> peers = peers(track, servers, Spdk.FOR_RAM, List.of(Spdk.Volume.ram(VOLUME_MIB)));
            race(
                    track,
                    ours,
                    peers,
                    List.of(Load.READS, Load.WRITES, Load.LONE_READS, Load.LARGE_READS, Load.LARGE_WRITES));
        }
    }

    static void file(Track track) throws IOException {
        Path file = filledFile(track);
        try (Closer servers = new Closer()) {
            Server ours = servers.add(Server.ours(track, file.toString())).freeze();
            track.report()
                    .note(
                            "%s",
                            ours.process()
                                    .output()
                                    .lines()
                                    .filter(line -> line.startsWith("namespace"))
                                    .findFirst()
                                    .orElseThrow());
            List<Server> peers = peers(
                    track,
                    servers,
                    Spdk.FOR_FILES,
                    List.of(Spdk.Volume.file("aio", file), Spdk.Volume.file("uring", file)));
            race(track, ours, peers, List.of(Load.READS, Load.WRITES, Load.LONE_READS));
        } finally {
            Files.delete(file);
        }
    }

    /** It has no holes, so every read goes to the disk. All targets take turns on it. */
    static Path filledFile(Track track) throws IOException {
        return fill(track.folder().resolve("volume.img"));
    }

    static Path fill(Path file) throws IOException {
        byte[] piece = ProviderFixture.randomBytes(1 << 20, 1);
        try (FileOutputStream out = new FileOutputStream(file.toFile())) {
            for (int i = 0; i < VOLUME_MIB; i++) {
                out.write(piece);
            }
            out.getFD().sync();
        }
        return file;
    }

    private static List<Server> peers(
            Track track, Closer servers, List<Spdk.Network> networks, List<Spdk.Volume> volumes) {
        Spdk spdk = track.spdk();
        return spdk == null
                ? List.of()
                : networks.stream()
                        .flatMap(network -> volumes.stream()
                                .map(volume -> servers.add(spdk.serve(track, network, volume))
                                        .freeze()))
                        .toList();
    }

    private static void race(Track track, Server ours, List<Server> peers, List<Load> loads) {
        Generator generator = track.generator();
        // Each block is written once, so that no read finds a page that was never touched.
        Stream.concat(Stream.of(ours), peers.stream())
                .forEach(each -> each.awake(server -> generator.run(server, Load.LARGE_WRITES, 2)));
        // All loads come before any counts: on one CPU, a late compilation shows in the 99.9th percentile.
        loads.forEach(load -> ours.awake(server -> generator.run(server, load, WARM_UP)));
        List<Comparison> throughputs = new ArrayList<>();
        for (Load load : loads) {
            Function<Server, Supplier<Generator.Run>> runOn =
                    each -> () -> each.awake(server -> generator.run(server, load, track.seconds()));
            ours.awake(server -> generator.run(server, load, WARM_UP));
            if (peers.isEmpty()) {
                List<Generator.Run> runs = Track.interleave(track.pairs(), List.of(runOn.apply(ours)))
                        .getFirst();
                track.report()
                        .note("%s: %s IOPS", load, Quartiles.of(runs.stream().mapToDouble(Generator.Run::iops)));
                continue;
            }
            Server peer = fastest(
                    peers,
                    each -> each.awake(server -> generator.run(server, load, 1)).iops());
            track.report().note("SPDK's best for %s: %s", load, peer.name());
            Heat<Generator.Run> heat = track.heat(runOn.apply(ours), runOn.apply(peer));
            throughputs.add(track.report().add(heat.compare(load.toString(), "IOPS", true, Generator.Run::iops)));
            track.report().add(heat.compare(load + ", p99.9", "us", false, Generator.Run::tailUs));
        }
        if (throughputs.size() > 1) {
            track.report().note("IOPS, geometric mean: %.2f", Comparison.geometricMean(throughputs));
        }
    }

    static Server fastest(List<Server> peers, ToDoubleFunction<Server> trial) {
        List<Double> best = Track.interleave(
                        QUALIFYING_ROUNDS,
                        peers.stream()
                                .<Supplier<Double>>map(peer -> () -> trial.applyAsDouble(peer))
                                .toList())
                .stream()
                .map(Collections::max)
                .toList();
        return peers.get(best.indexOf(Collections.max(best)));
    }

    /** The target is ours, as the faster one leaves more of the race to the initiators. */
    static void initiator(Track track) {
        Spdk spdk = track.spdk();
        if (spdk == null) {
            track.report().note("It needs --spdk.");
            return;
        }
        try (Server server = Server.ours(track, "null:" + VOLUME_MIB + "M")) {
            for (Load load : List.of(Load.READS, Load.WRITES)) {
                track.generator().run(server, load, WARM_UP);
                Heat<Generator.Run> heat = track.heat(
                        () -> new OurBench(track).run(server, load, track.seconds()),
                        () -> new SpdkPerf(track, spdk, 1).run(server, load, track.seconds()));
                track.report().add(heat.compare(load.toString(), "IOPS", true, Generator.Run::iops));
                track.report().add(heat.compare(load + ", CPU per I/O", "us", false, Generator.Run::cpuUsPerIo));
            }
        }
    }

    /** With the default queues, four connections hold 512 commands. That leaves two for each of 256. */
    static void connections(Track track) {
        Load many = new Load("randread", 4, 2, MANY);
        try (Closer servers = new Closer()) {
            Server ours = servers.add(Server.ours(track, RAM));
            againstFour(track, ours, many);
            noteShares(track, ours, many);
            ours.freeze();
            race(
                    track,
                    ours,
                    peers(track, servers, Spdk.FOR_MANY, List.of(Spdk.Volume.ram(VOLUME_MIB))),
                    List.of(many));
        }
        try (Server deep = Server.ours(track, "--queue-depth=1024", "--pool-size=3G", RAM)) {
            againstFour(track, deep, new Load("randread", 4, 16, MANY));
        }
    }

    /** The peer here is four connections of the same total depth. */
    private static void againstFour(Track track, Server server, Load many) {
        Load few = new Load(many.pattern(), many.kib(), many.depth() * MANY / 4, 4);
        Generator generator = track.generator();
        Stream.of(Load.LARGE_WRITES, few, many).forEach(load -> generator.run(server, load, WARM_UP));
        Heat<Generator.Run> heat = track.heat(
                () -> generator.run(server, many, track.seconds()), () -> generator.run(server, few, track.seconds()));
        String name = MANY + " against 4, total depth " + many.depth() * MANY;
        track.report().add(heat.compare(name, "IOPS", true, Generator.Run::iops));
    }

    private static void noteShares(Track track, Server server, Load load) {
        CompletableFuture<?> loading =
                CompletableFuture.runAsync(() -> track.generator().run(server, load, 12), Thread::startVirtualThread);
        Child.rest(Duration.ofSeconds(9));
        LongSummaryStatistics served = Server.status(track)
                .get("connections")
                .valueStream()
                .filter(connection -> connection.get("qid").asInt() > 0)
                .mapToLong(connection -> connection.get("commands").asLong())
                .summaryStatistics();
        loading.join();
        track.report()
                .note(
                        "Of %d connections, the least served had %.2f of the mean, and the most %.2f",
                        served.getCount(),
                        served.getMin() / served.getAverage(),
                        served.getMax() / served.getAverage());
    }
}
