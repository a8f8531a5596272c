package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.fabric.linux.Errno;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * An in-memory stand-in for a Ceph pool's shared object and blocklist. It runs the gateways that use it, on a simulated
 * clock.
 */
final class FakeCephPool {
    final Map<String, String> values = new HashMap<>();
    final Set<String> blocklisted = new HashSet<>();
    final List<Node> nodes = new ArrayList<>();
    long nowNs;

    /** What {@link Blocklist#fetchLatest} returns. A test replaces it to simulate Ceph monitors that do not answer. */
    CompletableFuture<Void> osdMapFetch = CompletableFuture.completedFuture(null);

    /**
     * A hook that runs just before a gateway writes the shared object that it has read. A test can freeze the gateway
     * there, or let another gateway write first.
     */
    Runnable beforeWrite = () -> {};

    /** One run of a gateway, with its own Ceph client. A test clears {@code running} to freeze or crash it. */
    final class Node implements SharedMap, Blocklist {
        final String client = "client" + nodes.size();
        final Gateway gateway;
        boolean running = true;
        boolean mayBlocklist = true;
        private long dueNs;

        Node(String name) {
            gateway = new Gateway(
                    new Gateway.Identifiers("cluster", name, client), this, this, () -> nowNs, () -> dueNs = 0);
        }

        boolean canWrite(ImageOwnership image) {
            return image.writeOwnership.isOwner() && !blocklisted.contains(client);
        }

        @Override
        public List<String> keys(String prefix) {
            return values.keySet().stream()
                    .filter(key -> key.startsWith(prefix))
                    .toList();
        }

        private void checkNotBlocklisted() {
            if (blocklisted.contains(client)) {
                throw new FabricException("blocklisted", Errno.ESHUTDOWN);
            }
        }

        @Override
        public Map<String, String> get(Collection<String> keys) {
            checkNotBlocklisted();
            return keys.stream().filter(values::containsKey).collect(Collectors.toMap(key -> key, values::get));
        }

        @Override
        public boolean put(Map<String, String> expected, Map<String, String> changes) {
            running = false;
            beforeWrite.run();
            running = true;
            checkNotBlocklisted();
            boolean matches = expected.entrySet().stream()
                    .allMatch(entry -> values.getOrDefault(entry.getKey(), "").equals(entry.getValue()));
            values.putAll(matches ? changes : Map.of());
            return matches;
        }

        @Override
        public CompletableFuture<Void> add(String other) {
            if (!mayBlocklist) {
                return CompletableFuture.failedFuture(new FabricException("not allowed"));
            }
            blocklisted.add(other);
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public CompletableFuture<Void> fetchLatest() {
            return osdMapFetch;
        }
    }

    Node start(String name) {
        nodes.add(new Node(name));
        return nodes.getLast();
    }

    /** Advances the clock in steps of 10 ms, and runs each gateway when it is due. */
    void advance(long ms) {
        for (long passed = 0; passed < ms; passed += 10) {
            nowNs += TimeUnit.MILLISECONDS.toNanos(10);
            for (Node node : List.copyOf(nodes)) {
                if (node.running && node.dueNs <= nowNs && !node.gateway.lease.isLost()) {
                    long waitNs = node.gateway.step();
                    node.dueNs = nowNs + waitNs;
                }
            }
        }
    }
}
