package io.blockwire.target.nvme;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.target.config.Export;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.wire.auth.AuthException;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhchapHost;
import io.blockwire.wire.auth.Secret;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests DH-HMAC-CHAP on admin and I/O queues, and changes of secrets by a reload. */
class AuthenticationTest extends TargetTestBase {
    private static final int REQUIRED = 0x191;
    private static final int SEQUENCE_ERROR = 0x00C;
    private static final String WITHOUT_SECRETS = TargetFixture.export("default", "ram:1M") + Secrets.HOST_TABLE;

    /** Carries messages in Authentication Send and Receive commands on a queue, and records the sent messages. */
    private record QueueChannel(RawRdmaQueue queue, List<byte[]> sent) implements DhchapHost.MessageChannel {
        QueueChannel(RawRdmaQueue queue) {
            this(queue, new ArrayList<>());
        }

        @Override
        public void send(byte[] message) {
            sent.add(message);
            assertOk(queue.writing(Capsule.of(0x7F, 0x05, 0xE901_0100, message.length), message));
        }

        @Override
        public byte[] receive() {
            return queue.reading(Capsule.of(0x7F, 0x06, 0xE901_0100, 4096), 4096)
                    .array();
        }
    }

    @BeforeEach
    void serve() {
        Secrets.write(fixture);
        fixture.start(WITHOUT_SECRETS + Secrets.SECRET_FILE_KEYS);
    }

    private RawRdmaQueue connect(int qid, int cntlid) {
        RawRdmaQueue queue = RawRdmaQueue.accepted(fixture.target, qid, 32);
        Capsule.Response response = queue.writing(
                Capsule.connect(qid, 31, 0), Capsule.connectData(cntlid, Export.DEFAULT_NQN, Capsule.HOST));
        assertThat(response.result() >>> 16).as("AUTHREQ").isEqualTo(2);
        queue.cntlid = (int) response.result() & 0xFFFF;
        return queue;
    }

    private static List<byte[]> authenticate(DhchapHost.MessageChannel channel, String key) throws AuthException {
        Credentials credentials =
                new Credentials(Secret.of(key.getBytes(UTF_8)), Secret.of(Secrets.TARGET.getBytes(UTF_8)), null, null);
        new DhchapHost(credentials, Capsule.HOST, Export.DEFAULT_NQN).authenticate(channel);
        return channel instanceof QueueChannel direct ? direct.sent : List.of();
    }

    private RawRdmaQueue controller() throws AuthException {
        RawRdmaQueue admin = connect(0, 0xFFFF);
        authenticate(new QueueChannel(admin), Secrets.HOST);
        assertOk(admin.run(Capsule.setCc(RawRdmaQueue.ENABLE)));
        return admin;
    }

    private void expectRefusal(RawRdmaQueue queue, String cause) {
        fixture.passTimeUntil(queue.peer::wasClosed);
        assertThat(fixture.target.target.counters().rows(CounterSubject.REFUSAL))
                .anyMatch(row -> row.label("cause").contains(cause));
    }

    @Test
    void eachQueueRefusesOtherCommandsUntilAuthenticationIsComplete() throws AuthException {
        RawRdmaQueue admin = connect(0, 0xFFFF);
        refuseAtEveryStep(admin, () -> Capsule.setCc(RawRdmaQueue.ENABLE));
        refuseAtEveryStep(connect(1, admin.cntlid), Capsule::flush);
    }

    private static void refuseAtEveryStep(RawRdmaQueue queue, Supplier<Capsule> command) throws AuthException {
        QueueChannel direct = new QueueChannel(queue);
        authenticate(
                new DhchapHost.MessageChannel() {
                    @Override
                    public void send(byte[] message) {
                        assertStatus(queue.run(command.get()), REQUIRED, true);
                        direct.send(message);
                    }

                    @Override
                    public byte[] receive() {
                        assertStatus(queue.run(queue.withKeyedSgl(Capsule.of(0x06, 0, 1), 0, 4096)), REQUIRED, true);
                        return direct.receive();
                    }
                },
                Secrets.HOST);
        assertOk(queue.run(command.get()));
    }

    @Test
    void aWrongSecretGetsOneAttemptAndAHostThatNeverAuthenticatesTimesOut() {
        RawRdmaQueue wrong = connect(0, 0xFFFF);
        QueueChannel channel = new QueueChannel(wrong);
        assertThatThrownBy(() -> authenticate(channel, Secrets.ANOTHER)).isInstanceOf(AuthException.class);
        channel.send(channel.sent.getFirst());
        assertStatus(
                wrong.run(wrong.withKeyedSgl(Capsule.of(0x7F, 0x06, 0xE901_0100, 4096), 0, 4096)),
                SEQUENCE_ERROR,
                true);
        expectRefusal(wrong, "its secret is wrong");
        expectRefusal(connect(0, 0xFFFF), "the host did not authenticate");
    }

