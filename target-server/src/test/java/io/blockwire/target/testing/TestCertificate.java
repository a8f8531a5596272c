package io.blockwire.target.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;

/** A self-signed certificate for 127.0.0.1, which openssl makes once. Stateless. */
public final class TestCertificate {
    /** The private key and the certificate, in one text. */
    public static final String PEM = TargetFixture.call(TestCertificate::generate);

    private TestCertificate() {}

    public static String generate() throws IOException {
        Process openssl = new ProcessBuilder(
                        ("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
                                        + " -addext subjectAltName=IP:127.0.0.1 -keyout -")
                                .split(" "))
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String pem = new String(openssl.getInputStream().readAllBytes(), UTF_8);
        assertThat(pem).contains("PRIVATE KEY", "CERTIFICATE");
        return pem;
    }
}
