package io.blockwire.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.target.testing.TargetFixture;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests the daemon with a blocked log, damaged or deleted files, a full disk and an exhausted heap. */
@Tag("system")
class MachineFaultsIT extends PackagedCommandTestBase {
    private static final String CONFIG = """
            listen = ['nvme+tcp://127.0.0.1:0']
            [export.default]
            allow-any-host = true
            volume.1.source = 'a.img,size=1M'
            """;

    /**
     * A configuration with so many exports that the log, and the start-up lines on standard output, each overflow a
     * pipe's buffer.
     */
    private static final String MANY_EXPORTS = IntStream.range(0, 1000)
            .mapToObj(i -> "[export.e" + i + "]\nvolume.1.source = 'null:1M'\n")
            .collect(Collectors.joining());

    private static final String[] SERVE = {"serve", "--config=a.toml", "--pool-size=32M", "--metrics=127.0.0.1:0"};

    private void sendSighup(RunningDaemon daemon) throws Exception {
        run(processBuilder(Stream.of("sh", "-c", "kill -HUP " + daemon.process().pid())));
    }

    private static void awaitMetric(RunningDaemon daemon, String line) {
        URI metrics = URI.create(daemon.startupLines().getFirst().replace("metrics at ", ""));
        RdmaProviderFixture.until(
                () -> {
                    try (InputStream page =
                            metrics.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                        return new String(page.readAllBytes(), UTF_8).lines().anyMatch(each -> each.matches(line));
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                () -> LockSupport.parkNanos(50_000_000));
    }

    @Test
    void theDaemonSurvivesAndReportsEmptiedCountersAFailedReloadAndADeletedImage() throws Exception {
        Files.writeString(folder.resolve("a.toml"), CONFIG);
        Files.write(folder.resolve("a.img"), new byte[] {'Q', 'F', 'I', (byte) 0xFB, 0, 0, 0, 3});
        RunningDaemon daemon = awaitReady(withLogFile(launcher(SERVE)).start());
        try (BlockDevice disk = BlockDevice.open(daemon.addresses().getFirst())) {
            Files.write(folder.resolve("blockwire/counters"), new byte[0]);
            Files.write(folder.resolve("blockwire/trace"), new byte[0]);
            Files.delete(folder.resolve("blockwire/lock"));
            Files.delete(folder.resolve("blockwire/control"));
            Files.delete(folder.resolve("a.img"));
            Files.writeString(folder.resolve("a.toml"), CONFIG + "colour = 1\n");
            sendSighup(daemon);
            disk.write(4096, new byte[512]);
            disk.flush();
        }
        awaitMetric(daemon, "blockwire_reload_failed 1.0");
        awaitMetric(daemon, "blockwire_volume_image_deleted.* 1.0");

        RdmaProviderFixture.until(
                () -> Files.exists(folder.resolve("blockwire/lock"))
                        && Files.exists(folder.resolve("blockwire/control")),
                () -> LockSupport.parkNanos(50_000_000));
        assertThat(run("doctor").out()).containsPattern("problem +volume default/1: its image has been deleted");
        JsonNode status = new ObjectMapper().readTree(run("status", "--json").out());
        assertThat(status.at("/problems/0/kind").asText()).isEqualTo("reload");
        assertThat(status.at("/problems/0/text").asText()).contains("a.toml:5");
        assertThat(status.at("/volumes/0/problem").asText()).contains("cp --sparse=always /proc/");
        Files.writeString(folder.resolve("a.toml"), CONFIG);
        assertThat(run("reload").status()).isZero();
        awaitMetric(daemon, "blockwire_reload_failed 0.0");
        daemon.process().destroy();
        assertThat(daemon.process().waitFor()).isOne();
        assertThat(log())
                .contains("WARN volume default/1 begins like a qcow2 image", "was deleted while it was served");
    }

    @Test
    void aLogThatNobodyReadsStopsNeitherHostsNorReloadsNorTheStop() throws Exception {
        Files.writeString(folder.resolve("a.toml"), CONFIG);
        RunningDaemon daemon = awaitReady(launcher(SERVE).start());

        Files.writeString(folder.resolve("a.toml"), CONFIG + MANY_EXPORTS);
        assertThat(run("reload").status()).isZero();

        try (BlockDevice disk = BlockDevice.open(daemon.addresses().getFirst())) {
            disk.flush();
        }
        daemon.process().toHandle().destroy();
        assertThat(daemon.process().waitFor()).isZero();
    }

    @Test
    void systemdIsNotifiedOfTheStartEvenIfNobodyReadsStandardOutput() throws Exception {
        Files.writeString(folder.resolve("a.toml"), CONFIG + MANY_EXPORTS);
        Path bin = Files.createDirectory(folder.resolve("bin"));
        Path notify = Files.writeString(bin.resolve("systemd-notify"), "#!/bin/sh\necho \"$@\" >new && mv new told\n");
        Files.setPosixFilePermissions(notify, PosixFilePermissions.fromString("rwx------"));
        ProcessBuilder serve = withLogFile(launcher(SERVE));
        serve.environment().put("NOTIFY_SOCKET", folder.resolve("notify").toString());
        serve.environment().merge("PATH", bin.toString(), (rest, first) -> first + ":" + rest);

        Process daemon = serve.start();
        processes.defer(daemon::destroyForcibly);

        RdmaProviderFixture.until(() -> Files.exists(folder.resolve("told")), () -> LockSupport.parkNanos(50_000_000));
        assertThat(folder.resolve("told")).hasContent("--ready");
    }

    @Test
    void anExhaustedHeapEndsTheProcess() throws Exception {
        Files.writeString(folder.resolve("a.toml"), CONFIG);
        ProcessBuilder serve = withLogFile(launcher(SERVE));
        serve.environment().put("BLOCKWIRE_JAVA_OPTS", "-Xmx24m -XX:+UseSerialGC");
        RunningDaemon daemon = awaitReady(serve.start());

        Files.writeString(folder.resolve("a.toml"), "tables = [" + "{a=1},".repeat(600_000) + "]\n");
        sendSighup(daemon);

        assertThat(daemon.process().waitFor()).isOne();
        assertThat(log()).contains("OutOfMemoryError", "raise -Xmx");
    }

    @Test
    void theDaemonStartsOnAFullDiskAndSavesAReservationThere() throws Exception {
        assumeTrue(
                run(processBuilder(Stream.of("unshare", "-rm", "true"))).status() == 0 || System.getenv("CI") != null,
                "needs user namespaces");
        // The second daemon finds no free block, and no old counter or trace file whose blocks it could reuse.
        String script = """
                mkdir full && mount -t tmpfs -o size=8m none full && mkfifo first || exit
                "$@" >first & grep -qx ready first; kill $!; wait $!
                rm full/counters full/trace full/lock; cat /dev/zero >full/filler 2>/dev/null
                exec "$@"
                """;
        ProcessBuilder serve = launcher(
                "serve",
                "--state-dir=full",
                "--listen=nvme+tcp://127.0.0.1:0",
                "--pool-size=32M",
                "full/a.img,size=1M");
        serve.command().addAll(0, List.of("unshare", "-rm", "sh", "-c", script, "sh"));
        RunningDaemon daemon = awaitReady(withLogFile(serve).start());

        Path state = Path.of("/proc/" + daemon.process().pid() + "/cwd/full");
        expectOneLine(run("status", "--state-dir=" + state), 1, "if its disk is full");
        try (BlockDevice disk = BlockDevice.open(daemon.addresses().getFirst())) {
            assertThatThrownBy(() -> disk.write(0, new byte[4096])).hasMessageContaining("Capacity Exceeded");
            disk.reservations().register(7);
            disk.discard(0, 4096);
        }
        assertThat(state).isDirectoryContaining("glob:**/reservations-*").isDirectoryNotContaining("glob:**.new");
        // The reservation has taken a spare file and freed most of its blocks, which is enough for the counters.
        RdmaProviderFixture.until(
                () -> TargetFixture.call(() -> run("status", "--state-dir=" + state))
                                .status()
                        == 0,
                () -> {});
        Files.writeString(folder.resolve("a.toml"), CONFIG.replace("a.img", state + "/a.img"));
        assertThat(run("doctor", "--config=a.toml").out()).contains("is full");
    }
}