    @Test
    void messagesReplayedFromAnotherConnectionDoNotAuthenticate() throws AuthException {
        List<byte[]> recording = authenticate(new QueueChannel(connect(0, 0xFFFF)), Secrets.HOST);
        QueueChannel replay = new QueueChannel(connect(0, 0xFFFF));
        replay.send(recording.get(0));
        replay.receive();
        replay.send(recording.get(1));
        assertThat(replay.receive()).startsWith(0x00, 0xF1);
        replay.send(recording.get(2));
        assertStatus(replay.queue.run(Capsule.setCc(RawRdmaQueue.ENABLE)), REQUIRED, true);
    }

    @Test
    void anUnauthenticatedQueueNeitherJoinsTheControllerNorBlocksItsQueueId() throws AuthException {
        RawRdmaQueue admin = controller();
        RawRdmaQueue impostor = connect(1, admin.cntlid);
        RawRdmaQueue real = connect(1, admin.cntlid);
        authenticate(new QueueChannel(real), Secrets.HOST);
        assertStatus(impostor.run(Capsule.flush()), REQUIRED, true);
        impostor.close();
        fixture.target.awaitConnections(2);
        assertOk(real.run(Capsule.flush()));

        RawRdmaQueue other = RawRdmaQueue.accepted(fixture.target, 2, 32);
        assertStatus(
                other.writing(
                        Capsule.connect(2, 31, 0),
                        Capsule.connectData(admin.cntlid, Export.DEFAULT_NQN, TargetFixture.OTHER_HOST)),
                0x182,
                false); // Do Not Retry is clear: the CNTLID may have been this host's before a restart
        admin.close();
        real.awaitDisconnect();
    }

    @Test
    void aChangedSecretKeepsConnectionsAndAppliesWhenTheyAuthenticateAgain() throws AuthException {
        RawRdmaQueue admin = controller();
        RawRdmaQueue io = connect(1, admin.cntlid);
        authenticate(new QueueChannel(io), Secrets.HOST);
        fixture.write("host.key", Secrets.ANOTHER);
        assertThat(fixture.reload(WITHOUT_SECRETS + Secrets.SECRET_FILE_KEYS))
                .contains("host " + Capsule.HOST + ": secret changed; affects attached host " + Capsule.HOST);
        authenticate(new QueueChannel(io), Secrets.ANOTHER);
        assertOk(io.run(Capsule.flush()));
        assertThatThrownBy(() -> authenticate(new QueueChannel(admin), Secrets.HOST))
                .isInstanceOf(AuthException.class);
        expectRefusal(io, "its secret is wrong");
    }

    @Test
    void aHostThatIsGivenASecretOrIsRemovedIsDisconnected() throws AuthException {
        fixture.reload(WITHOUT_SECRETS);
        RawRdmaQueue unauthenticated = fixture.io();
        fixture.reload(WITHOUT_SECRETS + Secrets.SECRET_FILE_KEYS);
        unauthenticated.awaitDisconnect();
        RawRdmaQueue authenticated = controller();
        fixture.reload(WITHOUT_SECRETS.replace("allow-any-host = true", "") + Secrets.SECRET_FILE_KEYS);
        authenticated.awaitDisconnect();
        assertStatus(fixture.connect("default", Capsule.HOST, 0), 0x184, true);
    }

    @Test
    void theTargetRequiresTheConfiguredHashAndDhGroup() {
        fixture.reload(WITHOUT_SECRETS + Secrets.SECRET_FILE_KEYS + "hash = 'SHA-384'\ndh-group = 'ffdhe3072'\n");
        byte[] offer = ByteBuffer.allocate(72)
                .put(7, HexFormat.of().parseHex("01010002020102"))
                .put(42, new byte[] {0, 2})
                .array();
        QueueChannel strong = new QueueChannel(connect(0, 0xFFFF));
        strong.send(offer);
        assertThat(strong.receive()).startsWith(HexFormat.of().parseHex("010100000000300002028001"));
        offer[43] = 1;
        QueueChannel weak = new QueueChannel(connect(0, 0xFFFF));
        weak.send(offer);
        assertThat(weak.receive()).startsWith(HexFormat.of().parseHex("00f1000000000105"));
    }
}
