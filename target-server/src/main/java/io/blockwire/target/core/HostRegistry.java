package io.blockwire.target.core;

import io.blockwire.target.admission.HostLimits;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.Rate;
import io.blockwire.wire.auth.Credentials;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The configured settings of each host, and the limits and connection counts of the hosts that are connected. A
 * configured host may have several names, such as an NQN and an IQN, and those names share one rate limit and one
 * connection limit. The conductor owns it.
 */
public final class HostRegistry {
    private final int pollers;
    private final RateLimit unlimited;

    /** The limits of each connected host, by its NQN, IQN or SRP port id. */
    private final Map<String, HostLimits> limitsByHost = new HashMap<>();

    /**
     * The number of connections of each connected host, by name. It includes I/O queues that have been granted
     * and not connected yet.
     */
    private final Map<String, Integer> connectionCounts = new HashMap<>();

    /** The rate limit of each rate-limited host, by the set of that host's names. */
    private final Map<Set<String>, RateLimit> rateLimits = new HashMap<>();

    private Map<String, HostSettings> settings = Map.of();
    private boolean hasTlsKeys;

    public HostRegistry(int pollers) {
        this.pollers = pollers;
        unlimited = new RateLimit(pollers);
    }

    /** Applies new host settings, also to the hosts that are connected. */
    void update(Map<String, HostSettings> newSettings) {
        settings = newSettings;
        hasTlsKeys = newSettings.values().stream()
                .anyMatch(host -> !host.security().tlsKeys().isEmpty());
        Map<Set<String>, Rate> rates = new HashMap<>();
        newSettings.values().stream()
                .filter(host -> host.rate().isLimited())
                .forEach(host -> rates.put(host.names(), host.rate()));
        rates.keySet().forEach(names -> rateLimits.computeIfAbsent(names, _ -> new RateLimit(pollers)));
        rateLimits.forEach((names, rateLimit) -> rateLimit.setRate(rates.getOrDefault(names, Rate.NONE)));
        rateLimits.keySet().retainAll(rates.keySet());
        limitsByHost.forEach((host, hostLimits) ->
                hostLimits.set(rateLimitOf(host), settingsOf(host).queueDepth()));
    }

    private HostSettings settingsOf(String host) {
        return Objects.requireNonNullElseGet(settings.get(host), () -> HostSettings.defaults(Set.of(host)));
    }

    private RateLimit rateLimitOf(String host) {
        return rateLimits.getOrDefault(settingsOf(host).names(), unlimited);
    }

    /**
     * Returns the secrets that the host needs for an export, or null if it is admitted by its name alone. Secrets in
     * the configuration come before those of a managed volume. {@code export} is null for discovery.
     */
    public @Nullable Credentials credentialsOf(String host, @Nullable Export export) {
        return securityOf(host, export).credentials();
    }

    /** Returns what the host needs for an export, or for discovery if {@code export} is null. */
    public HostSecurity securityOf(String host, @Nullable Export export) {
        return HostSecurity.of(host, settings, export);
    }

    /** Returns whether any host has a TLS key in the configuration. */
    public boolean hasTlsKeys() {
        return hasTlsKeys;
    }

    private int connectionsOf(String host) {
        return settingsOf(host).names().stream()
                .mapToInt(name -> connectionCounts.getOrDefault(name, 0))
                .sum();
    }

    /** Returns how many more connections the host's {@code connections} setting allows. */
    private int connectionsLeft(String host) {
        return settingsOf(host).connections() - connectionsOf(host);
    }

    /**
     * Returns how many more connections the host may have while the target is low on capacity. Its allowance is two
     * controllers, one on each of two paths, with their admin queues and all of their I/O queues.
     */
    private int connectionsLeftAtLowCapacity(String host) {
        return 2 * (1 + Math.max(Limits.IO_QUEUES, pollers)) - connectionsOf(host);
    }

    /** Returns how many more I/O queues the host's own limits allow it to be granted on this admin queue. */
    public int queuesLeft(String host, ConnectionHandle admin) {
        return Math.max(
                0,
                Math.min(
                        connectionsLeft(host),
                        admin.isLowOnCapacity() ? connectionsLeftAtLowCapacity(host) : Integer.MAX_VALUE));
    }

    /**
     * Returns the reason to refuse the host this connection plus {@code queues} I/O queues, or nothing if the limits
     * allow them.
     */
    public Optional<String> refusalCause(String host, ConnectionHandle connection, int queues) {
        if (connectionsLeft(host) <= queues) {
            return Optional.of(
                    "the host has reached its limit of " + settingsOf(host).connections() + " connections");
        } else if (connectionsLeftAtLowCapacity(host) <= 0 && connection.isLowOnCapacity()) {
            return Optional.of(
                    "the host has many connections, and the target's remaining capacity is kept for other hosts; "
                            + connection.capacityAdvice());
        }
        return (queues > 0 ? connection.spareQueues() < queues : connection.wouldUseReservedCapacity())
                ? Optional.of("the target has no capacity for the host's queues; " + connection.capacityAdvice())
                : Optional.empty();
    }

    /**
     * Adds {@code change}, which may be negative, to the host's I/O queues that are granted but not yet connected. They
     * count as connections. The host must have a connection already.
     */
    public void addReservedQueues(String host, int change) {
        connectionCounts.merge(host, change, Integer::sum);
    }

    /** Counts a new connection of the host, and returns the limits that all of the host's connections share. */
    public HostLimits addConnection(String host) {
        connectionCounts.merge(host, 1, Integer::sum);
        return limitsByHost.computeIfAbsent(
                host, _ -> new HostLimits(rateLimitOf(host), settingsOf(host).queueDepth()));
    }

    public void removeConnection(String host) {
        if (connectionCounts.merge(host, -1, Integer::sum) == 0) {
            connectionCounts.remove(host);
            limitsByHost.remove(host);
        }
    }
}
