package io.blockwire.benchmarks;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The load generator that runs {@code spdk_nvme_perf}, which polls all of its connections from one thread. Immutable.
 */
record SpdkPerf(BenchmarkContext context, Spdk spdk, int rampSeconds) implements LoadGenerator {
    private static final Pattern TOTAL = Pattern.compile("(?m)^Total +: +([\\d.]+)");
    private static final Pattern TAIL = Pattern.compile("99\\.90000% : +([\\d.]+)us");

    @Override
    public Run run(TargetProcess server, LoadSpec load, int seconds) {
        int queues = Math.min(load.connections(), Limits.IO_QUEUES);
        List<String> command = new ArrayList<>(List.of(
                spdk.program("spdk_nvme_perf"),
                "-L",
                "-c",
                Spdk.mask(BenchmarkContext.LOAD_CPU),
                "-w",
                load.pattern(),
                "-o",
                "" + load.kib() * 1024,
                "-q",
                "" + load.depth() * queues,
                "-P",
                "" + queues,
                "-a",
                "" + rampSeconds,
                "-t",
                "" + seconds));
        if (load.pattern().endsWith("rw")) {
            command.addAll(List.of("-M", "" + load.readPercent()));
        }
        if (load.extra() == LoadSpec.Extra.DIGESTS) {
            command.addAll(List.of("--enable-tcp-hdgst", "--enable-tcp-ddgst"));
        }
        if (load.extra() == LoadSpec.Extra.TLS) {
            command.addAll(
                    List.of("-S", "ssl", "--psk-path", context.tlsKeyFile().toString()));
        }
        for (int host = 0; host < load.connections() / queues; host++) {
            command.addAll(List.of(
                    "-r",
                    "trtype:TCP adrfam:IPv4 traddr:" + TargetProcess.HOST + " trsvcid:" + server.port() + " subnqn:"
                            + Export.DEFAULT_NQN + " hostnqn:" + LoadGenerator.hostNqn(host)));
        }
        ChildProcess perf = context.start("perf", BenchmarkContext.LOAD_CPU, command);
        ChildProcess.sleep(Duration.ofSeconds(rampSeconds + 1L));
        double cpus = perf.cpusDuring(() -> ChildProcess.sleep(Duration.ofSeconds(seconds - 1L)));
        String output = perf.finish(Duration.ZERO);
        return new Run(greatest(TOTAL, output), greatest(TAIL, output), cpus);
    }

    private static double greatest(Pattern figure, String output) {
        return figure.matcher(output)
                .results()
                .mapToDouble(each -> Double.parseDouble(each.group(1)))
                .max()
                .orElseThrow(() -> new FabricException("spdk_nvme_perf gave no result; see perf.log"));
    }
}
