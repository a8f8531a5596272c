package io.blockwire.target.managed;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.HostSettings;
import io.blockwire.target.state.StateRow;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.Secret;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A host's access to a managed volume, under one of its names. Immutable.
 *
 * @param host the host's NQN or IQN
 * @param table the {@code [host.NAME]} table by which the host was allowed, or empty
 * @param needsSecret whether the host has had a secret in the configuration. It is then not admitted while it has none,
 *     as happens when the file with its table is broken
 * @param secrets the secrets that were set through the API, or null
 * @param secretsOwner the name of the token that set {@code secrets}, or empty
 * @param denied whether the host has no access, so that the grant only keeps its secrets
 */
public record Grant(
        String host,
        String table,
        boolean readOnly,
        boolean needsSecret,
        @Nullable Credentials secrets,
        String secretsOwner,
        boolean denied) {
    static Grant decode(StateRow row) {
        Secret target = secretIn(row.text("target-secret"));
        Secret host = secretIn(row.text("secret"));
        return new Grant(
                row.text("host"),
                row.text("table"),
                row.flag("read-only"),
                row.flag("needs-secret"),
                host == null ? null : new Credentials(host, target, null, null),
                row.text("secret-owner"),
                row.flag("denied"));
    }

    private static @Nullable Secret secretIn(String text) {
        return text.isEmpty() ? null : Secret.of(text.getBytes(UTF_8));
    }

    StateRow encode() {
        return StateRow.of(
                "host",
                "host",
                host,
                "table",
                table,
                "read-only",
                readOnly,
                "needs-secret",
                needsSecret,
                "secret",
                secrets == null ? "" : secrets.host().reveal(),
                "target-secret",
                secrets == null || secrets.target() == null
                        ? ""
                        : secrets.target().reveal(),
                "secret-owner",
                secretsOwner,
                "denied",
                denied);
    }

    /** Returns whether the configuration has a secret for the host. */
    boolean hasConfiguredSecret(Map<String, HostSettings> configured) {
        HostSettings settings = configured.get(host);
        return settings != null && settings.credentials() != null;
    }

    /** Returns whether the host must be refused, because the secret that it needs is not in the configuration. */
    public boolean lacksSecret(Map<String, HostSettings> configured) {
        return needsSecret && !hasConfiguredSecret(configured);
    }

    /** Returns this grant, with {@link #needsSecret} set if the configuration has a secret for the host. */
    Grant markIfSecretIn(Map<String, HostSettings> configured) {
        return new Grant(
                host, table, readOnly, needsSecret || hasConfiguredSecret(configured), secrets, secretsOwner, denied);
    }

    Grant deny() {
        return new Grant(host, table, readOnly, needsSecret, secrets, secretsOwner, true);
    }
}
