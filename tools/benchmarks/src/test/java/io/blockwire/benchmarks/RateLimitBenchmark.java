package io.blockwire.benchmarks;

import io.blockwire.target.config.Export;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * The benchmark {@code tenants}: how closely rate limits hold when a host floods the target, and how much such a host
 * slows another host that has no limit. Stateless.
 */
final class RateLimitBenchmark {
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
    private static final LoadSpec FLOOD = new LoadSpec("randread", 4, 128, 4);
    private static final LoadSpec LARGE_FLOOD = new LoadSpec("write", 128, 32, 4);
    private static final int FLOOD_SECONDS = 3600;

    private RateLimitBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        try (TargetProcess ours = TargetProcess.startWithConfig(context, BenchmarkContext.TARGET_CPU, CONFIGURATION)) {
            host(context, "free", 1).run(ours, LoadSpec.WRITES, Lineup.WARM_UP_SECONDS);
            reportAccuracy(
                    context, "a host's 5,000 IOPS", host(context, "iops", 1).run(ours, FLOOD, context.seconds()), 5000);
            reportAccuracy(
                    context,
                    "a host's 100 MiB/s",
                    host(context, "bandwidth", 1).run(ours, LARGE_FLOOD, context.seconds()),
                    100 * 8);
            reportAccuracy(
                    context,
                    "a volume's 20,000 IOPS",
                    host(context, "free", 2).run(ours, FLOOD, context.seconds()),
                    20_000);
            reportAccuracy(
                    context,
                    "a volume's 200 MiB/s",
                    host(context, "free", 3).run(ours, LARGE_FLOOD, context.seconds()),
                    200 * 8);
            measureInterference(context, ours, "iops", FLOOD, "beside a flood held to 5,000 IOPS");
            measureInterference(context, ours, "bandwidth", LARGE_FLOOD, "beside a flood held to 100 MiB/s");
        }
    }

    private static BlockwireBench host(BenchmarkContext context, String name, int nsid) {
        return new BlockwireBench(context, Export.NQN_PREFIX + name, nsid);
    }

    private static void reportAccuracy(BenchmarkContext context, String limit, LoadGenerator.Run run, int iops) {
        context.report().note("A flood gets %.3f of %s", run.iops() / iops, limit);
    }

    /**
     * Compares an unlimited host's IOPS with and without a flood. The flooding process is paused with SIGSTOP instead
     * of being restarted, so that its start-up disturbs no run.
     */
    private static void measureInterference(
            BenchmarkContext context, TargetProcess ours, String flooder, LoadSpec load, String name) {
        Supplier<LoadGenerator.Run> quiet =
                () -> host(context, "free", 1).run(ours, new LoadSpec("randread", 4, 4, 1), context.seconds());
        try (ChildProcess flood = host(context, flooder, 1).start("flood", ours, load, FLOOD_SECONDS)) {
            ChildProcess.sleep(Duration.ofSeconds(3L * Lineup.WARM_UP_SECONDS));
            flood.signal("STOP");
            PairedRuns<LoadGenerator.Run> paired = context.paired(
                    () -> {
                        flood.signal("CONT");
                        LoadGenerator.Run run = quiet.get();
                        flood.signal("STOP");
                        return run;
                    },
                    quiet);
            long before = commands(context, flooder);
            flood.signal("CONT");
            ChildProcess.sleep(Duration.ofSeconds(2));
            if (commands(context, flooder) == before) {
                throw new IllegalStateException("the flood has ended; see flood.log");
            }
            context.report().add(paired.compare(name, "IOPS", true, LoadGenerator.Run::iops));
        }
    }

    private static long commands(BenchmarkContext context, String host) {
        return TargetProcess.status(context)
                .get("connections")
                .valueStream()
                .filter(connection -> connection.get("host").asText().endsWith(host))
                .mapToLong(connection -> connection.get("commands").asLong())
                .sum();
    }
}
