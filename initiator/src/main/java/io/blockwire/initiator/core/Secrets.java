package io.blockwire.initiator.core;

import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a host's secrets are. The files are read for each use, so that a changed one takes effect.
 *
 * @param target null unless the target must prove itself
 */
public record Secrets(Path host, @Nullable Path target) {
    /** Null if there are none. Throws an {@link InputException} if they cannot be used. */
    public static @Nullable Secrets checked(@Nullable Path host, @Nullable Path target) {
        if (host == null && target != null) {
            throw new InputException(
                    "a target proves itself only to a host that does; give the host's secret file too");
        }
        Secrets secrets = host == null ? null : new Secrets(host, target);
        Optional.ofNullable(secrets).ifPresent(Secrets::read);
        return secrets;
    }

    Credentials read() {
        return Credentials.read(host, target, true);
    }
}
