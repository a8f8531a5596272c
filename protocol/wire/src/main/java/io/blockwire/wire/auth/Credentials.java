package io.blockwire.wire.auth;

import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * What one host and its target share.
 *
 * @param target null if the target does not prove itself
 * @param hash the only one that the target takes; null for any
 * @param group the same
 */
public record Credentials(
        Secret host,
        @Nullable Secret target,
        @Nullable Hash hash,
        @Nullable DhGroup group) {
    public Credentials {
        if (host.equals(target)) {
            throw new InputException("the target's secret must differ from the host's");
        }
    }

    public static Credentials read(Path host, @Nullable Path target, boolean forNvme) {
        return new Credentials(
                Secret.read(host, forNvme), target == null ? null : Secret.read(target, forNvme), null, null);
    }
}
