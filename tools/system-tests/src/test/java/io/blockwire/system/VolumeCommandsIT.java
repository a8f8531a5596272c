package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.system.volumes.CheckedApi;
import io.blockwire.system.volumes.TargetFolder;
import io.blockwire.target.volume.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests the packaged commands for volumes on the daemon's socket, the reloading of the API, and a generated client. */
@Tag("system")
class VolumeCommandsIT extends ManagedVolumeDaemonTestBase {
    private String require(String command) throws Exception {
        Outcome outcome = run(command.split(" "));
        assertThat(outcome.status()).as(outcome.err()).isZero();
        return outcome.out();
    }

    private static JsonNode parse(String json) throws IOException {
        return new ObjectMapper().readTree(json);
    }

    @Test
    void theCommandsWorkWithNoConfiguration() throws Exception {
        RunningDaemon daemon = awaitReady(withLogFile(launcher(
                        "serve",
                        "--storage=volumes",
                        "--listen=nvme+tcp://127.0.0.1:0",
                        "--pool-size=32M",
                        "--metrics=127.0.0.1:0"))
                .start());
        assertThat(require("volume create db --size 1G")).isEqualTo("volume db has 1 GiB in storage default\n");
        assertThat(require("volume allow db " + TargetFolder.HOST)).contains("nvme connect -t tcp -a 127.0.0.1");
        try (BlockDevice db = host.open(daemon.addresses().getFirst())) {
            db.write(0, RdmaProviderFixture.randomBytes(1 << 20, 1));
        }
        require("snapshot create db@monday");
        require("volume create test --from db@monday");
        require("volume limit db --iops 5000 --bandwidth 100M/s");
        assertThat(require("volume show db"))
                .contains("1 MiB, 1023 MiB free", TargetFolder.HOST, "/dev/disk/by-id/nvme-uuid.", "SCSI NAA");
        expectOneLine(run("volume", "delete", "db"), 1, "--force");
        expectOneLine(run("volume", "resize", "db", "--size", "1M"), 2, "never shrinks");

        assertThat(require("volume deny db nqn.2026-12.com.example:typo"))
                .contains("nothing was changed", "still admits " + TargetFolder.HOST);
        JsonNode status = parse(require("status --json"));
        assertThat(status.path("exports").findValuesAsText("export")).contains("db", "test");
        assertThat(status.path("exports").toString()).contains(TargetFolder.HOST);
        assertThat(status.path("volumes").findValuesAsText("iops_limit")).containsExactlyInAnyOrder("5000", "0");
        assertThat(status.at("/storages/0/free_bytes").asLong()).isPositive();
        assertThat(require("trace")).contains("token (socket): create snapshot db@monday: done");
        assertThat(run("doctor").out()).contains("storage default");
        String metrics = daemon.startupLines().getFirst().substring("metrics at ".length());
        assertThat(run(processBuilder(Stream.of("curl", "-s", "--noproxy", "*", metrics)))
                        .out())
                .contains(
                        "blockwire_storage_free_bytes{storage=\"default\"}",
                        "blockwire_volume_allocated_bytes{volume=\"db/1\"} 1048576");
        assertThat(run(processBuilder(Stream.of(
                                "curl",
                                "-s",
                                "--noproxy",
                                "*",
                                "--unix-socket",
                                "blockwire/control",
                                "http://localhost/v1/volumes/test")))
                        .out())
                .contains("\"from\":\"db@monday\"");
    }

    @Test
    void aReloadThroughTheApiChangesStoragesAndTokens() throws Exception {
        TargetFolder.configure(folder, TargetFolder.token(folder, "old", "admin = true"));
        Gateway gateway = serve(folder);
        TargetFolder.configure(
                folder, TargetFolder.storage("a", "a") + TargetFolder.token(folder, "new", "storages = ['a']"));
        assertThat(parse(require("reload --dry-run --json --state-dir=state")).findValuesAsText("kind"))
                .containsExactlyInAnyOrder("storage_added", "api_changed");
        CheckedApi old = processes.add(new CheckedApi(gateway.daemon().apiUrl(), "old"));
        assertThat(old.send("POST", "reload", "").json().path("changes")).hasSize(2);
        assertThat(old.send("GET", "volumes", "").code()).isEqualTo("unauthenticated");
        processes
                .add(new CheckedApi(gateway.daemon().apiUrl(), "new"))
                .change("PUT", "volumes/db", "{'size_bytes': 4096}");
        TargetFolder.configure(folder, TargetFolder.storage("a", "a") + TargetFolder.storage("b", "no/b"));
        assertThat(require("reload --state-dir=state"))
                .containsPattern("storage b is offline: the folder '.*/no' does not exist");
        Files.writeString(folder.resolve("blockwire.toml"), "[storage");
        assertThat(gateway.api().send("POST", "reload", "").message())
                .contains("nothing was changed", "blockwire.toml");
    }

    @Test
    void aClientThatOpenApiGeneratorMakesDoesAVolumesWholeLife() throws Exception {
        TargetFolder.configure(folder, TargetFolder.storage("a", "a") + TargetFolder.storage("b", "b"));
        Gateway gateway = serve(folder);
        Files.writeString(
                folder.resolve("openapi.json"),
                gateway.api().get("openapi.json").toString());
        String java = System.getProperty("java.home") + "/bin/java";
        Outcome generated = run(processBuilder(Stream.of(
                java,
                "-XX:TieredStopAtLevel=1",
                "-jar",
                Path.of("target/openapi-generator-cli.jar").toAbsolutePath().toString(),
                "generate",
                "--generator-name=java",
                "--library=native",
                "--input-spec=openapi.json",
                "--output=client",
                "--additional-properties=openApiNullable=false,useJakartaEe=true")));
        assertThat(generated.status()).as(generated.toString()).isZero();
        Path program = Files.copy(
                Path.of("src/test/resources/generated-client/VolumeLife.java"),
                folder.resolve("client/src/main/java/VolumeLife.java"));
        Outcome life = run(processBuilder(Stream.of(
                java,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                program.toString(),
                gateway.daemon().apiUrl(),
                "api.crt",
                TargetFolder.tokenOf("admin"))));
        assertThat(life.out().lines())
                .as(life.err())
                .containsExactly(
                        "created online",
                        "hosts 1",
                        "size 2097152",
                        "iops 1000",
                        "snapshot s",
                        "extents 0",
                        "clone of db@s",
                        "in storage b",
                        "refused 409",
                        "hosts 0",
                        "rolled back done",
                        "volumes 0");
    }
}
