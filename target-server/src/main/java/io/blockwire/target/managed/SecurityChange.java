package io.blockwire.target.managed;

import io.blockwire.target.config.HostSecurity;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Network;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The change of a host's security that comes with allowing it on a managed volume. A null component stays as it is, and
 * an empty one is removed. Immutable.
 */
public record SecurityChange(
        @Nullable Credentials secrets,
        @Nullable List<TlsKey> tlsKeys,
        @Nullable Set<Address.Scheme> plainText,
        @Nullable List<Network> networks) {
    public static final SecurityChange NONE = new SecurityChange(null, null, null, null);

    /** Returns whether this change gives that part a value, or removes it. */
    boolean replaces(HostSecurity.Part part) {
        return switch (part) {
            case SECRET -> secrets != null;
            case TLS_KEY -> tlsKeys != null;
            case ADDRESSES -> networks != null;
        };
    }

    boolean restrictsTransportsOrAddresses() {
        return (tlsKeys != null && !tlsKeys.isEmpty()) || (networks != null && !networks.isEmpty());
    }

    HostSecurity applyTo(HostSecurity old) {
        HostSecurity next = new HostSecurity(
                secrets == null ? old.credentials() : secrets,
                Objects.requireNonNullElse(tlsKeys, old.tlsKeys()),
                Objects.requireNonNullElse(plainText, old.plainText()),
                Objects.requireNonNullElse(networks, old.networks()));
        if (plainText != null && !plainText.isEmpty() && next.tlsKeys().isEmpty()) {
            throw new InputException(
                    "the host has no TLS key from `volume allow`; give it one, or set allow-plain-text in its table");
        }
        return next;
    }

    /** Describes the change, to follow the description of a request. It reveals no secret. */
    @Override
    public String toString() {
        return (secrets == null ? "" : ", with a secret")
                + (tlsKeys == null
                        ? ""
                        : ", with TLS keys "
                                + tlsKeys.stream().map(TlsKey::fingerprint).toList())
                + (plainText == null ? "" : ", in plain text on " + new TreeSet<>(plainText))
                + (networks == null ? "" : ", from " + (networks.isEmpty() ? "any address" : networks));
    }
}
