package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.fabric.tls.TlsClientHandshake;
import io.blockwire.fabric.tls.TlsStream;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.Openssl;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.auth.TlsPsk;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests NVMe/TCP with TLS, mostly with {@code openssl s_client} as the host's end. */
class TlsTest extends TargetTestBase {
    private static final int OPTIONAL = 0;
    private static final int REQUIRED = 1;
    private static final int INVALID_HOST = 0x184;
    private static final int AUTHENTICATION_REQUIRED = 0x191;
    private static final String NQN = Export.DEFAULT_NQN;
    private static final String LISTEN =
            "listen = ['nvme+tcp://127.0.0.1:0', {address = 'nvme+tcp://localhost:0', tls = 'Required'}]\n";
    private static final String CONFIGURATION = LISTEN + TargetFixture.export("default", "ram:4M")
            + TargetFixture.export("second", "ram:1M")
            + "[host.other]\nnqn = '" + TargetFixture.OTHER_HOST + "'\ntls-key-file = 'other.psk'\n"
            + Secrets.HOST_TABLE + "tls-key-file = 'host.psk'\n";

    private final Closer hosts = new Closer();

    @AfterEach
    void closeHosts() {
        hosts.close();
    }

    @BeforeEach
    void serve() {
        fixture.write("host.psk", Secrets.TLS_KEY + "\n" + Secrets.TLS_KEY_SHA384 + "\n");
        fixture.write("other.psk", Secrets.ANOTHER_TLS_KEY);
        fixture.start(CONFIGURATION);
    }

    private static TlsPsk psk(String key, String host, String subsystem, TlsPsk.Derivation derivation) {
        return TlsKey.parse(key).psksFor(host, subsystem).get(derivation.ordinal());
    }

    private static TlsPsk psk(String key, String host, String subsystem) {
        return psk(key, host, subsystem, TlsPsk.Derivation.V1_RFC);
    }

    private InetSocketAddress address(int listener) {
        return SocketAddresses.resolve(
                fixture.target.target.ports().get(listener).address());
    }

    private Openssl openssl(int listener, TlsPsk psk, String... options) {
        return hosts.add(Openssl.client(
                fixture.folder, address(listener).getPort(), psk.identity().toString(), psk.secret(), options));
    }

    private RawTcpQueue queue(InetSocketAddress address) {
        return hosts.add(new RawTcpQueue(fixture.target, address, RawPdus.PLAIN));
    }

    private RawTcpQueue secured(int listener, TlsPsk psk, String... options) {
        return queue(openssl(listener, psk, options).plainText()).initialise();
    }

    private static Capsule.Response connect(RawTcpQueue queue, int qid, int cntlid, String subsystem) {
        return queue.run(
                Capsule.connect(qid, 31, 0).withInCapsuleData(Capsule.connectData(cntlid, subsystem, Capsule.HOST)));
    }

    private static int enable(RawTcpQueue admin) {
        int cntlid = admin.connect(Capsule.connect(0, 31, 0), 0xFFFF, NQN);
        assertOk(admin.run(Capsule.setCc(RawRdmaQueue.ENABLE)));
        return cntlid;
    }

    private List<String> causes() {
        return fixture.target.target.counters().rows(CounterSubject.REFUSAL).stream()
                .map(row -> row.label("cause"))
                .toList();
    }

    private void expectRefusal(String cause) {
        fixture.target.until(() -> !causes().isEmpty());
        assertThat(causes()).singleElement().asString().contains(cause);
    }

    @ParameterizedTest
    @EnumSource(TlsPsk.Derivation.class)
    void eachDerivationOfEachKeyConnectsWithoutASetting(TlsPsk.Derivation derivation) {
        fixture.write("host.psk", Secrets.ANOTHER_TLS_KEY + "\n" + Secrets.TLS_KEY + "\n" + Secrets.TLS_KEY_SHA384);
        fixture.reload(CONFIGURATION);

        enable(secured(REQUIRED, psk(Secrets.TLS_KEY, Capsule.HOST, NQN, derivation)));
        enable(secured(OPTIONAL, psk(Secrets.TLS_KEY_SHA384, Capsule.HOST, NQN, derivation)));

        assertThat(fixture.target.target.counters().rows(CounterSubject.CONNECTION))
                .extracting(row -> row.label("tls") + " " + row.label("tls_key"))
                .containsExactlyInAnyOrder(
                        "TLS_AES_128_GCM_SHA256 "
                                + TlsKey.parse(Secrets.TLS_KEY).fingerprint(),
                        "TLS_AES_256_GCM_SHA384 "
                                + TlsKey.parse(Secrets.TLS_KEY_SHA384).fingerprint());
        assertThat(causes()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"-groups P-256 -tls1_3", "-groups secp384r1", "-max_send_frag 512", "-maxfraglen 512"})
    void dataComesBackWhateverTheGroupAndTheRecordSize(String options) {
        TlsPsk psk = psk(Secrets.TLS_KEY, Capsule.HOST, NQN);
        int cntlid = enable(secured(REQUIRED, psk));
        RawTcpQueue io = secured(REQUIRED, psk, options.split(" "));
        assertOk(connect(io, 1, cntlid, NQN));
        byte[] data = new byte[1 << 20];
        new SplittableRandom(1).nextBytes(data);

        io.socket.write(io.pdus.transfer(6, 4, 7, io.solicit(data.length), 0, data.length, data));

        assertOk(io.response());
        assertThat(io.reading(Capsule.read(0, data.length / 512), data.length).data())
                .isEqualTo(data);
    }

