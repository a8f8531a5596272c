package io.blockwire.benchmarks;

import io.blockwire.target.config.Export;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;

/** How closely limits hold under a flood, and what a limited flood costs a host that has no limit. */
final class TenantRace {
    private static final String CONFIGURATION = """
            [host.iops]
            nqn = 'nqn.2026-12.io.blockwire:iops'
            iops = 5000
            [host.bandwidth]
            nqn = 'nqn.2026-12.io.blockwire:bandwidth'
            bandwidth = '100M'
            [export.default]
            allow-any-host = true
            [export.default.volume.1]
            source = 'ram:512M'
            [export.default.volume.2]
            source = 'ram:512M'
            iops = 20000
            [export.default.volume.3]
            source = 'ram:512M'
            bandwidth = '200M'
            """;
    private static final Load FLOOD = new Load("randread", 4, 128, 4);
    private static final Load LARGE_FLOOD = new Load("write", 128, 32, 4);
    private static final int FLOOD_SECONDS = 3600;

    private TenantRace() {}

    static void run(Track track) throws IOException {
        try (Server ours = Server.configured(track, Track.TARGET_CPU, CONFIGURATION)) {
            host(track, "free", 1).run(ours, Load.WRITES, TcpRaces.WARM_UP);
            hold(track, "a host's 5,000 IOPS", host(track, "iops", 1).run(ours, FLOOD, track.seconds()), 5000);
            hold(
                    track,
                    "a host's 100 MiB/s",
                    host(track, "bandwidth", 1).run(ours, LARGE_FLOOD, track.seconds()),
                    100 * 8);
            hold(track, "a volume's 20,000 IOPS", host(track, "free", 2).run(ours, FLOOD, track.seconds()), 20_000);
            hold(
                    track,
                    "a volume's 200 MiB/s",
                    host(track, "free", 3).run(ours, LARGE_FLOOD, track.seconds()),
                    200 * 8);
            beside(track, ours, "iops", FLOOD, "beside a flood held to 5,000 IOPS");
            beside(track, ours, "bandwidth", LARGE_FLOOD, "beside a flood held to 100 MiB/s");
        }
    }

    private static OurBench host(Track track, String name, int nsid) {
        return new OurBench(track, Export.NQN_PREFIX + name, nsid);
    }

    private static void hold(Track track, String limit, Generator.Run run, int iops) {
        track.report().note("A flood gets %.3f of %s", run.iops() / iops, limit);
    }

    /** The flood is frozen outside its turns, so that its start disturbs none of them. */
    private static void beside(Track track, Server ours, String flooder, Load load, String name) {
        Supplier<Generator.Run> quiet =
                () -> host(track, "free", 1).run(ours, new Load("randread", 4, 4, 1), track.seconds());
        try (Child flood = host(track, flooder, 1).start("flood", ours, load, FLOOD_SECONDS)) {
            Child.rest(Duration.ofSeconds(3L * TcpRaces.WARM_UP));
            flood.signal("STOP");
            Heat<Generator.Run> heat = track.heat(
                    () -> {
                        flood.signal("CONT");
                        Generator.Run run = quiet.get();
                        flood.signal("STOP");
                        return run;
                    },
                    quiet);
            long before = commands(track, flooder);
            flood.signal("CONT");
            Child.rest(Duration.ofSeconds(2));
            if (commands(track, flooder) == before) {
                throw new IllegalStateException("the flood has ended; see flood.log");
            }
            track.report().add(heat.compare(name, "IOPS", true, Generator.Run::iops));
        }
    }

    private static long commands(Track track, String host) {
        return Server.status(track)
                .get("connections")
                .valueStream()
                .filter(connection -> connection.get("host").asText().endsWith(host))
                .mapToLong(connection -> connection.get("commands").asLong())
                .sum();
    }
}
