package io.blockwire.target.config;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The part of the configuration that concerns managed volumes and the API. Immutable.
 *
 * @param hostTables the host names of each {@code [host.NAME]} table, by NAME
 * @param hostsInDoubt for the host names of the tables that were left out for an error, the security that the tables
 *     name
 * @param api null if the API is served only on the daemon's socket
 */
public record ManagementConfig(
        List<StorageConfig> storages,
        Map<String, Set<String>> hostTables,
        Map<String, Set<HostSecurity.Part>> hostsInDoubt,
        @Nullable ApiConfig api) {
    public static final ManagementConfig NONE = new ManagementConfig(List.of(), Map.of(), Map.of(), null);

    public Optional<StorageConfig> storage(String name) {
        return storages.stream().filter(storage -> storage.name().equals(name)).findFirst();
    }

    /** Returns all the names in the host tables that have this name. */
    public Set<String> namesInTablesWith(String host) {
        return hostTables.values().stream()
                .filter(names -> names.contains(host))
                .flatMap(Set::stream)
                .collect(Collectors.toSet());
    }
}
