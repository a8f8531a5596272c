package io.blockwire.target.config.toml;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.ManagementConfig;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestCertificate;
import java.io.IOException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the tables for storages, the API and its tokens. */
class ManagementTableReaderTest extends TargetTestBase {
    private static final String CLEAN = """
        listen = 'nvme+tcp://127.0.0.1'
        [storage.fast]
        source = 'volumes'
        overcommit = 1.5
        [storage.pool]
        source = 'rbd:disks'
        [api]
        listen = 'https://127.0.0.1'
        certificate = 'api.pem'
        key = 'api.pem'
        [api.token.a]
        file = 'a.token'
        storages = ['fast']
        """;

    @BeforeEach
    void writeFiles() throws IOException {
        fixture.write("api.pem", TestCertificate.PEM);
        fixture.write("other.pem", TestCertificate.generate());
        fixture.write("a.token", "0123456789abcdef\n");
        fixture.write("short.token", "0123\n");
    }

    @Test
    void lineEndingsLetterCaseAndSpacesDoNotChangeTheResult() {
        ManagementConfig clean = fixture.configure(CLEAN).management();
        assertThat(clean.storages()).map(StorageConfig::overcommit).containsExactly(1.5, 0.0);
        assertThat(clean.api().address().port()).isEqualTo(9421);

        fixture.write("api.pem", "\uFEFF" + TestCertificate.PEM.replace("\n", "\r\n"));
        fixture.write("a.token", "\uFEFF 0123456789abcdef \r\n");
        assertThat(fixture.configure(CLEAN.replace("rbd:", " RBD:")
                                .replace("https", "HTTPS")
                                .replace("\n", " \r\n"))
                        .management())
                .isEqualTo(clean);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "1.5|0|4: overcommit: '0' is not a positive number",
                "rbd:disks|./volumes|6: source: storage 'fast' has the same source",
                "rbd:disks|rbd:disks/a/b|6: source:",
                "https://|http://|8: listen:",
                "key = 'api.pem'|key = 'other.pem'|is not the certificate's",
                "certificate = 'api.pem'|certificate = 'a.token'|has no certificate",
                "key = 'api.pem'|#|7: [api] has no 'key'",
                "'a.token'|'short.token'|12: file:",
                "['fast']|['slow']|13: storages: there is no [storage.NAME] named 'slow'",
                "storages = ['fast']|#|11: a token needs a 'file', and either"
            })
    void aMistakeIsReportedWithItsLineAndCause(String right, String wrong, String message) {
        assertThat(new ConfigLoader(fixture.write("blockwire.toml", CLEAN.replace(right, wrong)), 1L << 30).problems())
                .singleElement()
                .asString()
                .contains("blockwire.toml:", message);
    }
}
