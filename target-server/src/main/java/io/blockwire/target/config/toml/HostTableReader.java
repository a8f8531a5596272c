package io.blockwire.target.config.toml;

import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.DhGroup;
import io.blockwire.wire.auth.DhchapHash;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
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

/** The reader of a {@code [host.NAME]} table: one host's NQN and IQN, secrets and limits. Stateless. */
final class HostTableReader {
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
                        "secret-file",
                        "target-secret-file",
                        "hash",
                        "dh-group",
                        "iops",
                        "bandwidth",
                        "queue-depth",
                        "connections")
                && !section.has("nqn")
                && !section.has("iqn")) {
            section.addProblem(
                    section.line(),
                    "host " + SafeText.quoted(name) + " has no 'nqn' or 'iqn'; on Linux they are in /etc/nvme/hostnqn"
                            + " and /etc/iscsi/initiatorname.iscsi");
        }
        HostSettings settings = new HostSettings(
                Stream.concat(section.value("nqn", Nqn::checked).stream(), section.value("iqn", Iqn::checked).stream())
                        .collect(Collectors.toUnmodifiableSet()),
                readCredentials(section, resolveSecretFile),
                section.rate(),
                section.integer("queue-depth", Limits.MIN_QUEUE_DEPTH, Limits.MAX_QUEUE_DEPTH)
                        .orElse(HostSettings.UNLIMITED),
                section.integer("connections", section.has("nqn") ? 2 : 1, Limits.CONNECTIONS)
                        .orElse(HostSettings.UNLIMITED));
        return section.problemCount() == problemsBefore ? settings : HostSettings.defaults(Set.of());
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
