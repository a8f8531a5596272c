package io.blockwire.target.config;

import io.blockwire.wire.auth.Credentials;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The security and limits of one host, which apply on every export. Immutable.
 *
 * @param names the host's NQN, IQN and SRP port ids, which share the limits
 * @param queueDepth the most commands in flight on one of the host's queues, or {@link #UNLIMITED}
 * @param connections the most connections that the host may have, or {@link #UNLIMITED}
 */
public record HostSettings(Set<String> names, HostSecurity security, Rate rate, int queueDepth, int connections) {
    public static final int UNLIMITED = Integer.MAX_VALUE;

    /** Returns the settings for a host without secrets or limits. */
    public static HostSettings defaults(Set<String> names) {
        return new HostSettings(names, HostSecurity.NONE, Rate.NONE, UNLIMITED, UNLIMITED);
    }

    public HostSettings with(HostSecurity newSecurity) {
        return new HostSettings(names, newSecurity, rate, queueDepth, connections);
    }

    /** Returns the host's secrets, or null if it need not authenticate. */
    public @Nullable Credentials credentials() {
        return security.credentials();
    }

    /** Returns whether the host has neither secrets nor limits. */
    public boolean isDefault() {
        return equals(defaults(names));
    }

    /** Returns a one-line summary for the output of CLI commands. It does not reveal the secrets. */
    public String describe() {
        Credentials credentials = credentials();
        return (credentials == null
                        ? "no secret"
                        : credentials.target() == null ? "a secret" : "host and target secrets")
                + (security.tlsKeys().isEmpty() ? "" : ", TLS keys " + String.join(" and ", security.tlsFingerprints()))
                + (security.plainText().isEmpty()
                        ? ""
                        : ", plain text on " + String.join(" and ", security.plainTextNames()))
                + (security.networks().isEmpty() ? "" : ", only from " + String.join(" and ", security.networkNames()))
                + ", " + rate
                + (queueDepth == UNLIMITED ? "" : ", " + queueDepth + " commands per queue")
                + (connections == UNLIMITED ? "" : ", " + connections + " connections");
    }
}
