package io.blockwire.benchmarks;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The benchmarks {@code engine}, {@code rdma}, {@code iser} and {@code srp}, which measure the RDMA path. Stateless.
 */
final class RdmaBenchmarks {
    private static final String JMH = "org.openjdk.jmh.Main";
    private static final Pattern JMH_SCORE = Pattern.compile("([\\d.]+) +ns/op");

    private RdmaBenchmarks() {}

    /** Runs each case of {@link EngineBenchmark} in a new JVM in every round, and the release's own benchmark too. */
    static void engine(BenchmarkContext context) throws IOException {
        List<String> release = List.of(
                BenchmarkContext.JAVA,
                "-cp",
                Release.build(context).benchmarkClassPath(),
                JMH,
                Release.ENGINE_BENCHMARK);
        compareTimes(
                context,
                "4 KiB of a file, against the release",
                ours(context, "file", 4),
                jmh(context, release, "file"));
        for (int kib : List.of(4, 128)) {
            compareTimes(
                    context,
                    kib + " KiB of ram:, against null:",
                    ours(context, "ram", kib),
                    ours(context, "null", kib));
        }
    }

    private static void compareTimes(
            BenchmarkContext context, String name, Supplier<Double> ours, Supplier<Double> peer) {
        context.report().add(context.paired(ours, peer).compare(name, "ns", false, Double::doubleValue));
    }

    private static Supplier<Double> ours(BenchmarkContext context, String volume, int kib) {
        return jmh(
                context,
                BenchmarkContext.javaCommand(JMH, EngineBenchmark.class.getName(), "-p", "kib=" + kib),
                volume);
    }

    private static Supplier<Double> jmh(BenchmarkContext context, List<String> main, String volume) {
        List<String> command = new ArrayList<>(main);
        command.addAll(List.of("-p", "volume=" + volume, "-f", "1", "-foe", "true", "-wi", "2", "-i", "1"));
        command.addAll(List.of("-r", context.seconds() + "s"));
        return () -> JMH_SCORE
                .matcher(context.start("jmh", BenchmarkContext.ANY_CPU, command)
                        .finish(Duration.ofSeconds(context.seconds())))
                .results()
                .map(score -> Double.valueOf(score.group(1)))
                .toList()
                .getLast();
    }

    static void nvme(BenchmarkContext context, @Nullable String adapter) {
        runInLab(context, adapter, "race-rdma", context.spdk() == null ? List.of("nvmet") : List.of("nvmet", "SPDK"));
    }

    static void iser(BenchmarkContext context, @Nullable String adapter) {
        runInLab(context, adapter, "race-iser", List.of("LIO"));
    }

    static void srp(BenchmarkContext context, @Nullable String adapter) {
        runInLab(context, adapter, "race-srp", List.of("ib_srpt"));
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
