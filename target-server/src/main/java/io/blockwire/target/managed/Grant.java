package io.blockwire.target.managed;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ManagementConfig;
import io.blockwire.target.state.StateRow;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.Network;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A host's access to a managed volume, under one of its names. Immutable.
 *
 * @param host the host's NQN, IQN or SRP port id
 * @param table the {@code [host.NAME]} table by which the host was allowed, or empty
 * @param configured the parts of its security that the host has had in the configuration. It is not admitted while one
 *     is missing there, as happens when the file with its table is broken
 * @param security what was set through the API
 * @param securityOwner the name of the token that set {@code security}, or empty
 * @param denied whether the host has no access, so that the grant only keeps its security
 */
public record Grant(
        String host,
        String table,
        boolean readOnly,
        Set<HostSecurity.Part> configured,
        HostSecurity security,
        String securityOwner,
        boolean denied) {
    public Grant {
        configured = Set.copyOf(configured);
    }

    static Grant decode(StateRow row) {
        Secret target = secretIn(row.text("target-secret"));
        Secret host = secretIn(row.text("secret"));
        return new Grant(
                row.text("host"),
                row.text("table"),
                row.flag("read-only"),
                Stream.of(HostSecurity.Part.values())
                        .filter(part -> "true".equals(row.fields().get(fieldOf(part))))
                        .collect(Collectors.toSet()),
                new HostSecurity(
                        host == null ? null : new Credentials(host, target, null, null),
                        wordsIn(row, "tls-keys").map(TlsKey::parse).toList(),
                        wordsIn(row, "plain-text").map(Address.Scheme::parse).collect(Collectors.toSet()),
                        wordsIn(row, "addresses").map(Network::parse).toList()),
                row.text("secret-owner"),
                row.flag("denied"));
    }

    private static String fieldOf(HostSecurity.Part part) {
        return "needs-" + EnumNames.name(part);
    }

    private static @Nullable Secret secretIn(String text) {
        return text.isEmpty() ? null : Secret.of(text.getBytes(UTF_8));
    }

    /** Returns the comma-separated words of a field that may be missing. */
    private static Stream<String> wordsIn(StateRow row, String key) {
        return Stream.of(row.fields().getOrDefault(key, "").split(",")).filter(word -> !word.isEmpty());
    }

    StateRow encode() {
        Credentials secrets = security.credentials();
        StateRow row = StateRow.of(
                "host",
                "host",
                host,
                "table",
                table,
                "read-only",
                readOnly,
                "secret",
                secrets == null ? "" : secrets.host().reveal(),
                "target-secret",
                secrets == null || secrets.target() == null
                        ? ""
                        : secrets.target().reveal(),
                "tls-keys",
                security.tlsKeys().stream().map(TlsKey::reveal).collect(Collectors.joining(",")),
                "plain-text",
                String.join(",", security.plainTextNames()),
                "addresses",
                String.join(",", security.networkNames()),
                "secret-owner",
                securityOwner,
                "denied",
                denied);
        for (HostSecurity.Part part : HostSecurity.Part.values()) {
            row = row.with(fieldOf(part), configured.contains(part));
        }
        return row;
    }

    /** Returns whether anything was set for the host through the API. */
    boolean hasSecurity() {
        return !security.equals(HostSecurity.NONE);
    }

    /** Returns a part of the host's security that is no longer in the configuration. The host is then refused. */
    public Optional<HostSecurity.Part> missingPart(Map<String, HostSettings> hosts) {
        Set<HostSecurity.Part> present = HostSecurity.of(host, hosts, null).parts();
        return configured.stream()
                .sorted()
                .filter(part -> !present.contains(part))
                .findFirst();
    }

    /** Returns this grant, with the parts that the configuration has for the host added to {@link #configured}. */
    Grant markConfigured(Map<String, HostSettings> hosts) {
        Set<HostSecurity.Part> parts = new HashSet<>(configured);
        parts.addAll(HostSecurity.of(host, hosts, null).parts());
        return new Grant(host, table, readOnly, parts, security, securityOwner, denied);
    }

    /**
     * Gives the grant of an SRP port id the secret or TLS key that the host has on the volume under another of its
     * names. The grant lacks them if the port id was allowed before it was put into the host's table.
     */
    Grant withAuthenticationOf(List<Grant> grants, ManagementConfig management) {
        if (!SrpPortId.isValid(host)) {
            return this;
        }
        Set<String> names = management.namesInTablesWith(host);
        HostSecurity merged = grants.stream()
                .filter(other -> names.contains(other.host) && other.security.mustAuthenticate())
                .map(Grant::security)
                .reduce(security, HostSecurity::orElse);
        return new Grant(host, table, readOnly, configured, merged, securityOwner, denied);
    }

    Grant deny() {
        return new Grant(host, table, readOnly, configured, security, securityOwner, true);
    }
}
