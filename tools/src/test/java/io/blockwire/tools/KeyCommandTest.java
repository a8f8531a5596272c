package io.blockwire.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.wire.auth.TlsKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests {@code blockwire key generate}. */
class KeyCommandTest extends InProcessCommandTestBase {
    @ParameterizedTest
    @CsvSource({
        "'',NVMeTLSkey-1:01:.{48}:",
        "TLS --hash SHA-384,NVMeTLSkey-1:02:.{72}:",
        "dhchap,DHHC-1:00:.{48}:",
        "dhchap --hash sha512,DHHC-1:00:.{92}:"
    })
    void aKeyIsPrintedInNvmeClisFormat(String arguments, String form) {
        Outcome outcome = run(("key generate " + arguments).split(" "));

        assertSucceeds(outcome);
        assertThat(outcome.out()).matches(form + "\n");
    }

    @Test
    void aSavedKeyIsPrivateAndNeverOverwritten() throws IOException {
        Path file = folder.resolve("web1.psk");
        assertThat(run("key", "generate", "--output", file.toString()).out()).isEmpty();
        List<TlsKey> saved = TlsKey.read(file);

        assertFails(run("key", "generate", "--output", file.toString()), 2, "name a new file");

        assertThat(TlsKey.read(file)).isEqualTo(saved);
        assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void anErrorDoesNotRepeatAKeyThatWasGivenAsAnArgument() {
        for (String kind : List.of("tls", "dhchap")) {
            String key = run("key", "generate", kind).out().strip();
            assertThat(run("info", "nvme+tcp://127.0.0.1:1", "--tls-key=" + key).err())
                    .contains("--tls-key")
                    .doesNotContain(key.split(":")[2]);
        }
    }

    @Test
    void aDashIsNoOutputFile() {
        assertFails(run("key", "generate", "--output", "-"), 2, "leave out --output");
    }

    @Test
    void anEmptyListDoesNotRemoveAHostsAddresses() {
        assertFails(
                run("volume", "allow", "db", "web1", "--state-dir", folder.toString(), "--addresses", ","), 2, "none");
    }

    @Test
    void tlsHasNoSha512() {
        assertFails(run("key", "generate", "tls", "--hash", "sha512"), 2, "sha256 or sha384");
    }
}
