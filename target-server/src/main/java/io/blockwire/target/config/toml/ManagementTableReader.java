package io.blockwire.target.config.toml;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.target.config.ApiConfig;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PemFiles;
import io.blockwire.target.config.StorageConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The reader of the main file's {@code [storage.NAME]}, {@code [api]} and {@code [api.token.NAME]} tables. Stateless.
 */
final class ManagementTableReader {
    private ManagementTableReader() {}

    /** Reads the storages. Relative paths start at {@code folder}. */
    static List<StorageConfig> readStorages(TomlSection root, Path folder, CephSettings ceph) {
        List<StorageConfig> storages = new ArrayList<>();
        root.tables("storage", "[storage.NAME]").forEach((name, section) -> {
            section.checkName(name);
            if (section.allowOnly("source", "overcommit") && !section.has("source")) {
                section.addProblem(
                        section.line(), "this storage has no 'source', such as \"/srv/volumes\" or \"rbd:POOL\"");
            }
            double overcommit = section.value("overcommit", ManagementTableReader::parseOvercommit)
                    .orElse(0.0);
            section.value(
                            "source",
                            text -> checkAddable(StorageConfig.parse(name, text, folder, ceph, overcommit), storages))
                    .ifPresent(storages::add);
        });
        return storages;
    }

    private static double parseOvercommit(String text) {
        if (!text.matches("\\d{1,6}(\\.\\d{1,6})?") || Double.parseDouble(text) == 0) {
            throw new InputException(
                    SafeText.quoted(text) + " is not a positive number; 1.5 lets the volumes' sizes add up"
                            + " to 1.5 times the storage's capacity");
        }
        return Double.parseDouble(text);
    }

    private static StorageConfig checkAddable(StorageConfig storage, List<StorageConfig> earlier) {
        if (earlier.size() == Limits.STORAGES) {
            throw new InputException("there may be at most " + Limits.STORAGES + " storages");
        }
        for (StorageConfig other : earlier) {
            if (other.location().equals(storage.location())) {
                throw new InputException("storage " + SafeText.quoted(other.name()) + " has the same source");
            }
        }
        return storage;
    }

    /**
     * Reads the {@code [api]} table. {@code resolveSecretFile} takes a secret file's name and the line that names it,
     * and returns the file's path.
     */
    static Optional<ApiConfig> readApi(
            TomlSection section, TomlSection root, Path folder, BiFunction<String, Integer, Path> resolveSecretFile) {
        if (section.allowOnly("listen", "certificate", "key", "token")) {
            Stream.of("listen", "certificate", "key")
                    .filter(key -> !section.has(key))
                    .findFirst()
                    .ifPresent(key -> section.addProblem(
                            section.line(), "[api] has no '" + key + "'; it needs 'listen', 'certificate' and 'key'"));
        }
        Set<String> storages = root.keysUnder("storage");
        List<ApiToken> tokens = new ArrayList<>();
        section.tables("token", "[api.token.NAME]")
                .forEach((name, table) -> readToken(name, table, storages, tokens, resolveSecretFile));
        Optional<Address> address = section.value("listen", ApiConfig::parseAddress);
        Optional<ApiConfig.TlsIdentity> identity = section.value(
                        "certificate", name -> PemFiles.readCertificates(VolumeSpec.resolve(folder, name)))
                .flatMap(chain -> section.value(
                        "key",
                        name -> new ApiConfig.TlsIdentity(
                                chain,
                                PemFiles.readKey(
                                        resolveSecretFile.apply(name, section.lineOf("key")), chain.getFirst()))));
        return address.flatMap(listen -> identity.map(tls -> new ApiConfig(listen, tls, tokens)));
    }

    private static void readToken(
            String name,
            TomlSection section,
            Set<String> known,
            List<ApiToken> tokens,
            BiFunction<String, Integer, Path> resolveSecretFile) {
        section.checkName(name);
        boolean admin = section.flag("admin");
        boolean readOnly = section.flag("read-only");
        if (section.allowOnly("file", "storages", "admin", "read-only")
                && (!section.has("file") || admin == section.has("storages"))) {
            section.addProblem(section.line(), "a token needs a 'file', and either 'storages' or 'admin = true'");
        }
        Set<String> storages = section.values("storages", storage -> checkKnown(storage, known)).stream()
                .map(LocatedValue::value)
                .collect(Collectors.toSet());
        section.value("file", file -> {
                    String hash = ApiToken.hashOf(ApiToken.read(resolveSecretFile.apply(file, section.lineOf("file"))));
                    if (tokens.size() == Limits.TOKENS) {
                        throw new InputException("there may be at most " + Limits.TOKENS + " tokens");
                    } else if (tokens.stream().anyMatch(other -> other.hash().equals(hash))) {
                        throw new InputException("another [api.token.NAME] has the same token; give each its own");
                    }
                    return new ApiToken(name, hash, storages, admin, readOnly);
                })
                .ifPresent(tokens::add);
    }

    private static String checkKnown(String storage, Set<String> known) {
        if (!known.contains(storage)) {
            throw new InputException("there is no [storage.NAME] named " + SafeText.quoted(storage));
        }
        return storage;
    }
}
