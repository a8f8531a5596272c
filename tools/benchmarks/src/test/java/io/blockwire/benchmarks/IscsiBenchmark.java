package io.blockwire.benchmarks;

import io.blockwire.fabric.Closer;
import io.blockwire.target.config.Export;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The benchmark {@code iscsi}: Blockwire against tgt on loopback, under libiscsi's {@code iscsi-perf}. tgt serves a
 * file on tmpfs, and Blockwire serves a RAM volume and then the same file. Stateless.
 */
final class IscsiBenchmark {
    private static final Path TGTD = Path.of("/usr/sbin/tgtd");
    private static final List<Integer> TGT_THREADS = List.of(1, 4, 16);
    private static final Pattern AVERAGE = Pattern.compile("iops average (\\d+)");

    private IscsiBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        if (!Files.exists(TGTD)) {
            context.report().note("It needs the packages tgt and libiscsi-bin, and root.");
            return;
        }
        Path file = TcpBenchmarks.fill(Files.createTempFile(Path.of("/dev/shm"), "race", ".img"));
        try (Closer servers = new Closer()) {
            List<TargetProcess> peers = TGT_THREADS.stream()
                    .map(threads -> tgt(context, servers, file, threads))
                    .toList();
            for (String volume : List.of(TcpBenchmarks.RAM, file.toString())) {
                TargetProcess.clearState(context);
                try (TargetProcess ours = TargetProcess.startBlockwire(context, "iscsi", List.of(), volume)) {
                    compare(context, ours.freeze(), peers, volume.equals(TcpBenchmarks.RAM) ? "ram" : "tmpfs");
                }
            }
        } finally {
            Files.delete(file);
        }
    }

    private static void compare(
            BenchmarkContext context, TargetProcess ours, List<TargetProcess> peers, String volume) {
        for (int depth : List.of(32, 1)) {
            iops(context, ours, depth, 2 * TcpBenchmarks.WARM_UP_SECONDS);
            TargetProcess peer = TcpBenchmarks.fastest(peers, each -> iops(context, each, depth, 2));
            context.report().note("The best at depth %d: %s", depth, peer.name());
            PairedRuns<Double> paired = context.paired(
                    () -> iops(context, ours, depth, context.seconds()),
                    () -> iops(context, peer, depth, context.seconds()));
            context.report()
                    .add(paired.compare(
                            volume + ", 4 KiB random read, depth " + depth, "IOPS", true, Double::doubleValue));
        }
        long before = ours.whileRunning(server -> server.process().bytesAllocatedByPollers());
        double reads = iops(context, ours, 32, TcpBenchmarks.WARM_UP_SECONDS) * TcpBenchmarks.WARM_UP_SECONDS;
        long bytes = ours.whileRunning(server -> server.process().bytesAllocatedByPollers()) - before;
        context.report().note("The poller allocated %,d bytes in a login and %,.0f reads", bytes, reads);
    }

    /**
     * Runs {@code iscsi-perf} and returns its IOPS. On tgt it uses LUN 1, because tgt reserves LUN 0 for a controller.
     */
    private static double iops(BenchmarkContext context, TargetProcess server, int depth, int seconds) {
        String url = "iscsi://" + TargetProcess.HOST + ":" + server.port() + "/" + Export.DEFAULT_IQN
                + (server.name().startsWith("tgt") ? "/1" : "/0");
        String output = server.whileRunning(_ -> context.start(
                        "iscsi-perf",
                        BenchmarkContext.LOAD_CPU,
                        List.of("iscsi-perf", "-r", "-b", "8", "-m", "" + depth, "-t", "" + seconds, url))
                .finish(Duration.ofSeconds(seconds)));
        return Double.parseDouble(
                AVERAGE.matcher(output).results().toList().getLast().group(1));
    }

    private static TargetProcess tgt(BenchmarkContext context, Closer servers, Path file, int threads) {
        int port = TargetProcess.freePort();
        String control = "--control-port=" + port % Short.MAX_VALUE;
        ChildProcess daemon = context.start(
                "tgtd-" + threads,
                BenchmarkContext.TARGET_CPU,
                List.of(
                        TGTD.toString(),
                        "--foreground",
                        control,
                        "--nr_iothreads=" + threads,
                        "--iscsi",
                        "portal=" + TargetProcess.HOST + ":" + port));
        servers.defer(daemon::close);
        servers.defer(() -> daemon.signal("KILL")); // tgtd ignores SIGTERM
        daemon.await(() -> Files.exists(Path.of("/var/run/tgtd/socket." + port % Short.MAX_VALUE)));
        for (String arguments : List.of(
                "--mode=target --op=new --targetname=" + Export.DEFAULT_IQN,
                "--mode=logicalunit --op=new --lun=1 --backing-store=" + file,
                "--mode=target --op=bind --initiator-address=ALL")) {
            context.start(
                            "tgtadm",
                            BenchmarkContext.LOAD_CPU,
                            List.of(("/usr/sbin/tgtadm " + control + " --tid=1 " + arguments).split(" ", -1)))
                    .finish(Duration.ZERO);
        }
        return new TargetProcess("tgt with " + threads + " I/O threads", daemon, port).freeze();
    }
}
