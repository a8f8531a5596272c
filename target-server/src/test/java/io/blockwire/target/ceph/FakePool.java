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

/** The board's object and the blocklist, for gateways on a clock that the test moves. */
final class FakePool {
    final Map<String, String> values = new HashMap<>();
    final Set<String> blocked = new HashSet<>();
    final List<Node> nodes = new ArrayList<>();
    long nowNs;
    CompletableFuture<Void> monitors = CompletableFuture.completedFuture(null);

    /** Runs between a gateway's reading and its writing, where a process may freeze or another get ahead. */
    Runnable beforeWrite = () -> {};

    /** One run of a gateway. */
    final class Node implements SharedMap, Blocklist {
        final String client = "client" + nodes.size();
        final Gateway gateway;
        boolean running = true;
        boolean mayBlocklist = true;
        private long dueNs;

        Node(String name) {
            gateway = new Gateway(new Gateway.Name("cluster", name, client), this, this, () -> nowNs, () -> dueNs = 0);
        }

        boolean canWrite(ImageOwnership share) {
            return share.ownership.isOurs() && !blocked.contains(client);
        }

        private void checkWelcome() {
            if (blocked.contains(client)) {
                throw new FabricException("blocklisted", Errno.ESHUTDOWN);
            }
        }

        @Override
        public Map<String, String> get(Collection<String> keys) {
            checkWelcome();
            return keys.stream().filter(values::containsKey).collect(Collectors.toMap(key -> key, values::get));
        }

        @Override
        public boolean put(Map<String, String> expected, Map<String, String> changes) {
            running = false;
            beforeWrite.run();
            running = true;
            checkWelcome();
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
            blocked.add(other);
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public CompletableFuture<Void> catchUp() {
            return monitors;
        }
    }

    Node start(String name) {
        nodes.add(new Node(name));
        return nodes.getLast();
    }

    void pass(long ms) {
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
