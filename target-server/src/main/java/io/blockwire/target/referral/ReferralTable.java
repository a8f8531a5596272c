package io.blockwire.target.referral;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * This target's own NVMe listeners, which it publishes in each of its Ceph pools, and the listeners that the other
 * gateways of those pools have published. Thread-safe.
 */
public final class ReferralTable {
    private final Map<Object, List<Referral>> othersByPool = new LinkedHashMap<>();
    private List<Referral> own = List.of();
    private Consumer<List<Referral>> listener = _ -> {};

    /** Has {@code newListener} given all other gateways' listeners after each change. It must not block. */
    public synchronized void onChange(Consumer<List<Referral>> newListener) {
        listener = newListener;
    }

    public synchronized List<Referral> own() {
        return own;
    }

    public synchronized void setOwn(List<Referral> listeners) {
        own = listeners;
    }

    /** Replaces the listeners of the other gateways that were read through one client of a pool. */
    public synchronized void setOthers(Object poolClient, List<Referral> listeners) {
        if (!listeners.equals(othersByPool.getOrDefault(poolClient, List.of()))) {
            othersByPool.put(poolClient, listeners);
            othersByPool.values().removeIf(List::isEmpty);
            listener.accept(othersByPool.values().stream()
                    .flatMap(List::stream)
                    .distinct()
                    .toList());
        }
    }
}
