package io.blockwire.target.core;

import io.blockwire.target.admission.HostLimits;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.config.HostRules;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.Rate;
import io.blockwire.wire.auth.Credentials;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the configuration says of each host, and the hosts that are connected. It is the control plane's. */
public final class HostRegistry {
    private final int pollers;
    private final RateLimit unlimited;
    private final Map<String, HostLimits> connected = new HashMap<>();

    /** The connections of each connected host, including the I/O queues that are reserved for it. */
    private final Map<String, Integer> connectionCounts = new HashMap<>();
    /** By the names that share one. */
    private final Map<Set<String>, RateLimit> throttles = new HashMap<>();

    private Map<String, HostRules> rules = Map.of();

    public HostRegistry(int pollers) {
        this.pollers = pollers;
        unlimited = new RateLimit(pollers);
    }

    public void update(Map<String, HostRules> next) {
        rules = next;
        Map<Set<String>, Rate> rates = new HashMap<>();
        next.values().stream()
                .filter(host -> host.rate().isLimited())
                .forEach(host -> rates.put(host.names(), host.rate()));
        rates.keySet().forEach(names -> throttles.computeIfAbsent(names, _ -> new RateLimit(pollers)));
        throttles.forEach((names, rateLimit) -> rateLimit.setRate(rates.getOrDefault(names, Rate.NONE)));
        throttles.keySet().retainAll(rates.keySet());
        connected.forEach((host, hostLimits) ->
                hostLimits.set(throttleOf(host), rulesOf(host).queueDepth()));
    }

    private HostRules rulesOf(String host) {
        return Objects.requireNonNullElseGet(rules.get(host), () -> HostRules.plain(Set.of(host)));
    }

    private RateLimit throttleOf(String host) {
        return throttles.getOrDefault(rulesOf(host).names(), unlimited);
    }

    /** Null if the host is admitted by its name alone. */
    public @Nullable Credentials credentialsOf(String host) {
        return rulesOf(host).credentials();
    }

    private int connectionsOf(String host) {
        return rulesOf(host).names().stream()
                .mapToInt(name -> connectionCounts.getOrDefault(name, 0))
                .sum();
    }

    /** How many more its limit allows. */
    private int connectionsLeft(String host) {
        return rulesOf(host).connections() - connectionsOf(host);
    }

    /** How many more it may have of the last room: a controller with all of its queues, on each of two paths. */
    private int shareLeft(String host) {
        return 2 * (1 + Math.max(Limits.IO_QUEUES, pollers)) - connectionsOf(host);
    }

    /** How many more I/O queues the host may be offered on this admin queue. */
    public int queuesLeft(String host, ConnectionHandle admin) {
        return Math.max(
                0, Math.min(connectionsLeft(host), admin.isLowOnCapacity() ? shareLeft(host) : Integer.MAX_VALUE));
    }

    /** Why the host may not have this link too, and {@code queues} I/O queues with it; empty if it may. */
    public Optional<String> refusalCause(String host, ConnectionHandle connection, int queues) {
        if (connectionsLeft(host) <= queues) {
            return Optional.of("it has all " + rulesOf(host).connections() + " connections that it may");
        } else if (shareLeft(host) <= 0 && connection.isLowOnCapacity()) {
            return Optional.of("it has many connections, and the room that is left is kept for other hosts");
        }
        return (queues > 0 ? connection.spareQueues() < queues : connection.wouldUseReservedCapacity())
                ? Optional.of("there is no room for its queues; " + connection.remedy())
                : Optional.empty();
    }

    /** Counts that many more connections, or fewer, for a host that keeps at least one. */
    public void reserve(String host, int change) {
        connectionCounts.merge(host, change, Integer::sum);
    }

    public HostLimits join(String host) {
        connectionCounts.merge(host, 1, Integer::sum);
        return connected.computeIfAbsent(
                host, _ -> new HostLimits(throttleOf(host), rulesOf(host).queueDepth()));
    }

    public void leave(String host) {
        if (connectionCounts.merge(host, -1, Integer::sum) == 0) {
            connectionCounts.remove(host);
            connected.remove(host);
        }
    }
}
