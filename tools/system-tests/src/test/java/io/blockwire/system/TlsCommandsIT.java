package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.testing.TargetFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests TLS in the packaged commands. */
@Tag("system")
class TlsCommandsIT extends PackagedCommandTestBase {
    private static final String HOST = "nqn.2026-12.com.example:web1";

    private String key;

    @BeforeEach
    void generateKey() throws Exception {
        key = folder.resolve("web1.psk").toString();
        assertThat(run("key", "generate", "--output", key).status()).isZero();
    }

    private ProcessBuilder serve() {
        return launcher(
                "serve",
                "--listen=nvme+tcp://127.0.0.1:0",
                "--pool-size=32M",
                "--allow-host=" + HOST,
                "--tls-key-file=" + key,
                "ram:8M");
    }

    @Test
    void oneOptionAtEachEndEncryptsAndNothingShowsTheKey() throws Exception {
        RunningDaemon daemon = awaitReady(withLogFile(serve()).start());
        String address = daemon.addresses().getFirst();

        Outcome bench = run(
                "bench",
                "--host-nqn=" + HOST,
                "--tls-key-file=" + key,
                "--filename=" + address,
                "--rw=randwrite",
                "--size=1m",
                "--verify=crc32c");
        expectOneLine(run("info", "--host-nqn=" + HOST, address), 1, "give this host's TLS key file");

        assertThat(bench.status()).isZero();
        assertThat(daemon.startupLines())
                .anyMatch(line -> line.contains("nvme check-tls-key") && line.endsWith(" --tls"));
        RdmaProviderFixture.until(
                () -> TargetFixture.call(() -> run("status")).out().contains("the listener requires TLS"), () -> {});
        assertThat(daemon.startupLines()
                        + log()
                        + bench.out()
                        + run("status", "--json").out()
                        + run("trace").out())
                .doesNotContain(Files.readString(Path.of(key)).split(":")[2]);
    }

    @Test
    void aMissingLibsslIsOneLineAndMattersOnlyWithAKey() throws Exception {
        // The JVM would warn about a file that is no library at all, so this is one without libssl's symbols.
        Files.copy(Path.of(System.getProperty("java.home"), "lib", "libsyslookup.so"), folder.resolve("libssl.so.3"));
        ProcessBuilder plain = launcher("serve", "--listen=nvme+tcp://127.0.0.1:0", "--pool-size=32M", "ram:8M");
        List<ProcessBuilder> withKey =
                List.of(serve(), launcher("info", "--tls-key-file=" + key, "nvme+tcp://127.0.0.1:1"));
        Stream.concat(withKey.stream(), Stream.of(plain))
                .forEach(each -> each.environment().put("LD_LIBRARY_PATH", folder.toString()));

        for (ProcessBuilder command : withKey) {
            expectOneLine(run(command), 1, "libssl.so.3", "install OpenSSL 3");
        }
        assertThat(run(
                                "info",
                                awaitReady(withLogFile(plain).start())
                                        .addresses()
                                        .getFirst())
                        .status())
                .isZero();
    }
}
