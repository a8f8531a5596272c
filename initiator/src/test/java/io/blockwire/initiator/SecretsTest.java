package io.blockwire.initiator;

import static io.blockwire.target.testing.TestSettings.reloadTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.telemetry.CounterSubject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the library's DH-HMAC-CHAP authentication against a running target. */
@Timeout(60)
class SecretsTest {
    private static final String NQN = "nqn.2026-12.com.example:web1";
    private static final String KEY = "DHHC-1:0%d:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:\r\n";
    private static final String BOTH_WAYS = "secret-file = '1.key'\ntarget-secret-file = '2.key'\n";

    @TempDir
    private Path folder;

    @AutoClose
    private Target target;

    @AutoClose
    private Initiator initiator;

    @BeforeEach
    void writeKeys() throws IOException {
        for (int i = 1; i <= 3; i++) {
            Files.writeString(key(i), KEY.formatted(i));
        }
    }

    private Path key(int number) {
        return folder.resolve(number + ".key");
    }

    private ServiceConfig service(String secrets) throws IOException {
        String text = "listen = ['nvme+tcp://127.0.0.1:0']\n[export.default]\nhosts = ['h']\n"
                + "[export.default.volume.1]\nsource = 'ram:1M'\n[host.h]\nnqn = '" + NQN + "'\n" + secrets;
        return new ConfigLoader(Files.writeString(folder.resolve("blockwire.toml"), text), 1 << 30).service();
    }

    private BlockDevice open(String secrets, Initiator.Builder builder) throws IOException {
        ServiceConfig service = service(secrets);
        target = Target.start(
                TargetConfig.embedded(service.addresses().getFirst()).withService(service), null);
        initiator = builder.hostNqn(NQN).build();
        return initiator.open(target.ports().getFirst().address().toString());
    }

    @ParameterizedTest
    @CsvSource({
        "true,0,0,wants the secret",
        "true,3,0,authentication with",
        "true,1,3,authentication with",
        "false,1,2,does not prove itself"
    })
    void aMissingOrWrongSecretOnEitherSideIsAClearError(
            boolean targetHasSecrets, int hostKey, int targetKey, String message) {
        Initiator.Builder builder = Initiator.builder();
        if (hostKey != 0) {
            builder.secretFile(key(hostKey));
        }
        if (targetKey != 0) {
            builder.targetSecretFile(key(targetKey));
        }
        assertThatThrownBy(() -> open(targetHasSecrets ? BOTH_WAYS : "", builder))
                .isInstanceOf(DeviceException.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining("AAEC");
    }

    @Test
    void aWrongTargetSecretIsNamedEvenIfTheTargetThenDisconnectsWithoutAnAnswer() throws IOException {
        open(BOTH_WAYS, Initiator.builder().secretFile(key(1)).targetSecretFile(key(2)))
                .close();
        String uri = target.ports().getFirst().address() + "/" + Export.DEFAULT_NQN + "/1";
        try (NvmeTcpProxy proxy = new NvmeTcpProxy(uri);
                Initiator wrong = Initiator.builder()
                        .hostNqn(NQN)
                        .secretFile(key(1))
                        .targetSecretFile(key(3))
                        .build()) {
            // The responses are to Connect, Negotiate, Challenge, Reply, Success1 and Failure2.
            AtomicInteger responses = new AtomicInteger();
            proxy.responseFilter = pdu -> {
                if (pdu.get(0) == 5 && responses.incrementAndGet() == 6) {
                    proxy.dropConnections();
                }
                return true;
            };
            assertThatThrownBy(() -> wrong.open(proxy.uri())).hasMessageContaining("authentication with");
            assertThat(responses).hasValue(6);
        }
    }

    @Test
    void aHostAuthenticatesAgainWhenItsFileChanges() throws IOException {
        Path own = Files.copy(key(1), folder.resolve("own.key"));
        BlockDevice disk = open(BOTH_WAYS, Initiator.builder().secretFile(own).targetSecretFile(key(2)));
        disk.write(0, new byte[] {7});

        Files.writeString(own, KEY.formatted(3));
        RdmaProviderFixture.until(
                () -> !target.counters().rows(CounterSubject.REFUSAL).isEmpty(),
                () -> LockSupport.parkNanos(10_000_000));
        target.reload(reloadTo(service(BOTH_WAYS.replace("1.key", "3.key"))));
        byte[] found = new byte[1];
        disk.read(0, found);
        assertThat(found).containsExactly(7);
    }
}
