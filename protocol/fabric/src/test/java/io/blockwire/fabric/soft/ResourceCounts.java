package io.blockwire.fabric.soft;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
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

    private static final Map<Class<? extends Resource>, Kind> KINDS = Map.of(
            ProtectionDomain.class,
            Kind.PD,
            MemoryRegion.class,
            Kind.MR,
            MemoryWindow.class,
            Kind.MW,
            CompletionQueue.class,
            Kind.CQ,
            SharedReceiveQueue.class,
            Kind.SRQ,
            QueuePair.class,
            Kind.QP);

    private final Map<Kind, Integer> open = new EnumMap<>(Kind.class);
    private final Map<Kind, Integer> created = new EnumMap<>(Kind.class);

    ResourceCounts() {}

    synchronized void add(Class<? extends Resource> type) {
        Kind kind = KINDS.get(type);
        open.merge(kind, 1, Integer::sum);
        created.merge(kind, 1, Integer::sum);
    }

    synchronized void remove(Class<? extends Resource> type) {
        open.compute(KINDS.get(type), (_, count) -> count == null || count == 1 ? null : count - 1);
    }

    /** Returns the number of open objects of each kind. Kinds with no open object are left out. */
    public synchronized Map<Kind, Integer> open() {
        return Map.copyOf(open);
    }

    public synchronized Map<Kind, Integer> everCreated() {
        return Map.copyOf(created);
    }
}
