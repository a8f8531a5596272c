package io.blockwire.initiator.core;

import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The files that hold a host's DH-HMAC-CHAP secrets. The paths are fixed, but the files are read on each use, so
 * that a changed secret takes effect.
 *
 * @param host the file with the host's secret
 * @param target the file with the target's secret, or null if the target need not authenticate itself
 */
public record SecretFiles(Path host, @Nullable Path target) {
    /**
     * Returns the files after checking that they hold valid keys, or null if neither file is given. Throws an
     * {@link InputException} if the files cannot be used.
     */
    public static @Nullable SecretFiles checked(@Nullable Path host, @Nullable Path target) {
        if (host == null && target != null) {
            throw new InputException(
                    "a target authenticates itself only to a host that authenticates; give the host's secret file too");
        }
        SecretFiles secrets = host == null ? null : new SecretFiles(host, target);
        Optional.ofNullable(secrets).ifPresent(SecretFiles::read);
        return secrets;
    }

    Credentials read() {
        return Credentials.read(host, target, true);
    }
}
