package io.blockwire.wire.auth;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the interchange format of TLS keys, and the identities and PSKs that are derived from them. */
class TlsKeyTest {
    private static final String SHA256 = "NVMeTLSkey-1:01:VRLbtnN9AQb2WXW3c9+wEf/DRLz0QuLdbYvEhwtdWwNf9LrZ:";
    private static final String SHA384 =
            "NVMeTLSkey-1:02:VRLbtnN9AQb2WXW3c9+wEf/DRLz0QuLdbYvEhwtdWwP/w0S89ELi3W2LxIcLXVsDn8kXZQ==:";
    private static final String HOST = "nqn.psk-test-host";
    private static final String SUBSYSTEM = "nqn.psk-test-subsys";

    @TempDir
    private Path folder;

    /** The rows give the first 16 bytes of each PSK, and the first 20 characters of each digest. */
    @ParameterizedTest
    @CsvSource({
        "1,V0_RFC,'',05c6503551ad136e6ee32e6eeb3f6d50",
        "1,V1_RFC,iSbjiStwJ/1TrTvDlt2f,8fc3c0badfd4c0c66fa3ca33aadd0314",
        "1,V0_OLD_LIBNVME,'',09fb1983ac6d6d0353e7cae4f23daddd",
        "1,V1_OLD_LIBNVME,66GuqV08TsAGII39teWU,b9f5ab2a41ba6e72a23a12066302a2f7",
        "2,V0_RFC,'',f42ba63824cdfe421914c582921f85b5",
        "2,V1_RFC,QhW2+Rp6RzHlNtCslyRx,a2b2f943f479fc682555cec89857c80e",
        "2,V0_OLD_LIBNVME,'',2ee4754186a625b28a3936ef4a40d839",
        "2,V1_OLD_LIBNVME,RsKmYJ3nAn1ApjjMloJF,fcefe2e2a2e682b1447dcabf1ec268f7"
    })
    void eachDerivationGivesTheIdentityAndPskOfItsHosts(
            int hash, TlsPsk.Derivation derivation, String digest, String secret) {
        TlsKey key = TlsKey.parse(hash == 1 ? SHA256 : SHA384);
        TlsPsk psk = key.psksFor(HOST, SUBSYSTEM).get(derivation.ordinal());

        assertThat(psk.identity().toString())
                .startsWith(("NVMe" + (digest.isEmpty() ? 0 : 1) + "R0" + hash + " " + HOST + " " + SUBSYSTEM + " "
                                + digest)
                        .strip());
        assertThat(HexFormat.of().formatHex(psk.secret())).startsWith(secret).hasSize(hash == 1 ? 64 : 96);
        assertThat(PskIdentity.parse(psk.identity().bytes())).contains(psk.identity());
        assertThat(key.psksFor(psk.identity())).hasSize(digest.isEmpty() ? 2 : 1);
    }

    @Test
    void theIdentityOfAKeyThatIsNotTransformedFitsBothDerivations() {
        TlsKey key = TlsKey.parse(SHA256.replace(":01:", ":00:"));

        assertThat(key.psksFor(key.psksFor(HOST, SUBSYSTEM).getFirst().identity()))
                .extracting(TlsPsk::derivation)
                .containsExactly(TlsPsk.Derivation.V1_RFC, TlsPsk.Derivation.V1_OLD_LIBNVME);
    }

    @Test
    void anIdentityThatIsTooLongForAnRfcLabelHasNoSuchPsk() {
        String name = "nqn." + "a".repeat(219);

        assertThat(TlsKey.parse(SHA384).psksFor(name, name))
                .allMatch(psk -> PskIdentity.parse(psk.identity().bytes()).isPresent())
                .extracting(TlsPsk::derivation)
                .hasSize(3)
                .doesNotContain(TlsPsk.Derivation.V0_RFC);
    }

    @Test
    void aKeyFileIsReadAsEditorsSaveIt() throws IOException {
        String text = "  " + SHA256 + " \r\n\r\n" + SHA384 + "\r\n";
        for (byte[] bytes : List.of(("\uFEFF" + text).getBytes(UTF_8), text.getBytes(UTF_16))) {
            assertThat(TlsKey.read(Files.write(folder.resolve("key"), bytes)))
                    .extracting(TlsKey::reveal)
                    .containsExactly(SHA256, SHA384);
        }
    }

    @Test
    void aMistakeIsNamedWithItsLineAndWithoutTheKey() throws IOException {
        Map<String, String> mistakes = Map.of(
                SHA256.replace("VRLb", "VRLc"),
                "line 1 does not match its checksum",
                SHA256 + "\n" + SHA256.substring(0, 40),
                "line 2 is not a TLS key",
                SHA384.replace(":02:", ":01:"),
                "is not a TLS key",
                SHA256.replace("NVMeTLSkey", "DHHC"),
                "is not a TLS key",
                "\n",
                "has 0 keys",
                (SHA256 + "\n").repeat(5),
                "has 5 keys");
        for (Map.Entry<String, String> mistake : mistakes.entrySet()) {
            Path file = Files.writeString(folder.resolve("key"), mistake.getKey());
            assertThatThrownBy(() -> TlsKey.read(file))
                    .hasMessageContaining(mistake.getValue())
                    .hasMessageNotContaining("VRL");
        }
        assertThatThrownBy(() -> TlsKey.read(Path.of(SHA256)))
                .hasMessageContaining("put it in a file")
                .hasMessageNotContaining("VRL");
    }

    @Test
    void generatedKeysDifferAndReadBack() {
        TlsKey key = TlsKey.generate(DhchapHash.SHA384);

        assertThat(key).isEqualTo(TlsKey.parse(key.reveal())).isNotEqualTo(TlsKey.generate(DhchapHash.SHA384));
        assertThat(key.reveal()).matches("NVMeTLSkey-1:02:.{72}:");
        assertThat(Secret.generate(DhchapHash.SHA512).keyFor(HOST)).hasSize(64);
    }

    @Test
    void theFingerprintIsTheStartOfWhatSha256sumPrintsForTheLine() {
        assertThat(TlsKey.parse(SHA256).fingerprint()).isEqualTo("33e30e01");
    }
}