    @ParameterizedTest
    @EnumSource(names = {"V0_RFC", "V1_RFC"})
    void aWrongKeyIsRefusedByName(TlsPsk.Derivation derivation) {
        Openssl host = openssl(OPTIONAL, psk(Secrets.ANOTHER_TLS_KEY, Capsule.HOST, NQN, derivation));

        expectRefusal("the host's TLS key is wrong");
        fixture.target.until(host::hasExited);
        assertThat(fixture.target
                        .target
                        .counters()
                        .rows(CounterSubject.REFUSAL)
                        .getFirst()
                        .labels())
                .containsEntry("host", Capsule.HOST)
                .containsEntry("subsystem", NQN);
    }

    @Test
    void anUnknownIdentityIsRefused() {
        openssl(REQUIRED, psk(Secrets.TLS_KEY, "nqn.2026-12.com.example:nobody", NQN));

        expectRefusal("the TLS identity is unknown");
    }

    @Test
    void anIdentityThatIsNotNvmesIsRefused() {
        hosts.add(Openssl.client(fixture.folder, address(REQUIRED).getPort(), "Client_identity", new byte[32]));

        expectRefusal("no TLS identity of NVMe");
    }

    @Test
    void anOlderVersionOfTlsIsRefused() {
        openssl(REQUIRED, psk(Secrets.TLS_KEY, Capsule.HOST, NQN), "-tls1_2");

        expectRefusal("TLS");
    }

    @Test
    void anotherHostsKeyDoesNotAdmitThisHost() {
        RawTcpQueue queue = secured(OPTIONAL, psk(Secrets.ANOTHER_TLS_KEY, TargetFixture.OTHER_HOST, NQN));

        assertStatus(connect(queue, 0, 0xFFFF, NQN), INVALID_HOST, true);
        expectRefusal("the TLS identity is that of another host");
    }

    @Test
    void theIdentityMustNameTheSubsystemOfTheConnect() {
        RawTcpQueue queue = secured(OPTIONAL, psk(Secrets.TLS_KEY, Capsule.HOST, Export.NQN_PREFIX + "second"));

        assertStatus(connect(queue, 0, 0xFFFF, NQN), INVALID_HOST, true);
        expectRefusal("the TLS identity is for another subsystem");
    }

    @Test
    void aHostWithAKeyIsNotAdmittedInPlainText() {
        assertStatus(connect(queue(address(OPTIONAL)).initialise(), 0, 0xFFFF, NQN), AUTHENTICATION_REQUIRED, true);
        expectRefusal("has a TLS key, and connected without TLS");
    }

    @Test
    void plainTextEndsAConnectionToAListenerThatRequiresTls() {
        RawTcpQueue queue = queue(address(REQUIRED));

        queue.socket.write(RawPdus.initialisation(0, 0, 0, 0, 0));

        queue.socket.awaitEnd();
        expectRefusal("the listener requires TLS");
    }

    @Test
    void aQueueInPlainTextCannotJoinAControllerWithTls() {
        fixture.reload(CONFIGURATION + "allow-plain-text = 'nvme+tcp'\n");
        int cntlid = enable(secured(OPTIONAL, psk(Secrets.TLS_KEY, Capsule.HOST, NQN)));

        assertThat(connect(queue(address(OPTIONAL)).initialise(), 1, cntlid, NQN)
                        .status())
                .isEqualTo(0x182);
        enable(queue(address(OPTIONAL)).initialise());
    }

