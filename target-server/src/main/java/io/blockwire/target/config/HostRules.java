package io.blockwire.target.config;

import io.blockwire.wire.auth.Credentials;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What holds for a host on every export.
 *
 * @param names its NQN, its IQN or both, which share its limits
 * @param credentials null if it is admitted by its name alone
 * @param queueDepth the commands of one queue that may be under way
 */
public record HostRules(
        Set<String> names, @Nullable Credentials credentials, Rate rate, int queueDepth, int connections) {
    public static final int UNLIMITED = Integer.MAX_VALUE;

    public static HostRules plain(Set<String> names) {
        return new HostRules(names, null, Rate.NONE, UNLIMITED, UNLIMITED);
    }

    public HostRules with(Credentials secrets) {
        return new HostRules(names, secrets, rate, queueDepth, connections);
    }

    public boolean isPlain() {
        return equals(plain(names));
    }

    /** For people. */
    public String describe() {
        return (credentials == null ? "no secret" : credentials.target() == null ? "a secret" : "secrets both ways")
                + ", " + rate
                + (queueDepth == UNLIMITED ? "" : ", " + queueDepth + " commands in a queue")
                + (connections == UNLIMITED ? "" : ", " + connections + " connections");
    }
}
