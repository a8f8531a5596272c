package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.PemFiles;
import io.blockwire.target.storage.FolderStorage;
import io.blockwire.target.testing.TargetFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Writes the configuration of a target that has the API on loopback, with its certificate and tokens. Stateless. */
public final class TargetFolder {
    public static final String HOST = "nqn.2026-12.com.example:host";

    /** A folder with {@code api.crt} and {@code api.key}, which openssl makes once. */
    static final Path IDENTITY = TargetFixture.call(TargetFolder::makeIdentity);

    static final SSLContext TRUST = TargetFixture.call(TargetFolder::trustIdentity);

    private TargetFolder() {}

    private static Path makeIdentity() throws IOException {
        Path folder = Files.createTempDirectory("identity");
        Stream.of("", "api.crt", "api.key")
                .forEach(name -> folder.resolve(name).toFile().deleteOnExit());
        makeIdentityIn(folder);
        return folder;
    }

    public static void makeIdentityIn(Path folder) {
        execute(
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-nodes",
                "-subj",
                "/CN=test",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                "-out",
                folder + "/api.crt",
                "-keyout",
                folder + "/api.key");
    }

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
                "api", PemFiles.readCertificates(IDENTITY.resolve("api.crt")).getFirst());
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
            for (String name : List.of("api.crt", "api.key")) {
                writePrivate(folder.resolve(name), Files.readString(IDENTITY.resolve(name)));
            }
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
                .filter(name -> !name.equals(FolderStorage.MARKER))
                .sorted()
                .toList();
    }
}
