package io.blockwire.tools.volume;

import io.blockwire.tools.text.Json;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.SecretFile;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.InputException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code blockwire volume allow} that set what a host must show, as a picocli mixin. */
final class SecurityOptions {
    /** The value that removes a setting. */
    private static final String NONE = "none";

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description = "Require the host to authenticate with the secret in this file.")
    private @Nullable String secret;

    @Option(
            names = "--target-secret-file",
            paramLabel = "FILE",
            description = "Authenticate the target to the host with the secret in this file.")
    private @Nullable String targetSecret;

    @Option(
            names = "--tls-key-file",
            paramLabel = "FILE|none",
            description = "Require the host to use TLS, with one of the keys in this file.")
    private @Nullable String tlsKeyFile;

    @Option(
            names = "--allow-plain-text",
            paramLabel = "TRANSPORT|none",
            split = ",",
            description = "Admit the host without TLS on these transports, such as nvme+rdma.")
    private @Nullable List<String> plainText;

    @Option(
            names = "--addresses",
            paramLabel = "NETWORK|none",
            split = ",",
            description = "Admit the host only from these networks, such as 192.0.2.0/24.")
    private @Nullable List<String> addresses;

    /** Returns the body of the request. A setting whose option is not given is null there, and so stays as it is. */
    Object body(String host, boolean readOnly) {
        return Json.object(
                "host", host,
                "read_only", readOnly,
                "secret", secretIn(secret, host),
                "target_secret", secretIn(targetSecret, host),
                "tls_keys", tlsKeyFile == null ? null : tlsKeysIn(tlsKeyFile),
                "allow_plain_text", listOf(plainText),
                "addresses", listOf(addresses));
    }

    private static @Nullable String secretIn(@Nullable String file, String host) {
        return file == null
                ? null
                : Secret.read(SecretFile.parsePath(file), Nqn.isValid(host)).reveal();
    }

    private static List<String> tlsKeysIn(String file) {
        return file.equalsIgnoreCase(NONE)
                ? List.of()
                : TlsKey.read(SecretFile.parsePath(file)).stream()
                        .map(TlsKey::reveal)
                        .toList();
    }

    private static @Nullable List<String> listOf(@Nullable List<String> values) {
        if (values != null && values.isEmpty()) {
            throw new InputException("a list is empty; to remove the setting, write " + NONE);
        }
        return values != null && String.join(",", values).equalsIgnoreCase(NONE) ? List.of() : values;
    }
}