    @Test
    void aRemovedKeyKeepsItsConnectionsAndOpensNoMore() {
        TlsPsk old = psk(Secrets.TLS_KEY, Capsule.HOST, NQN);
        RawTcpQueue attached = secured(REQUIRED, old);
        enable(attached);
        RawTcpQueue notConnected = secured(REQUIRED, old);

        fixture.write("host.psk", Secrets.TLS_KEY_SHA384);
        assertThat(fixture.reload(CONFIGURATION).toString())
                .contains("TLS keys changed")
                .doesNotContain("NVMeTLSkey");

        assertOk(attached.run(Capsule.of(0x18, 0)));
        assertStatus(connect(notConnected, 0, 0xFFFF, NQN), INVALID_HOST, true);
        expectRefusal("has been removed");
        enable(secured(REQUIRED, psk(Secrets.TLS_KEY_SHA384, Capsule.HOST, NQN)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReloadThatDemandsTlsDisconnectsAHostInPlainText(boolean byListener) {
        String plain = CONFIGURATION + "allow-plain-text = ['nvme+tcp']\n";
        fixture.reload(plain);
        RawTcpQueue admin = queue(address(OPTIONAL)).initialise();
        enable(admin);
        ServiceConfig next = fixture.configure(
                byListener
                        ? plain.replace(
                                "'nvme+tcp://127.0.0.1:0'", "{address = 'nvme+tcp://127.0.0.1:0', tls = 'required'}")
                        : CONFIGURATION);

        assertThat(fixture.target.target.reload(TestSettings.reloadTo(next)).disconnected())
                .hasSize(1);
        admin.socket.awaitEnd();
    }

    /** Completes a handshake with our own client, which unlike {@code openssl} moves only when the test steps it. */
    private Secured handshake(Runnable step) {
        TcpSocket socket = hosts.add(TcpSocket.connect(address(REQUIRED)));
        new FdWaiter().await(socket.fd(), true, 10_000);
        try (TlsClientHandshake client = new TlsClientHandshake(socket, psk(Secrets.TLS_KEY, Capsule.HOST, NQN))) {
            List<TlsStream> done = new ArrayList<>();
            RdmaProviderFixture.until(
                    () -> Optional.ofNullable(client.advance()).map(done::add).isPresent(), step);
            return new Secured(socket, hosts.add(done.getFirst()));
        }
    }

    private record Secured(TcpSocket socket, TlsStream stream) {}

    @Test
    void aFailedSocketIsNoDamagedRecordHoweverOftenItIsWritten() {
        Secured host = handshake(fixture.target::stepTarget);
        host.socket.finishOutput();
        try (Arena arena = Arena.ofConfined()) {
            long iovec = arena.allocate(TcpSocket.IOVEC).address();
            TcpSocket.putIovec(iovec, arena.allocate(1 << 20).address(), 1 << 20);
            for (int i = 0; i < 3; i++) {
                assertThat(host.stream.writev(iovec, 1)).isNegative();
            }
        }
        assertThat(host.stream.fault()).isNull();
    }

    @Test
    void inputCountsFromItsArrivalAndNotFromItsReading() {
        TcpSocket socket = handshake(fixture.target::stepTarget).socket;

        RdmaProviderFixture.until(() -> socket.msSinceLastInput() >= 30, () -> {});

        assertThat(socket.msSinceLastInput()).isLessThan(600_000);
    }

    @Test
    void aDamagedRecordEndsItsConnection() {
        TcpSocket socket = handshake(fixture.target::stepTarget).socket;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment record =
                    arena.allocateFrom(ValueLayout.JAVA_BYTE, Arrays.copyOf(new byte[] {23, 3, 3, 0, 64}, 69));
            assertThat(socket.write(record.address(), 69)).isEqualTo(69);
        }

        expectRefusal("a TLS record was damaged");
        assertThat(fixture.target.target.counters().rows(CounterSubject.CONNECTION))
                .isEmpty();
    }

    @Test
    void aHealthCheckThatOnlyConnectsIsNoRefusal() {
        queue(address(REQUIRED)).close();
        fixture.target.settle();
        fixture.passTimeUntil(() ->
                fixture.target.target.counters().rows(CounterSubject.CONNECTION).isEmpty());

        assertThat(causes()).isEmpty();
    }

    @Test
    void twoThousandStalledHandshakesDoNotStopAGoodHostAndEnd() {
        fixture.withPool(1L << 30).restart();
        for (int i = 0; i < 2000; i++) {
            queue(address(i % 2)).socket.write(new byte[] {22, 3, 1, 2, 0, 1, 0, 1, (byte) 0xFC, 3, 3});
            fixture.target.advance(Duration.ofMillis(1));
        }
        fixture.target.until(() -> causes().contains("the TLS handshake stalled, and too many others were waiting"));

        enable(secured(REQUIRED, psk(Secrets.TLS_KEY, Capsule.HOST, NQN)));

        fixture.passTimeUntil(() ->
                fixture.target.target.counters().rows(CounterSubject.CONNECTION).size() == 1);
        assertThat(causes()).contains("the TLS handshake stalled");
    }
}
