package io.blockwire.target.config;

import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a target serves, and where: all that a reload can change.
 *
 * @param hosts by their NQNs and IQNs
 * @param problems what is wrong with the fragments that were left out
 * @param warnings what is valid but probably not meant, each as one printable line that says where it was written
 */
public record ServiceConfig(
        List<ListenerConfig> listeners,
        List<Export> exports,
        Map<String, HostRules> hosts,
        List<ConfigProblem> problems,
        List<String> warnings) {
    public ServiceConfig {
        InputException.checkRange("the number of listeners", listeners.size(), 0, Limits.LISTENERS);
        listeners = List.copyOf(listeners);
        exports = List.copyOf(exports);
        hosts = Collections.unmodifiableMap(hosts.entrySet().stream()
                .filter(host -> !host.getValue().isPlain())
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
        problems = List.copyOf(problems);
        warnings = List.copyOf(warnings);
    }

    public ServiceConfig(
            List<ListenerConfig> listeners,
            List<Export> exports,
            Map<String, HostRules> hosts,
            List<ConfigProblem> problems) {
        this(listeners, exports, hosts, problems, List.of());
    }

    public ServiceConfig(List<ListenerConfig> listeners, List<Export> exports) {
        this(listeners, exports, Map.of(), List.of());
    }

    /** How many trust domains it has. */
    public int domains() {
        return (int) Math.max(
                1, listeners.stream().map(ListenerConfig::domain).distinct().count());
    }

    public List<Address> addresses() {
        return listeners.stream().map(ListenerConfig::address).toList();
    }

    public Stream<VolumeSpec> volumes() {
        return exports.stream().flatMap(export -> export.volumes().values().stream());
    }

    public long ramBytes() {
        return (long) volumes()
                .filter(volume -> volume.kind() == VolumeSpec.Kind.RAM)
                .mapToDouble(VolumeSpec::size) // which cannot overflow
                .sum();
    }

    /** Itself, if nothing was left out. */
    public ServiceConfig whole() {
        if (!problems.isEmpty()) {
            throw new InputException(ConfigProblem.summary(problems));
        }
        return this;
    }
}
