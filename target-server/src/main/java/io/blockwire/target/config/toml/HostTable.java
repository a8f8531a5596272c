package io.blockwire.target.config.toml;

import io.blockwire.target.config.HostRules;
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

/** Reads a {@code [host.NAME]} table. */
final class HostTable {
    private HostTable() {}

    /**
     * A table with a mistake names nobody, so that no host gets in without the secret that was meant for it.
     * {@code files} is given a secret file's name and line, and returns its path.
     */
    static HostRules read(String name, TomlSection section, BiFunction<String, Integer, Path> files) {
        int before = section.problemCount();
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
            section.complain(
                    section.line(),
                    "host " + SafeText.quoted(name) + " has no 'nqn' or 'iqn'; on Linux they are in /etc/nvme/hostnqn"
                            + " and /etc/iscsi/initiatorname.iscsi");
        }
        HostRules rules = new HostRules(
                Stream.concat(section.value("nqn", Nqn::checked).stream(), section.value("iqn", Iqn::checked).stream())
                        .collect(Collectors.toUnmodifiableSet()),
                credentials(section, files),
                section.rate(),
                section.count("queue-depth", Limits.MIN_QUEUE_DEPTH, Limits.MAX_QUEUE_DEPTH)
                        .orElse(HostRules.UNLIMITED),
                section.count("connections", section.has("nqn") ? 2 : 1, Limits.CONNECTIONS)
                        .orElse(HostRules.UNLIMITED));
        return section.problemCount() == before ? rules : HostRules.plain(Set.of());
    }

    private static @Nullable Credentials credentials(TomlSection section, BiFunction<String, Integer, Path> files) {
        for (String key : List.of("target-secret-file", "hash", "dh-group")) {
            if (section.has(key) && !section.has("secret-file")) {
                section.complain(section.lineOf(key), "'" + key + "' needs a 'secret-file' beside it");
            }
        }
        Function<String, Optional<Secret>> secretAt = key ->
                section.value(key, text -> Secret.read(files.apply(text, section.lineOf(key)), section.has("nqn")));
        Optional<Secret> host = secretAt.apply("secret-file");
        Secret target = secretAt.apply("target-secret-file").orElse(null);
        DhchapHash hash = section.value("hash", text -> EnumNames.parse(DhchapHash.class, text.replace("-", "")))
                .orElse(null);
        DhGroup group = section.value("dh-group", text -> EnumNames.parse(DhGroup.class, text))
                .orElse(null);
        try {
            return host.map(secret -> new Credentials(secret, target, hash, group))
                    .orElse(null);
        } catch (InputException e) {
            section.complain(section.lineOf("target-secret-file"), e.getMessage());
            return null;
        }
    }
}
