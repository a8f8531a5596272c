package io.blockwire.system.volumes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TestCertificate;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Writes the configuration of a target that has the API on loopback, with its certificate and tokens. Stateless. */
public final class TargetFolder {
    public static final String HOST = "nqn.2026-12.com.example:host";

    private static final String CERTIFICATE =
            TestCertificate.PEM.substring(TestCertificate.PEM.indexOf("-----BEGIN CERTIFICATE"));
    static final SSLContext TRUST = TargetFixture.call(TargetFolder::trustIdentity);

    private TargetFolder() {}

    /** Runs a program that must succeed. */
    static void execute(String... command) {
        Process process = TargetFixture.call(new ProcessBuilder(command).redirectErrorStream(true)::start);
        List<String> output = process.inputReader().lines().toList();
        assertThat(process.onExit().join().exitValue())
                .as("%s: %s", command[0], output)
                .isZero();
    }

    private static SSLContext trustIdentity() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        store.setCertificateEntry(
                "api",
                CertificateFactory.getInstance("X.509")
                        .generateCertificate(new ByteArrayInputStream(CERTIFICATE.getBytes(UTF_8))));
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        return context;
    }

    public static String tokenOf(String name) {
        return name + "-0123456789abcdef";
    }

    public static String storage(String name, Object source) {
        return "[storage." + name + "]\nsource = '" + source + "'\n";
    }

    /** Writes a token's file, and returns its table. */
    public static String token(Path folder, String name, String rights) {
        writePrivate(folder.resolve(name + ".token"), tokenOf(name) + "\n");
        return "[api.token." + name + "]\nfile = '" + name + ".token'\n" + rights + "\n";
    }

    public static void writePrivate(Path file, String text) {
        TargetFixture.call(() -> Files.setPosixFilePermissions(
                Files.writeString(file, text), PosixFilePermissions.fromString("rw-------")));
    }

    /** Writes {@code blockwire.toml} with a listener, the API, a token named admin, and then {@code tables}. */
    public static Path configure(Path folder, String tables) {
        return TargetFixture.call(() -> {
            Files.createDirectories(folder);
            writePrivate(folder.resolve("api.crt"), CERTIFICATE);
            writePrivate(folder.resolve("api.key"), TestCertificate.PEM);
            return Files.writeString(
                    folder.resolve("blockwire.toml"),
                    "listen = ['nvme+tcp://127.0.0.1:0']\n[api]\nlisten = 'https://127.0.0.1:0'\n"
                            + "certificate = 'api.crt'\nkey = 'api.key'\n" + token(folder, "admin", "admin = true")
                            + tables);
        });
    }

    /** Returns the names of the images and snapshots in a folder storage. */
    static List<String> imagesIn(Path storage) {
        return Stream.of(storage.toFile().list())
                .filter(name -> !name.equals(StorageConfig.MARKER))
                .sorted()
                .toList();
    }
}
