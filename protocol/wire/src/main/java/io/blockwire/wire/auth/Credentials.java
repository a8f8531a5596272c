package io.blockwire.wire.auth;

import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The secrets and settings with which one host and its target authenticate. Immutable.
 *
 * @param host the secret with which the host authenticates
 * @param target the secret with which the target authenticates, or null if authentication is one-way
 * @param hash the only DH-HMAC-CHAP hash function that the target accepts, or null for any
 * @param group the only Diffie-Hellman group that the target accepts, or null for any
 */
public record Credentials(
        Secret host,
        @Nullable Secret target,
        @Nullable DhchapHash hash,
        @Nullable DhGroup group) {
    public Credentials {
        if (host.equals(target)) {
            throw new InputException("the target's secret must differ from the host's");
        }
    }

    /** Reads the secrets from their files. With {@code forNvme}, each secret must be a DH-HMAC-CHAP key. */
    public static Credentials read(Path host, @Nullable Path target, boolean forNvme) {
        return new Credentials(
                Secret.read(host, forNvme), target == null ? null : Secret.read(target, forNvme), null, null);
    }
}
