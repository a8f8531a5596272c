package io.blockwire.target.config;

import io.blockwire.fabric.tls.TlsLibrary;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The part of a target's configuration that a reload can change: listeners, exports, hosts, storages and the API.
 * Immutable.
 *
 * @param hosts the settings by NQN, IQN and SRP port id; a host without secrets or limits has no entry
 * @param problems the errors in fragments (additional configuration files), whose exports were therefore left out
 * @param warnings one printable line for each valid but probably unintended setting, with where it was written
 */
public record ServiceConfig(
        List<ListenerConfig> listeners,
        List<Export> exports,
        Map<String, HostSettings> hosts,
        List<ConfigProblem> problems,
        List<String> warnings,
        ManagementConfig management) {
    public ServiceConfig {
        InputException.checkRange("the number of listeners", listeners.size(), 0, Limits.LISTENERS);
        listeners = List.copyOf(listeners);
        exports = List.copyOf(exports);
        hosts = Collections.unmodifiableMap(hosts.entrySet().stream()
                .filter(host -> !host.getValue().isDefault())
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
        problems = List.copyOf(problems);
        warnings = List.copyOf(warnings);
    }

    public ServiceConfig(
            List<ListenerConfig> listeners,
            List<Export> exports,
            Map<String, HostSettings> hosts,
            List<ConfigProblem> problems) {
        this(listeners, exports, hosts, problems, List.of(), ManagementConfig.NONE);
    }

    public ServiceConfig(List<ListenerConfig> listeners, List<Export> exports) {
        this(listeners, exports, Map.of(), List.of());
    }

    /** Returns the number of trust domains (groups of listeners with their own buffer pools), which is at least 1. */
    public int trustDomainCount() {
        return (int) Math.max(
                1, listeners.stream().map(ListenerConfig::domain).distinct().count());
    }

    /** Loads libssl if a host has a TLS key or a listener requires TLS. Throws if the library is missing. */
    public void loadTlsIfUsed() {
        if (usesTls()) {
            TlsLibrary.load();
        }
    }

    private boolean usesTls() {
        return listeners.stream().anyMatch(listener -> listener.tls() == TlsMode.REQUIRED)
                || hosts.values().stream()
                        .anyMatch(host -> !host.security().tlsKeys().isEmpty());
    }

    public List<Address> addresses() {
        return listeners.stream().map(ListenerConfig::address).toList();
    }

    public Stream<VolumeSpec> volumes() {
        return exports.stream().flatMap(export -> export.volumes().values().stream());
    }

    /** Returns the total size of the {@code ram:} volumes. */
    public long ramBytes() {
        return ramBytesOf(volumes());
    }

    public static long ramBytesOf(Stream<VolumeSpec> volumes) {
        return (long) volumes.filter(volume -> volume.kind() == VolumeSpec.Kind.RAM)
                .mapToDouble(VolumeSpec::size) // a sum of doubles cannot overflow
                .sum();
    }

    /** Returns this configuration, or throws an {@link InputException} if a configuration fragment had an error. */
    public ServiceConfig requireNoProblems() {
        if (!problems.isEmpty()) {
            throw new InputException(ConfigProblem.summary(problems));
        }
        return this;
    }
}
