package io.blockwire.benchmarks;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** The races of the RDMA path. */
final class RdmaRaces {
    private RdmaRaces() {}

    static void engine(Track track) throws IOException, RunnerException {
        Options options = new OptionsBuilder()
                .include(EngineBenchmark.class.getName())
                .output(track.folder().resolve("jmh.log").toString())
                .shouldFailOnError(true)
                .build();
        Optional<Comparison> first = track.report().saved().stream()
                .filter(results -> results.race().equals("ram"))
                .flatMap(results -> results.comparisons().stream())
                .findFirst();
        for (RunResult run : new Runner(options).run()) {
            Result<?> time = run.getPrimaryResult();
            track.report()
                    .note(
                            "4 KiB read of %s: %.0f +- %.0f ns%s",
                            run.getParams().getParam("volume"),
                            time.getScore(),
                            time.getScoreError(),
                            first.map(row -> String.format(
                                            Locale.ROOT,
                                            "; %.3f of SPDK's %.0f ns in `ram`",
                                            time.getScore() * row.peer() / 1e9,
                                            1e9 / row.peer()))
                                    .orElse(""));
        }
    }

    static void nvme(Track track, @Nullable String adapter) {
        underLinux(track, adapter, "race-rdma", track.spdk() == null ? List.of("nvmet") : List.of("nvmet", "SPDK"));
    }

    static void iser(Track track, @Nullable String adapter) {
        underLinux(track, adapter, "race-iser", List.of("LIO"));
    }

    /** The lab's scenario does the runs, and writes a line of depth, entrant and IOPS for each. */
    private static void underLinux(Track track, @Nullable String adapter, String scenario, List<String> peers) {
        ProcessBuilder lab = new ProcessBuilder(
                new ArrayList<>(List.of(Track.ROOT.resolve("tools/lab/lab").toString(), scenario)));
        if (adapter != null) {
            lab.command().addAll(List.of("--adapter", adapter));
        }
        lab.environment()
                .putAll(Map.of(
                        "LAB_PAIRS",
                        "" + track.pairs(),
                        "LAB_SECONDS",
                        "" + track.seconds(),
                        "LAB_SPDK",
                        track.spdk() == null ? "" : track.spdk().folder().toString()));
        new Child(lab, track.folder().resolve("lab.log"))
                .finish(Duration.ofMinutes(30).plusSeconds(20L * track.pairs() * track.seconds()));
        Map<String, List<Double>> runs = Child.read(Track.ROOT.resolve("target/lab/race.runs"))
                .lines()
                .collect(Collectors.groupingBy(
                        line -> line.substring(0, line.lastIndexOf(' ')),
                        Collectors.mapping(
                                line -> Double.valueOf(line.substring(line.lastIndexOf(' '))), Collectors.toList())));
        for (String peer : peers) {
            for (String depth : List.of("1", "32")) {
                Heat<Double> heat = new Heat<>(
                        runs.get(depth + " ours"),
                        runs.get(depth + " " + peer),
                        runs.get(depth + " " + peer + "-again"));
                track.report()
                        .add(heat.compare(
                                (adapter == null ? "EMULATED, " : "") + "against " + peer + ", depth " + depth,
                                "IOPS",
                                true,
                                Double::doubleValue));
            }
        }
    }
}
