package io.blockwire.fabric.ceph;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Explains why librados could not decode a keyring. A librados that predates the key type {@code aes256k} reports such
 * a key with the same error as a damaged file, so this class reads the keyring to tell the two apart. Stateless.
 */
final class KeyringDiagnosis {
    private static final String REMEDY = "install librbd1 of Ceph 19.2.6, 20.2.4 or later and restart, or have the"
            + " cluster allow and issue a key of type aes (see ceph.md)";

    /**
     * Matches a keyring line with a key of type aes256k. A key is the Base64 of bytes that start with the type, as a
     * 16-bit little-endian number. Type 2, aes256k, makes the text start with "Ag".
     */
    private static final Pattern AES256K_KEY = Pattern.compile("(?m)^[ \\t]*+key[ \\t]*+=[ \\t]*+\"?Ag[A-D]");

    private static final Pattern KEYRING_OPTION = Pattern.compile("(?m)^[ \\t]*+keyring[ \\t]*+=([^#;\\n]*+)");
    private static final String DEFAULT_KEYRINGS =
            "/etc/ceph/$cluster.$name.keyring,/etc/ceph/$cluster.keyring,/etc/ceph/keyring,/etc/ceph/keyring.bin";
    private static final int MAX_FILE_BYTES = 1 << 20;

    private KeyringDiagnosis() {}

    /**
     * Returns an error message that gives the likely cause and the remedy.
     *
     * @param keyring the configured keyring, or empty to search where librados does
     * @param conf the configuration file that librados read, or empty for the default file
     * @param arguments the text of {@code CEPH_ARGS}
     * @param user the Ceph user, with the prefix {@code client.}
     */
    static String explainUndecodable(String keyring, String conf, String arguments, String user) {
        String named = CephSettings.option(arguments, "--cluster");
        String cluster = named.isEmpty() ? "ceph" : named;
        Stream<String> configured = KEYRING_OPTION
                .matcher(read(conf.isEmpty() ? "/etc/ceph/" + cluster + ".conf" : conf))
                .results()
                .map(option -> option.group(1));
        String given = keyring.isEmpty() ? CephSettings.option(arguments, "-k|--keyring") : keyring;
        return (given.isEmpty() ? Stream.concat(configured, Stream.of(DEFAULT_KEYRINGS)) : Stream.of(given))
                .flatMap(list -> Stream.of(list.split(",", -1)))
                .map(file -> file.strip()
                        .replace("\"", "")
                        .replace("$cluster", cluster)
                        .replace("$name", user)
                        .replace("$type", "client")
                        .replace("$id", user.substring(user.indexOf('.') + 1)))
                .filter(file -> AES256K_KEY.matcher(read(file)).find())
                .findFirst()
                .map(file -> "this machine's librbd is too old for the aes256k key in " + SafeText.quoted(file) + "; "
                        + REMEDY)
                .orElse("librbd cannot decode the key or the settings of " + SafeText.quoted(user)
                        + "; if the key starts with 'Ag', it is of type aes256k: " + REMEDY
                        + "; otherwise check Ceph's configuration and keyring");
    }

    /** Returns up to {@link #MAX_FILE_BYTES} of a file, or "" if the path is not a readable regular file. */
    private static String read(String file) {
        try {
            Path path = Path.of(file);
            if (!Files.isRegularFile(path)) {
                return "";
            }
            try (InputStream in = Files.newInputStream(path)) {
                return new String(in.readNBytes(MAX_FILE_BYTES), ISO_8859_1);
            }
        } catch (IOException | InvalidPathException e) {
            return "";
        }
    }
}
