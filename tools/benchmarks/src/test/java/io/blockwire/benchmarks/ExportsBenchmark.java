package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The benchmark {@code exports}, which measures a daemon with the most exports that it allows, each with one file
 * volume: its idle CPU, the size of its metrics, and the time that the operator's commands take. Stateless.
 */
final class ExportsBenchmark {
    /** The time for the JVM's compilers to finish, and for each image that was written to get its watch again. */
    private static final Duration SETTLING = Duration.ofSeconds(30);

    /** /proc counts CPU time in steps of 10 ms, which in this time are 0.02% of a core. */
    private static final Duration MEASURING = Duration.ofSeconds(60);

    private static final int BLOCK = 4096;

    private ExportsBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        Path folder = context.folder().resolve("exports");
        delete(folder);
        try {
            int port = TargetProcess.freePort();
            configure(folder, port);
            try (ChildProcess daemon = serve(context, folder, "creating the images")) {
                measureIdle(context, daemon, "online");
                writeAndReadEveryVolume(port);
                measureIdle(context, daemon, "online, after I/O on each");
                measureMetrics(context, daemon);
                for (String command : List.of("status", "status --json", "top --count=1", "reload")) {
                    measureCommand(context, folder, command);
                }
            }
            Files.move(folder.resolve("images"), folder.resolve("away"));
            try (ChildProcess daemon = serve(context, folder, "without the images' folder")) {
                assertThat(daemon.output()).contains("offline");
                measureIdle(context, daemon, "offline");
            }
        } finally {
            delete(folder);
        }
    }

    private static void configure(Path folder, int port) throws IOException {
        Files.createDirectories(folder.resolve("images"));
        Path fragments = Files.createDirectories(folder.resolve("blockwire.d"));
        Files.writeString(
                folder.resolve("blockwire.toml"), "listen = ['nvme+tcp://" + TargetProcess.HOST + ":" + port + "']\n");
        for (int i = 0; i < Limits.EXPORTS; i++) {
            Files.writeString(fragments.resolve(i + ".toml"), """
                    [export.e%1$d]
                    allow-any-host = true
                    volume.1 = { source = '%2$s/images/%1$d.img', size = '1G' }
                    """.formatted(i, folder));
        }
    }

    private static ChildProcess serve(BenchmarkContext context, Path folder, String circumstance) {
        long startNs = System.nanoTime();
        ChildProcess daemon = context.start(
                "blockwire",
                BenchmarkContext.ANY_CPU,
                List.of(
                        BenchmarkContext.LAUNCHER,
                        "serve",
                        "--config=" + folder.resolve("blockwire.toml"),
                        "--state-dir=" + folder.resolve("state"),
                        "--metrics=" + TargetProcess.HOST + ":0"));
        daemon.await(() -> daemon.output().lines().anyMatch("ready"::equals));
        context.report()
                .note("Start with %,d exports, %s: %.1f s", Limits.EXPORTS, circumstance, secondsSince(startNs));
        return daemon;
    }

    private static void measureIdle(BenchmarkContext context, ChildProcess daemon, String state) {
        ChildProcess.sleep(SETTLING);
        double cpus = daemon.cpusDuring(() -> ChildProcess.sleep(MEASURING));
        context.report().note("Idle, with all volumes %s: %.2f%% of a core", state, 100 * cpus);
    }

    private static void writeAndReadEveryVolume(int port) throws IOException {
        try (Initiator initiator = Initiator.builder().build()) {
            for (int i = 0; i < Limits.EXPORTS; i++) {
                try (BlockDevice device = initiator.open(
                        "nvme+tcp://" + TargetProcess.HOST + ":" + port + "/" + Export.NQN_PREFIX + "e" + i + "/1")) {
                    device.write(0, new byte[BLOCK]);
                    device.read(0, new byte[BLOCK]);
                }
            }
        }
    }

    private static void measureMetrics(BenchmarkContext context, ChildProcess daemon) throws IOException {
        String prefix = "metrics at ";
        String url = daemon.output()
                .lines()
                .filter(line -> line.startsWith(prefix))
                .findFirst()
                .orElseThrow()
                .substring(prefix.length());
        for (String suffix : List.of("", "/compact")) {
            long startNs = System.nanoTime();
            try (InputStream in = URI.create(url + suffix)
                    .toURL()
                    .openConnection(Proxy.NO_PROXY)
                    .getInputStream()) {
                double megabytes = in.readAllBytes().length / 1e6;
                context.report().note("/metrics%s: %.2f MB, in %.1f s", suffix, megabytes, secondsSince(startNs));
            }
        }
    }

    private static void measureCommand(BenchmarkContext context, Path folder, String command) {
        long startNs = System.nanoTime();
        context.start(
                        "command",
                        BenchmarkContext.ANY_CPU,
                        Stream.of(
                                        Stream.of(BenchmarkContext.LAUNCHER),
                                        Stream.of(command.split(" ", -1)),
                                        Stream.of("--state-dir=" + folder.resolve("state")))
                                .flatMap(words -> words)
                                .toList())
                .finish(Duration.ZERO);
        context.report().note("blockwire %s: %.1f s", command, secondsSince(startNs));
    }

    private static double secondsSince(long startNs) {
        return (System.nanoTime() - startNs) / 1e9;
    }

    private static void delete(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(Files.createDirectories(folder))) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        }
    }
}
