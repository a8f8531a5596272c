package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.target.config.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Stream;

/**
 * The four {@link BufferPool}s that one poller has in one trust domain (a group of listeners with memory of its own),
 * and the hosts' quotas of those pools. Each direction has one pool for I/O and one for control commands. The poller
 * owns the pools, and the conductor (control-plane) thread hands out the quotas.
 */
public final class PollerBuffers {
    static final int POOLS = 4;

    /**
     * The smallest size of a buffer pool. The largest transfer must fit in the part that is not set aside for one-page
     * buffers.
     */
    private static final long MIN_POOL_BYTES = 2L * Limits.MAX_TRANSFER;

    /** Control commands get this fraction of each direction's memory, which is 4 MiB by default. */
    private static final int CONTROL_DIVISOR = 24;

    private final List<BufferPool> pools = new ArrayList<>();
    private final List<HostQuota> unattached;
    private final List<HostQuota> discovery;

    /** Each host's quotas. The keys are weak, so an entry is dropped once the host's last connection has closed. */
    private final Map<HostLimits, List<HostQuota>> byHost = new WeakHashMap<>();

    /**
     * Divides each direction's memory into an I/O pool and a control pool. Each extent must have at least twice {@link
     * #MIN_POOL_BYTES}, which the target's memory plan ensures.
     */
    public PollerBuffers(Extent toHost, Extent fromHost, BufferCounters counters) {
        for (Extent memory : List.of(toHost, fromHost)) {
            long control = controlBytes(memory);
            pools.add(new BufferPool(new Extent(memory.address() + control, memory.length() - control), counters));
            pools.add(new BufferPool(new Extent(memory.address(), control), counters));
        }
        unattached = newQuotas(false);
        discovery = newQuotas(false);
    }

    private static long controlBytes(Extent memory) {
        return Math.max(
                MIN_POOL_BYTES,
                memory.part(0, CONTROL_DIVISOR, SegmentAllocator.LARGE).length());
    }

    /** Returns the index of the pool that serves a command. */
    static int indexOf(AdmissionDemand demand) {
        return (demand.isToHost() ? 0 : 2) + (demand.isControl() ? 1 : 0);
    }

    BufferPool pool(int index) {
        return pools.get(index);
    }

    private List<HostQuota> newQuotas(boolean forAttachedHost) {
        return pools.stream().map(pool -> pool.newQuota(forAttachedHost)).toList();
    }

    /**
     * Returns the quotas, one for each buffer pool, that all connections share until they are admitted to an export.
     */
    List<HostQuota> unattachedQuotas() {
        return unattached;
    }

    /** Returns the quotas that all discovery connections share. */
    public List<HostQuota> discoveryQuotas() {
        return discovery;
    }

    /** Returns a host's quotas, one for each buffer pool. The conductor (control-plane) thread calls this. */
    public List<HostQuota> quotasOf(HostLimits host) {
        return byHost.computeIfAbsent(host, _ -> newQuotas(true));
    }

    /**
     * Whether a connection waits for a shared buffer quota: that of the connections not yet admitted to an export, or
     * that of the discovery connections.
     */
    public boolean isUnattachedQuotaExhausted() {
        return Stream.concat(unattached.stream(), discovery.stream()).anyMatch(HostQuota::hasWaiters);
    }

    /** Whether a request waits for free buffers in any pool. */
    public boolean isExhausted() {
        return pools.stream().anyMatch(BufferPool::hasWaiters);
    }
}
