package io.blockwire.target.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;

/** Reads TLS certificates and private keys from PEM files, as OpenSSL writes them. Stateless. */
public final class PemFiles {
    private static final int MAX_FILE_BYTES = 1 << 20;

    private PemFiles() {}

    /** Reads all certificates of a file. Throws an {@link InputException} unless there is at least one. */
    public static List<Certificate> readCertificates(Path file) {
        List<Certificate> chain = new ArrayList<>();
        try {
            for (byte[] encoded : blocks(file, "CERTIFICATE")) {
                chain.add(
                        CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(encoded)));
            }
        } catch (GeneralSecurityException e) {
            throw new InputException(SafeText.quoted(file.toString()) + " has a damaged certificate");
        }
        if (chain.isEmpty()) {
            throw new InputException(SafeText.quoted(file.toString()) + " has no certificate in PEM form");
        }
        return List.copyOf(chain);
    }

    /** Reads the private key that belongs to a certificate. Throws an {@link InputException} if the file lacks it. */
    public static PrivateKey readKey(Path file, Certificate certificate) {
        String name = SafeText.quoted(file.toString());
        byte[] encoded = blocks(file, "PRIVATE KEY").stream()
                .findFirst()
                .orElseThrow(() -> new InputException(name
                        + " has no unencrypted key in PKCS #8 form; convert the key with `openssl pkey -in "
                        + SafeText.shellWord(file.toString()) + "`"));
        try {
            String algorithm = certificate.getPublicKey().getAlgorithm();
            PrivateKey key = KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(encoded));
            if (isPair(key, certificate, algorithm)) {
                return key;
            }
        } catch (GeneralSecurityException e) {
            // The key is damaged, or of another algorithm than the certificate's.
        }
        throw new InputException(name + " is not the certificate's RSA, ECDSA or EdDSA key");
    }

    private static boolean isPair(PrivateKey key, Certificate certificate, String algorithm)
            throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (algorithm) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> algorithm;
                });
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        return signature.verify(signed);
    }

    /** Returns the decoded contents of the file's PEM blocks with that label. */
    private static List<byte[]> blocks(Path file, String label) {
        String name = SafeText.quoted(file.toString());
        if (!Files.isRegularFile(file)) {
            throw new InputException(name + " is not a file that can be read");
        }
        try (InputStream in = Files.newInputStream(file)) {
            return Pattern.compile("-----BEGIN " + label + "-----([^-]*+)-----END " + label + "-----")
                    .matcher(new String(in.readNBytes(MAX_FILE_BYTES), UTF_8))
                    .results()
                    .map(block -> Base64.getMimeDecoder().decode(block.group(1)))
                    .toList();
        } catch (IOException e) {
            throw new InputException(name + " cannot be read: " + Platform.reason(e));
        } catch (IllegalArgumentException e) {
            throw new InputException(name + " is damaged");
        }
    }
}
