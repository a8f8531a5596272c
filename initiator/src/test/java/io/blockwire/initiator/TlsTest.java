package io.blockwire.initiator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.Closer;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Openssl;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TestCertificate;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.auth.TlsPsk;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the initiator's TLS against our target, and its handshake against {@code openssl s_server}. */
@Timeout(60)
class TlsTest {
    private static final String NQN = "nqn.2026-12.com.example:web1";
    private static final String WITH_KEY = "tls-key-file = 'target.psk'\n";

    @TempDir
    private Path folder;

    @AutoClose
    private final Closer resources = new Closer();

    private Target target;

    @BeforeEach
    void writeKeys() throws IOException {
        Files.writeString(folder.resolve("host.psk"), Secrets.TLS_KEY);
        Files.writeString(folder.resolve("target.psk"), Secrets.TLS_KEY);
    }

    private ServiceConfig service(String hostKeys) throws IOException {
        String text = "listen = ['nvme+tcp://127.0.0.1:0']\n[export.default]\nhosts = ['h']\n"
                + "[export.default.volume.1]\nsource = 'ram:1M'\n[host.h]\nnqn = '" + NQN + "'\n" + hostKeys;
        return new ConfigLoader(Files.writeString(folder.resolve("blockwire.toml"), text), 1 << 30).service();
    }

    private String serve(String hostKeys) throws IOException {
        ServiceConfig service = service(hostKeys);
        target = resources.add(Target.start(
                TargetConfig.embedded(service.addresses().getFirst()).withService(service), null));
        return target.ports().getFirst().address().toString();
    }

    private Initiator initiator(Initiator.Builder builder) {
        Initiator initiator =
                builder.hostNqn(NQN).tlsKeyFile(folder.resolve("host.psk")).build();
        resources.defer(initiator::close);
        return initiator;
    }

    private List<String> keysInUse() {
        return target.counters().rows(CounterSubject.CONNECTION).stream()
                .map(row -> row.label("tls_key"))
                .distinct()
                .toList();
    }

    @Test
    void tlsWorksTogetherWithAuthenticationInBothDirections() throws IOException {
        Path own = Files.writeString(folder.resolve("host.key"), Secrets.HOST);
        Path targets = Files.writeString(folder.resolve("target.key"), Secrets.TARGET);
        String address = serve(WITH_KEY + Secrets.SECRET_FILE_KEYS);

        assertThatThrownBy(() -> initiator(Initiator.builder()).open(address)).hasMessageContaining("wants the secret");
        BlockDevice disk = initiator(Initiator.builder().secretFile(own).targetSecretFile(targets))
                .open(address);
        disk.write(0, new byte[] {7});

        byte[] found = new byte[1];
        disk.read(0, found);
        assertThat(found).containsExactly(7);
    }

    @Test
    void aDeviceReconnectsWithTheKeyThatTheTargetStillHas() throws IOException {
        String address = serve(WITH_KEY);
        BlockDevice disk = initiator(Initiator.builder()).open(address);
        disk.write(0, new byte[] {7});

        Files.writeString(folder.resolve("host.psk"), Secrets.TLS_KEY + "\n" + Secrets.TLS_KEY_SHA384);
        Files.writeString(folder.resolve("target.psk"), Secrets.TLS_KEY_SHA384);
        // A wrong address ends the host's connections.
        target.reload(TestSettings.reloadTo(service(WITH_KEY + "addresses = '192.0.2.1'")));
        target.reload(TestSettings.reloadTo(service(WITH_KEY)));

        byte[] found = new byte[1];
        disk.read(0, found);
        assertThat(found).containsExactly(7);
        assertThat(keysInUse()).contains(TlsKey.parse(Secrets.TLS_KEY_SHA384).fingerprint());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "tls-key-file = 'other.psk'\n"})
    void aTargetWithoutTheKeyGetsNoPlainText(String hostKeys) throws IOException {
        Files.writeString(folder.resolve("other.psk"), Secrets.ANOTHER_TLS_KEY);
        String address = serve(hostKeys);

        assertThatThrownBy(() -> initiator(Initiator.builder()).open(address))
                .isInstanceOf(DeviceException.class)
                .hasMessageContaining("the TLS handshake failed")
                .hasMessageNotContaining("NVMeTLSkey");
        assertThat(target.counters().total(CounterSubject.TRAFFIC, Counter.COMMANDS))
                .isZero();
    }

    @Test
    void rdmaIsRefusedBecauseItCannotCarryTls() {
        assertThatThrownBy(
                        () -> initiator(Initiator.builder()).open("nvme+tcp://127.0.0.1:1", "nvme+rdma://127.0.0.1:1"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("cannot carry TLS");
    }

    /** Starts {@code openssl s_server}, and has an initiator open a device there. Returns the server. */
    private Process openAtOpenssl(AtomicReference<CompletableFuture<?>> opening, String... options) throws IOException {
        List<String> command = new ArrayList<>(List.of("openssl", "s_server", "-accept", "127.0.0.1:0"));
        command.addAll(List.of(options));
        Process server = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        resources.defer(server::destroyForcibly);
        String accept = server.inputReader(StandardCharsets.ISO_8859_1)
                .lines()
                .filter(line -> line.startsWith("ACCEPT "))
                .findFirst()
                .orElseThrow();
        Initiator initiator = initiator(Initiator.builder());
        String uri = "nvme+tcp://" + accept.substring("ACCEPT ".length()) + "/" + Export.DEFAULT_NQN + "/1";
        opening.set(CompletableFuture.supplyAsync(
                () -> TargetFixture.call(() -> initiator.open(uri)), Thread.ofPlatform()::start));
        return server;
    }

    @ParameterizedTest
    @CsvSource({"false,V1_RFC", "false,V0_OLD_LIBNVME", "true,V1_OLD_LIBNVME", "true,V0_RFC"})
    void opensslGetsTheIcreqWhicheverDerivationItHas(boolean sha384, TlsPsk.Derivation derivation) throws IOException {
        String key = sha384 ? Secrets.TLS_KEY_SHA384 : Secrets.TLS_KEY;
        Files.writeString(folder.resolve("host.psk"), key);
        TlsPsk psk = TlsKey.parse(key).psksFor(NQN, Export.DEFAULT_NQN).get(derivation.ordinal());
        Process server = openAtOpenssl(
                new AtomicReference<>(),
                "-nocert",
                "-psk_identity",
                psk.identity().toString(),
                "-psk_session",
                Openssl.sessionFile(folder, psk.secret()));

        // The server prints the data that it has decrypted. An ICReq begins with its type, flags, HLEN, PDO and PLEN.
        try (Scanner output = new Scanner(server.inputReader(StandardCharsets.ISO_8859_1))) {
            assertThat(output.findWithinHorizon("\\x00\\x00\\x80\\x00\\x80\\x00\\x00\\x00", 0))
                    .isNotNull();
            server.destroyForcibly();
        }
    }

    @Test
    void aServerWithACertificateInPlaceOfTheKeyIsRefused() throws IOException {
        Path certificate = Files.writeString(folder.resolve("server.pem"), TestCertificate.PEM);
        AtomicReference<CompletableFuture<?>> opening = new AtomicReference<>();

        openAtOpenssl(opening, "-cert", certificate.toString());

        assertThatThrownBy(opening.get()::join).hasMessageContaining("certificate verify failed");
    }
}
