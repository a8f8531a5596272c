package io.blockwire.target.transport.iscsi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.Export;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.ScsiTestBase;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests one-way and mutual CHAP authentication in the iSCSI login. */
class ChapTest extends ScsiTestBase {
    private static final String INITIATOR = "InitiatorName=" + ScsiHost.NAME;
    private static final String TARGET = "TargetName=" + Export.DEFAULT_IQN;
    private static final String OPEN = exporting("ram:1M") + Secrets.HOST_TABLE;
    private static final int FAILURE = 0x0201;

    @BeforeEach
    void serve() {
        Secrets.write(fixture);
        fixture.start(OPEN + Secrets.SECRET_FILE_KEYS);
    }

    /** Sends a Login Request in the security stage, with the Transit bit set, and returns the response. */
    private static IscsiPdu sendSecurityRequest(ScsiHost host, String... pairs) {
        return host.exchange(IscsiPdu.of(0x43, 0x81).set(8, 0x8000_0001).withKeys(pairs));
    }

    private static Map<String, String> challenge(ScsiHost host, String algorithms) {
        IscsiPdu method = sendSecurityRequest(host, INITIATOR, TARGET, "AuthMethod=None,CHAP");
        assertThat(method.pairs()).contains("AuthMethod=CHAP");
        assertThat(method.u8(1)).as("stage and transit").isZero();
        return sendSecurityRequest(host, "CHAP_A=" + algorithms).pairs().stream()
                .collect(Collectors.toMap(pair -> pair.substring(0, 6), pair -> pair.substring(7)));
    }

    private static String response(String hash, Map<String, String> challenge, String secret) {
        MessageDigest digest = TargetFixture.call(() -> MessageDigest.getInstance(hash));
        digest.update((byte) Integer.parseInt(challenge.get("CHAP_I")));
        digest.update(secret.getBytes(UTF_8));
        return "CHAP_R=0x"
                + HexFormat.of()
                        .formatHex(digest.digest(hex(challenge.get("CHAP_C").substring(2))));
    }

    @ParameterizedTest
    @CsvSource({"1,5,MD5", "3,5;6,SHA-1", "1,5;7;6,SHA-256", "3,9;8;7,SHA3-256"})
    void bothEndsAuthenticateWithTheStrongestHashOffered(int port, String offered, String hash) {
        ScsiHost host = connectTo(port);
        Map<String, String> challenge = challenge(host, offered.replace(';', ','));
        IscsiPdu proof = sendSecurityRequest(
                host, "CHAP_N=anyone", response(hash, challenge, Secrets.HOST), "CHAP_I=0x2a", "CHAP_C=0bAQIDBA==");
        assertThat(proof.u8(1)).isEqualTo(0x81);
        assertThat(proof.pairs())
                .containsExactly(
                        "CHAP_N=blockwire",
                        response(hash, Map.of("CHAP_I", "42", "CHAP_C", "0x01020304"), Secrets.TARGET));
        assertThat(host.tryLogin(0x8000_0001, "RDMAExtensions=Yes").loginStatus())
                .isZero();
        assertThat(host.unitAttentions(0)).containsExactly(0x06_2900);
    }

    @Test
    void aWrongReplayedOrReflectedAnswerIsRefused() {
        ScsiHost first = connectTo(TCP);
        String recorded = response("MD5", challenge(first, "5"), Secrets.HOST);
        assertThat(sendSecurityRequest(first, "CHAP_N=x", recorded).loginStatus())
                .isZero();
        List<Function<Map<String, String>, Stream<String>>> answers = List.of(
                _ -> Stream.of(recorded),
                challenge -> Stream.of(response("MD5", challenge, Secrets.TARGET)),
                _ -> Stream.of("CHAP_R=0x"),
                challenge -> Stream.of(
                        response("MD5", challenge, Secrets.HOST), "CHAP_I=1", "CHAP_C=" + challenge.get("CHAP_C")));
        for (Function<Map<String, String>, Stream<String>> answer : answers) {
            ScsiHost host = connectTo(TCP);
            IscsiPdu reply = sendSecurityRequest(
                    host,
                    Stream.concat(Stream.of("CHAP_N=x"), answer.apply(challenge(host, "5")))
                            .toArray(String[]::new));
            assertThat(reply.loginStatus()).isEqualTo(FAILURE);
            assertThat(reply.data()).isEmpty();
        }
    }

    @Test
    void thereIsNoWayAroundTheSecurityStage() {
        assertThat(connectTo(TCP).tryLogin(1, INITIATOR, TARGET).loginStatus()).isEqualTo(FAILURE);
        assertThat(connectTo(TCP)
                        .tryLogin(1, INITIATOR, TARGET, "AuthMethod=CHAP")
                        .loginStatus())
                .isEqualTo(FAILURE);
        assertThat(sendSecurityRequest(connectTo(TCP), INITIATOR, TARGET).loginStatus())
                .isEqualTo(FAILURE);
        assertThat(sendSecurityRequest(connectTo(TCP), INITIATOR, TARGET, "AuthMethod=None")
                        .loginStatus())
                .isEqualTo(FAILURE);

        ScsiHost unauthenticated = connectTo(TCP);
        challenge(unauthenticated, "5");
        assertThat(unauthenticated
                        .exchange(IscsiPdu.of(0x43, 0x83).set(8, 0x8000_0001))
                        .u8(1))
                .isZero();
        unauthenticated.send(IscsiPdu.command(0, ScsiHost.TEST_UNIT_READY, 0x80, 0));
        unauthenticated.awaitEnd();
    }

    @Test
    void aNewSecretEndsTheSessionThatHadNoneAndAnImpostorEndsNone() {
        fixture.reload(OPEN);
        ScsiHost byName = connectTo(TCP).login();
        fixture.reload(OPEN + Secrets.SECRET_FILE_KEYS);
        byName.awaitEnd();

        ScsiHost real = connectTo(TCP);
        sendSecurityRequest(real, "CHAP_N=x", response("MD5", challenge(real, "5"), Secrets.HOST));
        real.tryLogin(0x8000_0001);
        assertThat(connectTo(TCP).tryLogin(0x8000_0001, INITIATOR, TARGET).loginStatus())
                .isEqualTo(FAILURE);
        fixture.reload(OPEN + Secrets.SECRET_FILE_KEYS + "iops = 1000\n");
        assertThat(real.unitAttentions(0)).containsExactly(0x06_2900);
    }
}
