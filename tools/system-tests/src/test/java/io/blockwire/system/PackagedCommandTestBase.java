package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.testing.CephTestCluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * The base class of tests that run the packaged commands as child processes, with their state in the test's temporary
 * folder. The test's thread owns it.
 */
@Timeout(120)
abstract class PackagedCommandTestBase {
    static final Path ROOT = Path.of("../..").toAbsolutePath().normalize();

    /** Most tests' daemons skip the warm-up, which would take a CPU for most of their short lives. */
    static final String NO_WARM_UP = "--no-warm-up";

    @TempDir
    Path folder;

    @AutoClose
    final Closer processes = new Closer();

    record Outcome(int status, String out, String err) {}

    /** A daemon that has printed "ready", and the lines that it printed before that. */
    record RunningDaemon(Process process, List<String> startupLines) {
        String apiUrl() {
            return startupLines.stream()
                    .filter(line -> line.startsWith("API at "))
                    .findFirst()
                    .orElseThrow()
                    .substring("API at ".length());
        }

        List<String> addresses() {
            return startupLines.stream()
                    .filter(line -> line.startsWith("listening on "))
                    .map(line -> line.split("[ ;]")[2])
                    .toList();
        }
    }

    ProcessBuilder launcher(String... arguments) {
        ProcessBuilder builder =
                processBuilder(Stream.concat(Stream.of(ROOT.resolve("blockwire").toString()), Stream.of(arguments)));
        if (arguments.length > 0 && arguments[0].equals("serve")) {
            builder.command().add(2, NO_WARM_UP);
        }
        return builder;
    }

    ProcessBuilder processBuilder(Stream<String> command) {
        ProcessBuilder builder = new ProcessBuilder(new ArrayList<>(command.toList())).directory(folder.toFile());
        builder.environment()
                .putAll(Map.of(
                        "BLOCKWIRE_NO_BUILD",
                        "1",
                        "BLOCKWIRE_JAVA_HOME",
                        System.getProperty("java.home"),
                        "XDG_STATE_HOME",
                        folder.toString()));
        if (CephTestCluster.isEnabled()) {
            builder.environment().put("CEPH_CONF", CephTestCluster.shared().conf());
        }
        return builder;
    }

    Outcome run(ProcessBuilder builder) throws IOException, InterruptedException {
        Path out = folder.resolve("out");
        Path err = folder.resolve("err");
        Process process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
        processes.defer(process::destroyForcibly);
        return new Outcome(process.waitFor(), Files.readString(out), Files.readString(err));
    }

    Outcome run(String... arguments) throws IOException, InterruptedException {
        return run(launcher(arguments));
    }

    ProcessBuilder withLogFile(ProcessBuilder daemon) {
        return daemon.redirectError(folder.resolve("log").toFile());
    }

    String log() {
        try {
            return Files.readString(folder.resolve("log"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    RunningDaemon awaitReady(Process daemon) {
        processes.defer(daemon::destroyForcibly);
        List<String> startupLines = daemon.inputReader()
                .lines()
                .takeWhile(line -> !line.equals("ready"))
                .toList();
        assertThat(startupLines).as(this::log).isNotEmpty();
        return new RunningDaemon(daemon, startupLines);
    }

    /** Checks a CLI command's exit status, and that it printed one error line, which contains each given text. */
    static void expectOneLine(Outcome outcome, int status, String... remedy) {
        assertThat(outcome.err.lines().filter(line -> !line.contains(" INFO ")))
                .singleElement()
                .asString()
                .startsWith("blockwire: ")
                .contains(remedy);
        assertThat(outcome.status).isEqualTo(status);
    }
}
