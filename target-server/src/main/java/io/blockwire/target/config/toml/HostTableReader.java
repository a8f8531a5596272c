package io.blockwire.target.config.toml;

import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhGroup;
import io.blockwire.wire.auth.DhchapHash;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.srp.SrpPortId;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Network;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The reader of a {@code [host.NAME]} table: one host's names, security and limits. Stateless. */
final class HostTableReader {
    static final String SRP_PORT_ID = "srp-port-id";

    /** The keys that hold the host's names. */
    static final List<String> NAME_KEYS = List.of("nqn", "iqn", SRP_PORT_ID);

    private HostTableReader() {}

    /**
     * Reads the table. If it has an error, the result has no host names, so that the host is not admitted without its
     * secret. {@code resolveSecretFile} takes a secret file's name and the configuration line that names it, and
     * returns the file's path.
     */
    static HostSettings read(String name, TomlSection section, BiFunction<String, Integer, Path> resolveSecretFile) {
        int problemsBefore = section.problemCount();
        if (section.allowOnly(
                        "nqn",
                        "iqn",
                        SRP_PORT_ID,
                        "secret-file",
                        "target-secret-file",
                        "hash",
                        "dh-group",
                        "tls-key-file",
                        "allow-plain-text",
                        "addresses",
                        "iops",
                        "bandwidth",
                        "queue-depth",
                        "connections")
                && NAME_KEYS.stream().allMatch(key -> section.members(key).isEmpty())) {
            section.addProblem(
                    section.line(),
                    "host " + SafeText.quoted(name)
                            + " has no 'nqn', 'iqn' or 'srp-port-id'; on Linux the first two are in /etc/nvme/hostnqn"
                            + " and /etc/iscsi/initiatorname.iscsi");
        }
        HostSettings settings = new HostSettings(
                Stream.of(
                                section.value("nqn", Nqn::checked).stream(),
                                section.value("iqn", Iqn::checked).stream(),
                                section.values(SRP_PORT_ID, SrpPortId::checked).stream()
                                        .map(LocatedValue::value))
                        .flatMap(names -> names)
                        .collect(Collectors.toUnmodifiableSet()),
                readSecurity(section, resolveSecretFile),
                section.rate(),
                section.integer("queue-depth", Limits.MIN_QUEUE_DEPTH, Limits.MAX_QUEUE_DEPTH)
                        .orElse(HostSettings.UNLIMITED),
                section.integer("connections", section.has("nqn") ? 2 : 1, Limits.CONNECTIONS)
                        .orElse(HostSettings.UNLIMITED));
        return section.problemCount() == problemsBefore ? settings : HostSettings.defaults(Set.of());
    }

    /** Returns the parts of a host's security that the table names, whether or not their values are valid. */
    static Set<HostSecurity.Part> partsNamedIn(TomlSection section) {
        return Stream.of(HostSecurity.Part.values())
                .filter(part -> section.has(
                        switch (part) {
                            case SECRET -> "secret-file";
                            case TLS_KEY -> "tls-key-file";
                            case ADDRESSES -> "addresses";
                        }))
                .collect(Collectors.toSet());
    }

    private static HostSecurity readSecurity(TomlSection section, BiFunction<String, Integer, Path> resolveSecretFile) {
        int keyLine = section.lineOf("tls-key-file");
        if (section.has("tls-key-file") && !section.has("nqn")) {
            section.addProblem(
                    keyLine, "'tls-key-file' needs an 'nqn' in the same table, because only NVMe/TCP has TLS");
        } else if (section.has("allow-plain-text") && !section.has("tls-key-file")) {
            section.addProblem(
                    section.lineOf("allow-plain-text"), "'allow-plain-text' needs a 'tls-key-file' in the same table");
        }
        int addresses = section.members("addresses").size();
        if (section.has("addresses") && (addresses == 0 || addresses > Limits.HOST_NETWORKS)) {
            section.addProblem(
                    section.lineOf("addresses"),
                    "name 1 to " + Limits.HOST_NETWORKS + " addresses or networks, or omit 'addresses' to allow all");
        }
        return new HostSecurity(
                readCredentials(section, resolveSecretFile),
                section.value("tls-key-file", text -> TlsKey.read(resolveSecretFile.apply(text, keyLine)))
                        .orElse(List.of()),
                section.values("allow-plain-text", HostSecurity::parsePlainTextScheme).stream()
                        .map(LocatedValue::value)
                        .collect(Collectors.toSet()),
                section.values("addresses", Network::parse).stream()
                        .map(LocatedValue::value)
                        .limit(Limits.HOST_NETWORKS)
                        .toList());
    }

    private static @Nullable Credentials readCredentials(
            TomlSection section, BiFunction<String, Integer, Path> resolveSecretFile) {
        for (String key : List.of("target-secret-file", "hash", "dh-group")) {
            if (section.has(key) && !section.has("secret-file")) {
                section.addProblem(section.lineOf(key), "'" + key + "' needs a 'secret-file' in the same table");
            }
        }
        Function<String, Optional<Secret>> readSecret = key -> section.value(
                key, text -> Secret.read(resolveSecretFile.apply(text, section.lineOf(key)), section.has("nqn")));
        Optional<Secret> host = readSecret.apply("secret-file");
        Secret target = readSecret.apply("target-secret-file").orElse(null);
        DhchapHash hash = section.value("hash", text -> EnumNames.parse(DhchapHash.class, text.replace("-", "")))
                .orElse(null);
        DhGroup group = section.value("dh-group", text -> EnumNames.parse(DhGroup.class, text))
                .orElse(null);
        try {
            return host.map(secret -> new Credentials(secret, target, hash, group))
                    .orElse(null);
        } catch (InputException e) {
            section.addProblem(section.lineOf("target-secret-file"), e.getMessage());
            return null;
        }
    }
}
