package io.blockwire.benchmarks;

import io.blockwire.fabric.Closer;
import io.blockwire.target.config.Export;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/** iSCSI on loopback against tgt, under libiscsi's {@code iscsi-perf}. Both serve the same file, which is in memory. */
final class IscsiRace {
    private static final Path TGTD = Path.of("/usr/sbin/tgtd");
    private static final List<Integer> TGT_THREADS = List.of(1, 4, 16);
    private static final Pattern AVERAGE = Pattern.compile("iops average (\\d+)");

    private IscsiRace() {}

    static void run(Track track) throws IOException {
        if (!Files.exists(TGTD)) {
            track.report().note("It needs the packages tgt and libiscsi-bin, and root.");
            return;
        }
        Path file = TcpRaces.fill(Files.createTempFile(Path.of("/dev/shm"), "race", ".img"));
        try (Closer servers = new Closer()) {
            List<Server> peers = TGT_THREADS.stream()
                    .map(threads -> tgt(track, servers, file, threads))
                    .toList();
            for (String volume : List.of(TcpRaces.RAM, file.toString())) {
                Server.forgetVolumes(track);
                try (Server ours = Server.ours(track, "iscsi", List.of(), volume)) {
                    race(track, ours.freeze(), peers, volume.equals(TcpRaces.RAM) ? "ram" : "tmpfs");
                }
            }
        } finally {
            Files.delete(file);
        }
    }

    private static void race(Track track, Server ours, List<Server> peers, String volume) {
        for (int depth : List.of(32, 1)) {
            iops(track, ours, depth, 2 * TcpRaces.WARM_UP);
            Server peer = TcpRaces.fastest(peers, each -> iops(track, each, depth, 2));
            track.report().note("The best at depth %d: %s", depth, peer.name());
            Heat<Double> heat = track.heat(
                    () -> iops(track, ours, depth, track.seconds()), () -> iops(track, peer, depth, track.seconds()));
            track.report()
                    .add(heat.compare(
                            volume + ", 4 KiB random read, depth " + depth, "IOPS", true, Double::doubleValue));
        }
        long before = ours.awake(server -> server.process().bytesAllocatedByPollers());
        double reads = iops(track, ours, 32, TcpRaces.WARM_UP) * TcpRaces.WARM_UP;
        long bytes = ours.awake(server -> server.process().bytesAllocatedByPollers()) - before;
        track.report().note("The poller allocated %,d bytes in a login and %,.0f reads", bytes, reads);
    }

    /** tgt keeps LUN 0 for itself. */
    private static double iops(Track track, Server server, int depth, int seconds) {
        String url = "iscsi://" + Server.HOST + ":" + server.port() + "/" + Export.DEFAULT_IQN
                + (server.name().startsWith("tgt") ? "/1" : "/0");
        String output = server.awake(_ -> track.start(
                        "iscsi-perf",
                        Track.LOAD_CPU,
                        List.of("iscsi-perf", "-r", "-b", "8", "-m", "" + depth, "-t", "" + seconds, url))
                .finish(Duration.ofSeconds(seconds)));
        return Double.parseDouble(
                AVERAGE.matcher(output).results().toList().getLast().group(1));
    }

    private static Server tgt(Track track, Closer servers, Path file, int threads) {
        int port = Server.freePort();
        String control = "--control-port=" + port % Short.MAX_VALUE;
        Child daemon = track.start(
                "tgtd-" + threads,
                Track.TARGET_CPU,
                List.of(
                        TGTD.toString(),
                        "--foreground",
                        control,
                        "--nr_iothreads=" + threads,
                        "--iscsi",
                        "portal=" + Server.HOST + ":" + port));
        servers.defer(daemon::close);
        servers.defer(() -> daemon.signal("KILL")); // it ignores a gentler one
        daemon.await(() -> Files.exists(Path.of("/var/run/tgtd/socket." + port % Short.MAX_VALUE)));
        for (String order : List.of(
                "--mode=target --op=new --targetname=" + Export.DEFAULT_IQN,
                "--mode=logicalunit --op=new --lun=1 --backing-store=" + file,
                "--mode=target --op=bind --initiator-address=ALL")) {
            track.start(
                            "tgtadm",
                            Track.LOAD_CPU,
                            List.of(("/usr/sbin/tgtadm " + control + " --tid=1 " + order).split(" ", -1)))
                    .finish(Duration.ZERO);
        }
        return new Server("tgt with " + threads + " I/O threads", daemon, port).freeze();
    }
}
