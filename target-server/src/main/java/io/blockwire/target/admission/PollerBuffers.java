package io.blockwire.target.admission;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.CounterRow;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Stream;

/**
 * The four {@link BufferPool}s that one poller has in one trust domain, and the hosts' quotas of them. There is a pool
 * for each direction, and for I/O apart from control commands. The poller owns the pools, and the conductor hands out
 * the quotas.
 */
public final class PollerBuffers {
    static final int POOLS = 4;

    /** The smallest pool that holds the largest transfer beside its one-page segments. */
    private static final long MIN_POOL_BYTES = 2L * Limits.MAX_TRANSFER;

    /** Control commands get one eighth of each direction's memory. */
    private static final int CONTROL_SHARE = 8;

    private final List<BufferPool> pools = new ArrayList<>();
    private final List<HostQuota> unattached;
    private final List<HostQuota> discovery;

    /** Each host's quotas. The keys are weak, so an entry is dropped once the host's last connection has closed. */
    private final Map<HostLimits, List<HostQuota>> byHost = new WeakHashMap<>();

    /** Both extents must be {@link #isLargeEnough large enough}. */
    public PollerBuffers(Extent toHost, Extent fromHost, CounterRow counters) {
        for (Extent memory : List.of(toHost, fromHost)) {
            long control = controlBytes(memory);
            pools.add(new BufferPool(new Extent(memory.address() + control, memory.length() - control), counters));
            pools.add(new BufferPool(new Extent(memory.address(), control), counters));
        }
        unattached = newQuotas(false);
        discovery = newQuotas(false);
    }

    /** Whether the memory of one direction holds both of its pools. */
    public static boolean isLargeEnough(Extent memory) {
        return memory.length() - controlBytes(memory) >= MIN_POOL_BYTES;
    }

    private static long controlBytes(Extent memory) {
        return Math.max(
                MIN_POOL_BYTES,
                memory.part(0, CONTROL_SHARE, SegmentAllocator.LARGE).length());
    }

    /** Returns the index of the pool that serves a command. */
    static int indexOf(AdmissionDemand demand) {
        return (demand.isToHost() ? 0 : 2) + (demand.isControl() ? 1 : 0);
    }

    BufferPool pool(int index) {
        return pools.get(index);
    }

    /** Returns the bytes that each volume may have in flight on this poller. */
    long volumeShare() {
        return pools.getFirst().volumeShare();
    }

    private List<HostQuota> newQuotas(boolean forAttachedHost) {
        return pools.stream().map(pool -> pool.newQuota(forAttachedHost)).toList();
    }

    /** Returns the quotas, one for each pool, that all connections share until they are admitted. */
    List<HostQuota> unattachedQuotas() {
        return unattached;
    }

    /** Returns the quotas that all discovery connections share. */
    public List<HostQuota> discoveryQuotas() {
        return discovery;
    }

    /** Returns a host's quotas, one for each pool. The conductor calls this. */
    public List<HostQuota> quotasOf(HostLimits host) {
        return byHost.computeIfAbsent(host, _ -> newQuotas(true));
    }

    /** Whether an unattached or discovery connection waits for one of the quotas that such connections share. */
    public boolean isUnattachedQuotaExhausted() {
        return Stream.concat(unattached.stream(), discovery.stream()).anyMatch(HostQuota::hasWaiters);
    }

    /** Whether a request waits for free buffers in any pool. */
    public boolean isExhausted() {
        return pools.stream().anyMatch(BufferPool::hasWaiters);
    }
}
