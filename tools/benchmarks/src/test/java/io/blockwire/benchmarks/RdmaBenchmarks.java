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

/** The benchmarks {@code engine}, {@code rdma} and {@code iser}, which measure the RDMA path. Stateless. */
final class RdmaBenchmarks {
    private RdmaBenchmarks() {}

    static void engine(BenchmarkContext context) throws IOException, RunnerException {
        Options options = new OptionsBuilder()
                .include(EngineBenchmark.class.getName())
                .output(context.folder().resolve("jmh.log").toString())
                .shouldFailOnError(true)
                .build();
        Optional<Comparison> first = context.report().saved().stream()
                .filter(results -> results.race().equals("ram"))
                .flatMap(results -> results.comparisons().stream())
                .findFirst();
        for (RunResult run : new Runner(options).run()) {
            Result<?> time = run.getPrimaryResult();
            context.report()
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

    static void nvme(BenchmarkContext context, @Nullable String adapter) {
        runInLab(context, adapter, "race-rdma", context.spdk() == null ? List.of("nvmet") : List.of("nvmet", "SPDK"));
    }

    static void iser(BenchmarkContext context, @Nullable String adapter) {
        runInLab(context, adapter, "race-iser", List.of("LIO"));
    }

    /**
     * Runs a scenario of {@code tools/lab/lab}, and reports the comparisons. For each run, the scenario writes one line
     * with the queue depth, the target and the IOPS.
     */
    private static void runInLab(
            BenchmarkContext context, @Nullable String adapter, String scenario, List<String> peers) {
        ProcessBuilder lab = new ProcessBuilder(new ArrayList<>(
                List.of(BenchmarkContext.ROOT.resolve("tools/lab/lab").toString(), scenario)));
        if (adapter != null) {
            lab.command().addAll(List.of("--adapter", adapter));
        }
        lab.environment()
                .putAll(Map.of(
                        "LAB_PAIRS",
                        "" + context.pairs(),
                        "LAB_SECONDS",
                        "" + context.seconds(),
                        "LAB_SPDK",
                        context.spdk() == null ? "" : context.spdk().folder().toString()));
        new ChildProcess(lab, context.folder().resolve("lab.log"))
                .finish(Duration.ofMinutes(30).plusSeconds(20L * context.pairs() * context.seconds()));
        Map<String, List<Double>> runs = ChildProcess.read(BenchmarkContext.ROOT.resolve("target/lab/race.runs"))
                .lines()
                .collect(Collectors.groupingBy(
                        line -> line.substring(0, line.lastIndexOf(' ')),
                        Collectors.mapping(
                                line -> Double.valueOf(line.substring(line.lastIndexOf(' '))), Collectors.toList())));
        for (String peer : peers) {
            for (String depth : List.of("1", "32")) {
                PairedRuns<Double> paired = new PairedRuns<>(
                        runs.get(depth + " ours"),
                        runs.get(depth + " " + peer),
                        runs.get(depth + " " + peer + "-again"));
                context.report()
                        .add(paired.compare(
                                (adapter == null ? "EMULATED, " : "") + "against " + peer + ", depth " + depth,
                                "IOPS",
                                true,
                                Double::doubleValue));
            }
        }
    }
}
