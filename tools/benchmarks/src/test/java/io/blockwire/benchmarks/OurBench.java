package io.blockwire.benchmarks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** {@code blockwire bench}, which has a thread for each connection. */
record OurBench(Track track, String host, int nsid) implements Generator {
    /** Its compilers share its CPU, and need that long. */
    private static final int RAMP_SECONDS = 4;

    OurBench(Track track) {
        this(track, Export.NQN_PREFIX + "race", 1);
    }

    Child start(String name, Server server, Load load, int seconds) {
        List<String> command = new ArrayList<>(List.of(
                Track.LAUNCHER,
                "bench",
                "--output-format=json",
                "--force",
                "--host-nqn=" + host,
                "--filename=" + server.uri(nsid),
                "--rw=" + load.pattern(),
                "--bs=" + load.kib() + "k",
                "--iodepth=" + load.depth(),
                "--ramp_time=" + RAMP_SECONDS,
                "--runtime=" + seconds,
                "--time_based",
                "--norandommap",
                "--group_reporting"));
        for (int left = load.connections(); left > 0; left -= Limits.IO_QUEUES) {
            command.addAll(List.of("--name=job" + left, "--numjobs=" + Math.min(left, Limits.IO_QUEUES)));
        }
        return track.start(name, Track.LOAD_CPU, command);
    }

    @Override
    public Run run(Server server, Load load, int seconds) {
        Child bench = start("bench", server, load, seconds);
        Child.rest(Duration.ofSeconds(RAMP_SECONDS + 1L));
        double cpus = bench.cpusDuring(() -> Child.rest(Duration.ofSeconds(seconds - 1L)));
        JsonNode job = parse(bench.finish(Duration.ZERO))
                .at("/jobs/0/" + load.pattern().replace("rand", ""));
        return new Run(
                job.get("iops").asDouble(),
                job.at("/clat_ns/percentile/99.900000").asDouble() / 1e3,
                cpus);
    }

    static JsonNode parse(String output) {
        try {
            return new ObjectMapper().readTree(output.substring(output.indexOf('{')));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
