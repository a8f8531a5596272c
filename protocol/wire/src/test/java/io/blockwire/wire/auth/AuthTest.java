package io.blockwire.wire.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests secret files, the Diffie-Hellman primes, and whole DH-HMAC-CHAP transactions between host and target. */
class AuthTest {
    private static final String HOST = "nqn.2026-12.com.example:web1";
    /** A key of the bytes 0 to 31, as nvme-cli writes it. */
    private static final String KEY = "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";

    /** The key {@link #KEY} after nvme-cli has transformed it for {@link #HOST} with SHA-256. */
    private static final String OTHER = "DHHC-1:00:xmJwf1U7ft4huxPjTaQIQfZfCmUbyj8LcukJiWIytx5h1akD:";

    private static Secret secret(String text) {
        return Secret.of(text.getBytes(UTF_8));
    }

    /** Passes a host's messages straight to a target, and records the messages. */
    private record DirectChannel(DhchapTarget target, List<byte[]> sent) implements DhchapHost.MessageChannel {
        DirectChannel(Credentials credentials) {
            this(new DhchapTarget(credentials, HOST, "nqn.sub"), new ArrayList<>());
        }

        @Override
        public void send(byte[] message) {
            sent.add(message);
            target.accept(message);
        }

        @Override
        public byte[] receive() {
            return Arrays.copyOf(target.takeOutgoing(4096), 4096);
        }

        void run(String host, String ofTarget) throws AuthException {
            new DhchapHost(
                            new Credentials(secret(host), ofTarget == null ? null : secret(ofTarget), null, null),
                            HOST,
                            "nqn.sub")
                    .authenticate(this);
        }
    }

    @Test
    void aKeyIsTransformedAsNvmeCliDoesIt() {
        assertThat(HexFormat.of().formatHex(secret(KEY).keyFor(HOST)))
                .startsWith("000102")
                .endsWith("1e1f");
        assertThat(secret(KEY.replace(":00:", ":01:")).keyFor(HOST))
                .isEqualTo(secret(OTHER).keyFor(HOST));
    }

    /** Each expected value is the start of the SHA-256 digest of OpenSSL's copy of the prime. */
    @ParameterizedTest
    @CsvSource({
        "FFDHE2048,9cd3b7f336872f46",
        "FFDHE3072,0eaf67db3a839156",
        "FFDHE4096,4648414224ac881b",
        "FFDHE6144,227ac9066b3ddd9e",
        "FFDHE8192,770b14efaf6f0499"
    })
    void thePrimesAreThoseOfRfc7919(DhGroup group, String digest) {
        byte[] signed = group.prime().toByteArray();
        assertThat(HexFormat.of().formatHex(DhchapHash.SHA256.digest(Arrays.copyOfRange(signed, 1, signed.length))))
                .startsWith(digest);
    }

    @Test
    void aSecretFileIsReadInAnyEncodingAndNoMessageRevealsIt(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("key");
        for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16LE, StandardCharsets.UTF_16BE)) {
            Files.writeString(file, "\uFEFF " + KEY + " \r\n\r\n", charset);
            assertThat(Secret.read(file, true))
                    .isEqualTo(secret(KEY))
                    .asString()
                    .isEqualTo("a secret");
        }
        Map<String, String> mistakes = Map.of(
                KEY.replace("AAEC", "AAED"),
                "checksum",
                KEY.substring(0, 30),
                "key generate dhchap",
                KEY + "\n" + KEY,
                "one short line",
                "AAECAw",
                "shorter than 12");
        for (Map.Entry<String, String> mistake : mistakes.entrySet()) {
            Files.writeString(file, mistake.getKey());
            assertThatThrownBy(() -> Secret.read(file, true))
                    .hasMessageContaining(mistake.getValue())
                    .hasMessageNotContaining("AAE");
        }
        assertThatThrownBy(() -> Secret.read(Path.of(KEY), true))
                .hasMessageContaining("put it in a file")
                .hasMessageNotContaining("AAE");
    }

    @ParameterizedTest
    @CsvSource({"SHA256,NULL", "SHA384,FFDHE2048", "SHA512,FFDHE3072", "SHA256,FFDHE8192"})
    void mutualAuthenticationSucceedsAndAReplayIsRefused(DhchapHash hash, DhGroup group) throws AuthException {
        Credentials both = new Credentials(secret(KEY), secret(OTHER), hash, group);
        DirectChannel channel = new DirectChannel(both);
        channel.run(KEY, OTHER);
        assertThat(channel.target.hasSucceeded()).isTrue();
        assertThat(channel.sent.get(1)).hasSize(16 + 2 * hash.length() + group.length());

        DirectChannel replay = new DirectChannel(both);
        replay.send(channel.sent.get(0));
        replay.receive();
        replay.send(channel.sent.get(1));
        assertThat(replay.receive()).startsWith(0x00, 0xF1);
        replay.send(channel.sent.get(2));
        assertThat(replay.target.hasSucceeded()).isFalse();
    }

    @Test
    void aWrongSecretAtEitherEndFailsAuthenticationAtBothEnds() {
        String third = KEY.replace(":00:", ":03:");
        for (List<String> secrets : List.of(List.of(third, OTHER), List.of(KEY, third))) {
            DirectChannel channel = new DirectChannel(new Credentials(secret(KEY), secret(OTHER), null, DhGroup.NULL));
            assertThatThrownBy(() -> channel.run(secrets.get(0), secrets.get(1)))
                    .isInstanceOf(AuthException.class);
            assertThat(channel.target.failure()).contains("secret");
        }
        DirectChannel oneWay = new DirectChannel(new Credentials(secret(KEY), null, null, DhGroup.NULL));
        assertThatThrownBy(() -> oneWay.run(KEY, OTHER)).isInstanceOf(AuthException.class);
        assertThat(oneWay.target.failure()).contains("no target secret");
    }

    @Test
    void aDiffieHellmanValueThatMakesTheKeyPredictableIsRefused() {
        BigInteger prime = DhGroup.FFDHE2048.prime();
        for (BigInteger weak : List.of(BigInteger.ZERO, BigInteger.ONE, prime.subtract(BigInteger.ONE), prime)) {
            byte[] value = HexFormat.of().parseHex(String.format("%0512x", weak));
            assertThatThrownBy(() ->
                            new DhchapTransaction(1, DhchapHash.SHA256, DhGroup.FFDHE2048).computeSessionKey(value))
                    .hasMessageContaining("not in the group");
        }
    }
}
