package io.blockwire.system.sim;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Runs the simulation. {@code -Dblockwire.seeds=FIRST-LAST} selects the seeds. {@code -Dblockwire.events=FOLDER} saves
 * each seed's events, so that two builds can be compared with {@code diff -r}.
 */
@Tag("system")
@Isolated("it counts the threads and file descriptors of the whole process")
class SimulationTest {

    @TempDir
    private Path folder;

    private final PrintStream standardError = System.err;
    private final ByteArrayOutputStream log = new ByteArrayOutputStream();
    private int succeeded;

    @BeforeEach
    void captureTheLog() {
        System.setErr(new PrintStream(log, true, UTF_8));
    }

    @AfterEach
    void restoreStandardError() {
        System.setErr(standardError);
    }

    private List<String> run(long seed) throws IOException {
        Simulation simulation = new Simulation(seed, folder.toRealPath());
        log.reset();
        try {
            succeeded += simulation.run();
            assertThat(log.toString(UTF_8).lines())
                    .as("bugs and leaks in the log")
                    .noneMatch(line -> line.contains("leak:") || line.contains("\tat "));
            String events = System.getProperty("blockwire.events");
            if (events != null) {
                Files.write(
                        Files.createDirectories(Path.of(events)).resolve("seed-" + seed + ".txt"), simulation.events);
            }
            return simulation.events;
        } catch (Exception | AssertionError e) {
            Path file = Files.write(Path.of("target", "seed-" + seed + ".txt"), simulation.events)
                    .toAbsolutePath();
            throw new AssertionError(
                    "seed " + seed + " fails; replay it with -Dblockwire.seeds=" + seed + "; its events are in " + file
                            + "\n" + log.toString(UTF_8),
                    e);
        }
    }

    private static long descriptors() throws IOException {
        try (Stream<Path> all = Files.list(Path.of("/proc/self/fd"))) {
            return all.count();
        }
    }

    @Test
    void faultsLoseNothingAndLeakNothing() throws IOException {
        String[] range = System.getProperty("blockwire.seeds", "1-20").split("-");
        long first = Long.parseLong(range[0]);
        long last = Long.parseLong(range[range.length - 1]);
        run(first); // runs before the count, because the JDK opens some descriptors on first use
        long open = descriptors();
        for (long seed = first + 1; seed <= last; seed++) {
            run(seed);
            assertThat(descriptors()).as("descriptors after seed " + seed).isLessThanOrEqualTo(open);
        }
        System.out.println((last - first + 1) + " seeds passed, with " + succeeded + " operations that succeeded");
    }

    @Test
    void aSeedReplaysEventForEvent() throws IOException {
        for (long seed = 1; seed <= 10; seed++) {
            assertThat(run(seed)).as("seed " + seed).hasSizeGreaterThan(100).isEqualTo(run(seed));
        }
    }
}
