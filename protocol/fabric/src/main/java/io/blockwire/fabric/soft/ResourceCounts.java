package io.blockwire.fabric.soft;

import java.util.EnumMap;
import java.util.Map;

/**
 * Counts of the soft provider's RDMA objects, like those that {@code rdma res} shows for a kernel device. Tests use
 * them to find leaks. Thread-safe: every method is synchronized.
 */
public final class ResourceCounts {
    /** The kinds of RDMA object. MW is a memory window. */
    public enum Kind {
        PD,
        MR,
        MW,
        CQ,
        SRQ,
        QP
    }

    private final Map<Kind, Integer> open = new EnumMap<>(Kind.class);
    private final Map<Kind, Integer> created = new EnumMap<>(Kind.class);

    ResourceCounts() {}

    synchronized void add(Kind kind) {
        open.merge(kind, 1, Integer::sum);
        created.merge(kind, 1, Integer::sum);
    }

    synchronized void remove(Kind kind) {
        open.compute(kind, (_, count) -> count == null || count == 1 ? null : count - 1);
    }

    /** Returns the number of open objects of each kind. Kinds with no open object are left out. */
    public synchronized Map<Kind, Integer> open() {
        return Map.copyOf(open);
    }

    public synchronized Map<Kind, Integer> everCreated() {
        return Map.copyOf(created);
    }
}
