package io.blockwire.target.api;

import io.blockwire.target.config.Limits;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.util.thread.Scheduler;

/**
 * Limits the API's network connections that have not sent a valid token yet, in number and in age, so that a peer
 * without a token cannot take all connections. Thread-safe.
 */
final class UnauthenticatedConnections implements Connection.Listener {
    /** The most such connections. A further one replaces the oldest of the peer that has the most. */
    static final int MAX = Limits.API_CONNECTIONS / 2;

    private final Scheduler scheduler;

    /** The connections, oldest first. */
    private final Map<Connection, Waiting> waiting = new LinkedHashMap<>();

    private record Waiting(String peer, Scheduler.Task timeout) {}

    UnauthenticatedConnections(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    @Override
    public void onOpened(Connection connection) {
        String peer = connection.getEndPoint().getRemoteSocketAddress() instanceof InetSocketAddress address
                ? address.getHostString()
                : "";
        add(
                        connection,
                        new Waiting(
                                peer,
                                scheduler.schedule(
                                        () -> connection.getEndPoint().close(),
                                        Limits.CONNECT_TIMEOUT_NS,
                                        TimeUnit.NANOSECONDS)))
                .ifPresent(oldest -> oldest.getEndPoint().close());
    }

    /** Returns the connection that must be closed to make room, if any. */
    private synchronized Optional<Connection> add(Connection connection, Waiting entry) {
        waiting.put(connection, entry);
        if (waiting.size() <= MAX) {
            return Optional.empty();
        }
        Map<String, List<Connection>> byPeer = waiting.entrySet().stream()
                .collect(Collectors.groupingBy(
                        each -> each.getValue().peer, Collectors.mapping(Map.Entry::getKey, Collectors.toList())));
        Connection oldest = Collections.max(byPeer.values(), Comparator.comparingInt(List::size))
                .getFirst();
        remove(oldest);
        return Optional.of(oldest);
    }

    @Override
    public void onClosed(Connection connection) {
        remove(connection);
    }

    synchronized void remove(Connection connection) {
        Optional.ofNullable(waiting.remove(connection)).ifPresent(entry -> entry.timeout.cancel());
    }
}
