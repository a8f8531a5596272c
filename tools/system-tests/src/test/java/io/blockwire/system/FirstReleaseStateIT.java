package io.blockwire.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.target.config.Export;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Tests the current daemon on a state folder in format 1. The first release wrote the files under {@code
 * state-format-1}, and they must never change. The test replaces only the image's path and fingerprint, which differ on
 * every machine.
 */
@Tag("system")
class FirstReleaseStateIT extends PackagedCommandTestBase {
    private static final Path STORED = Path.of("src/test/resources/state-format-1");

    /** Copies a state file, with the path and fingerprint of {@code image} and a new checksum. */
    private void restore(Path file, Path image) throws IOException {
        String body = Files.readString(file)
                .replaceFirst(
                        "path=\\S+ fingerprint=\\S+",
                        "path=" + URLEncoder.encode(image.toString(), UTF_8) + " fingerprint="
                                + URLEncoder.encode(
                                        DiskInfo.of(image).orElseThrow().fingerprint(), UTF_8))
                .replaceFirst("crc32c \\w+\n$", "");
        CRC32C checksum = new CRC32C();
        checksum.update(body.getBytes(UTF_8));
        Path copy = Files.createDirectories(folder.resolve("blockwire")).resolve(file.getFileName());
        Files.writeString(copy, body + "crc32c " + HexFormat.of().toHexDigits((int) checksum.getValue()) + "\n");
    }

    @Test
    void identitiesDataAndReservationsAreAsTheyWere() throws Exception {
        byte[] data = RdmaProviderFixture.randomBytes(1 << 20, 1);
        Path image = Files.write(folder.toRealPath().resolve("a.img"), data);
        for (Path file : Platform.list(STORED)) {
            restore(file, image);
        }

        RunningDaemon daemon = awaitReady(
                withLogFile(launcher("serve", "--listen=nvme+tcp://127.0.0.1:0", "--pool-size=32M", "a.img", "null:1M"))
                        .start());

        String export = daemon.addresses().getFirst() + "/" + Export.DEFAULT_NQN;
        assertThat(run("info", export + "/1").out())
                .contains("0a7f332af0813e1a9746", "8aa6a662-a579-4e2f-90ff-f5c33258f951");
        assertThat(run("info", export + "/2").out()).contains("46b31620-d9f9-3321-a7b1-6c21f5044c52");
        try (BlockDevice disk = BlockDevice.open(export + "/1")) {
            byte[] found = new byte[data.length];
            disk.read(0, found);
            assertThat(found).isEqualTo(data);
            assertThatThrownBy(() -> disk.write(0, new byte[512]))
                    .as("a write past another host's reservation")
                    .hasMessageContaining("eservation");
        }
        assertThat(log()).doesNotContain("WARN", "ERROR");
    }
}
