package io.blockwire.tools.host;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.tls.TlsLibrary;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.wire.auth.SecretFile;
import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * The command-line options for connecting to a target, as a picocli mixin shared by {@code discover}, {@code info},
 * {@code copy} and {@code bench}. Used on the main thread.
 */
public final class ConnectOptions {
    @Option(
            names = "--host-nqn",
            paramLabel = "NQN",
            description = "The host NQN to connect with. The default is stable for this machine.")
    private @Nullable String nqn;

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description = "The file with the DH-HMAC-CHAP key that authenticates this host.")
    private @Nullable String secretFile;

    @Option(
            names = "--target-secret-file",
            paramLabel = "FILE",
            description = "The file with the DH-HMAC-CHAP key that authenticates the target.")
    private @Nullable String targetSecretFile;

    @Option(
            names = "--tls-key-file",
            paramLabel = "FILE",
            description = "Connect only with TLS, using the key in this file.")
    private @Nullable String tlsKeyFile;

    @Option(
            names = "--rdma-provider",
            paramLabel = "NAME",
            description = "verbs (default), or soft: iWARP over TCP, with no adapter.")
    private RdmaProviderKind provider = RdmaProviderKind.VERBS;

    @Mixin
    private RdmaPathOptions rdmaPath;

    @Option(names = "--header-digest", description = "Over TCP, protect PDU headers with CRC32C.")
    private boolean headerDigest;

    @Option(names = "--data-digest", description = "Over TCP, protect data with CRC32C.")
    private boolean dataDigest;

    @Option(
            names = "--io-timeout",
            paramLabel = "SECONDS",
            description = "How long one I/O may take, reconnects included. Default: 60.")
    private int timeoutSeconds = 60;

    /** Creates an initiator with these options. The caller closes it. */
    public Host open() {
        Platform.check();
        if (tlsKeyFile != null) {
            TlsLibrary.load();
        }
        InputException.checkRange("--io-timeout", timeoutSeconds, 1, TimeUnit.DAYS.toSeconds(1));
        HostOptions options =
                nqn == null ? HostOptions.defaults() : HostOptions.defaults().withNqn(nqn);
        return new Host(
                options.withDigests(headerDigest, dataDigest)
                        .withRdmaPath(rdmaPath.settings())
                        .withTimeout(timeoutSeconds * 1000)
                        .withSecrets(file(secretFile), file(targetSecretFile))
                        .withTlsKeyFile(file(tlsKeyFile)),
                provider::open,
                true);
    }

    private static @Nullable Path file(@Nullable String name) {
        return name == null ? null : SecretFile.parsePath(name);
    }
}
