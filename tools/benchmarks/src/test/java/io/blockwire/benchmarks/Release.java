package io.blockwire.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** An earlier release of Blockwire, built from this repository's history as a yardstick. Immutable. */
record Release(Path checkout) {
    static final String COMMIT = "413a8eb";
    static final String ENGINE_BENCHMARK = "io.blockwire.tools.race.EngineBenchmark";

    private static final Duration BUILD_TIME = Duration.ofMinutes(10);

    /** Builds the release in the benchmarks' output folder, unless an earlier run has. */
    static Release build(BenchmarkContext context) throws IOException {
        Path checkout = Files.createDirectories(context.folder().resolve("release-" + COMMIT));
        Path built = checkout.resolve("built");
        if (!Files.exists(built)) {
            String archive = checkout.resolve("source.tar").toString();
            run(context, "git", "-C", BenchmarkContext.ROOT.toString(), "archive", "--output=" + archive, COMMIT);
            run(context, "tar", "-xf", archive, "-C", checkout.toString());
            // The release's engine benchmark does not start as it is: its stub listener lacks one method.
            Path stub = checkout.resolve("tools/src/test/java/io/blockwire/tools/race/IdleProvider.java");
            String answers = "stub(Listener.class, Map.of(";
            Files.writeString(
                    stub, Files.readString(stub).replace(answers, answers + "\"loss\", java.util.Optional.empty(), "));
            run(
                    context,
                    "env",
                    "JAVA_HOME=" + System.getProperty("java.home"),
                    "mvn",
                    "--batch-mode",
                    "--file=" + checkout.resolve("pom.xml"),
                    "--projects=tools",
                    "--also-make",
                    "-DskipTests",
                    "package");
            run(context, checkout.resolve("blockwire").toString(), "--prepare");
            Files.createFile(built);
        }
        return new Release(checkout);
    }

    private static void run(BenchmarkContext context, String... command) {
        context.start("release-build", BenchmarkContext.ANY_CPU, List.of(command))
                .finish(BUILD_TIME);
    }

    /** Starts the release's daemon with its default settings and an empty state folder. */
    TargetProcess serve(BenchmarkContext context, String scheme, String volume) throws IOException {
        BenchmarkContext own = context.inSubfolder("release").withCheckout(checkout);
        TargetProcess.clearState(own);
        return TargetProcess.startBlockwire(own, scheme, List.of(), volume).named("the release");
    }

    String benchmarkClassPath() {
        Path built = checkout.resolve("tools/target");
        return ChildProcess.read(built.resolve("test-classpath.txt")).strip() + ":" + built.resolve("classes") + ":"
                + built.resolve("test-classes");
    }
}
