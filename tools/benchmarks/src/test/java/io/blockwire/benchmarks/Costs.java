package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.target.config.Limits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** What the target takes when nobody races it: CPU at rest, time to start, and memory. */
final class Costs {
    private static final int IDLE_HOSTS = 8;
    private static final int IDLE_SECONDS = 20;
    private static final int LOAD_MINUTES = 10;
    private static final int CROWD_STEP = 500;
    private static final int CROWD = 2000;

    private Costs() {}

    static void idle(Track track) throws DeviceException {
        try (Closer servers = new Closer()) {
            Server ours = servers.add(Server.ours(track, TcpRaces.RAM));
            track.generator().run(ours, Load.LONE_READS, 8);
            rest(track, ours);
            ours.freeze();
            if (track.spdk() != null) {
                rest(track, servers.add(track.spdk().serve(track, Spdk.PLAIN, Spdk.Volume.ram(TcpRaces.VOLUME_MIB))));
            }
        }
    }

    /** The hosts send their keep-alives all the while. */
    private static void rest(Track track, Server server) throws DeviceException {
        try (Initiator initiator = Initiator.builder().build();
                Closer hosts = new Closer()) {
            PolledQueue queue = null;
            for (int i = 0; i < IDLE_HOSTS; i++) {
                BlockDevice device = initiator.open(server.uri());
                hosts.defer(device::close);
                queue = device.openQueue(1, Memory.PAGE);
                hosts.defer(queue::close);
            }
            PolledQueue last = queue;
            boolean _ = Numa.pin(Track.LOAD_CPU);
            paced(last, 50_000, Duration.ZERO);
            double idle = server.process().cpusDuring(() -> Child.rest(Duration.ofSeconds(IDLE_SECONDS)));
            double trickle = server.process().cpusDuring(() -> paced(last, 10_000, Duration.ofMillis(1)));
            track.report()
                    .note(
                            "%s: %.2f%% of a core with %d idle hosts, %.1f%% at 1,000 IOPS;"
                                    + " the first read after a second's rest takes %s us",
                            server.name(),
                            100 * idle,
                            IDLE_HOSTS,
                            100 * trickle,
                            paced(last, track.pairs(), Duration.ofSeconds(1)));
        }
    }

    /** Reads at fixed intervals, and returns their latencies in microseconds. It spins for each answer. */
    private static Quartiles paced(PolledQueue queue, int count, Duration interval) {
        long beganNs = System.nanoTime();
        return Quartiles.of(IntStream.rangeClosed(1, count).mapToDouble(i -> {
            LockSupport.parkNanos(beganNs + i * interval.toNanos() - System.nanoTime());
            long startNs = System.nanoTime();
            queue.read(0, 0, Memory.PAGE, 0);
            while (queue.poll((_, status) -> assertThat(status).isZero()) == 0) {
                Thread.onSpinWait();
            }
            return (System.nanoTime() - startNs) / 1e3;
        }));
    }

    /** Both have served the file before, as after a reboot or an upgrade. */
    static void start(Track track) throws IOException {
        Path file = TcpRaces.filledFile(track);
        try {
            Server.forgetVolumes(track);
            Supplier<Double> ours = () -> millisToStart(() -> Server.ours(track, List.of(), file.toString()));
            track.report().note("The first start, which records the volume, took %.0f ms", ours.get());
            Spdk spdk = track.spdk();
            if (spdk != null) {
                Heat<Double> heat = track.heat(
                        ours,
                        () -> millisToStart(() -> spdk.serve(track, Spdk.DEFAULTS, Spdk.Volume.file("aio", file))));
                track.report().add(heat.compare("time to ready", "ms", false, Double::doubleValue));
            }
        } finally {
            Files.delete(file);
        }
    }

    private static double millisToStart(Supplier<Server> start) {
        long startNs = System.nanoTime();
        try (Server _ = start.get()) {
            return (System.nanoTime() - startNs) / 1e6;
        }
    }

    /** A minute each of reads and writes in turn, so hosts come and go too. */
    static void memory(Track track) {
        Path collections = track.folder().resolve("gc.log");
        Server.forgetVolumes(track);
        try (Server server = Server.ours(track, List.of("-Xlog:gc:file=" + collections), TcpRaces.RAM)) {
            LongSupplier pauses = () -> Child.read(collections)
                    .lines()
                    .filter(line -> line.contains("Pause"))
                    .count();
            long before = pauses.getAsLong();
            List<Long> resident = new ArrayList<>();
            for (int minute = 0; minute < LOAD_MINUTES; minute++) {
                track.generator().run(server, minute % 2 == 0 ? Load.WRITES : Load.READS, 60);
                resident.add(Math.round(server.process().residentBesideHugeMappings()));
            }
            track.report().note("MiB beside the pool and the RAM volume, after each minute of full load: %s", resident);
            track.report().note("Collections in those %d minutes: %d", LOAD_MINUTES, pauses.getAsLong() - before);
        }
    }

    /** Hosts of one admin queue and four I/O queues of the full depth. The default pool has no room for so many. */
    static void crowd(Track track) throws DeviceException {
        try (Server server = Server.ours(track, "--pool-size=3G", TcpRaces.RAM);
                Initiator initiator = Initiator.builder().build();
                Closer hosts = new Closer()) {
            double before = server.process().residentBesideHugeMappings();
            for (int connections = 0; connections < CROWD; ) {
                BlockDevice device = initiator.open(server.uri());
                hosts.defer(device::close);
                for (int i = 0; i < 4; i++) {
                    PolledQueue queue = device.openQueue(Limits.DEFAULT_QUEUE_DEPTH - 1, Memory.PAGE);
                    hosts.defer(queue::close);
                    paced(queue, 1, Duration.ZERO);
                }
                connections += 5;
                if (connections % CROWD_STEP == 0) {
                    JsonNode status = Server.status(track);
                    int count = status.get("connections").size();
                    track.report()
                            .note(
                                    "%,d connections: each takes %d KiB of the pool, and %.0f KiB beside it",
                                    count,
                                    status.at("/pools/0/queue_bytes").asLong() / count / 1024,
                                    (server.process().residentBesideHugeMappings() - before) * 1024 / count);
                }
            }
        }
    }
}
