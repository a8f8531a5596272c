package io.blockwire.target.config;

import io.blockwire.wire.auth.Credentials;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The secrets and limits of one host, which apply on every export. Immutable.
 *
 * @param names the host's NQN, its IQN or both; the two names share the limits
 * @param credentials the host's secrets, or null if it is admitted by name without authentication
 * @param queueDepth the most commands in flight on one of the host's queues, or {@link #UNLIMITED}
 * @param connections the most connections that the host may have, or {@link #UNLIMITED}
 */
public record HostSettings(
        Set<String> names, @Nullable Credentials credentials, Rate rate, int queueDepth, int connections) {
    public static final int UNLIMITED = Integer.MAX_VALUE;

    /** Returns the settings for a host without secrets or limits. */
    public static HostSettings defaults(Set<String> names) {
        return new HostSettings(names, null, Rate.NONE, UNLIMITED, UNLIMITED);
    }

    public HostSettings with(Credentials secrets) {
        return new HostSettings(names, secrets, rate, queueDepth, connections);
    }

    /** Returns whether the host has neither secrets nor limits. */
    public boolean isDefault() {
        return equals(defaults(names));
    }

    /** Returns a one-line summary for the output of CLI commands. It does not reveal the secrets. */
    public String describe() {
        return (credentials == null
                        ? "no secret"
                        : credentials.target() == null ? "a secret" : "host and target secrets")
                + ", " + rate
                + (queueDepth == UNLIMITED ? "" : ", " + queueDepth + " commands per queue")
                + (connections == UNLIMITED ? "" : ", " + connections + " connections");
    }
}
