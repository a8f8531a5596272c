package io.blockwire.target.transport;

import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.target.admission.PollerBuffers;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.runtime.PollerPlacement;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import java.util.HashMap;
import java.util.Map;

/**
 * One poller's resources in one {@link TrustDomain}: its part of the domain's data buffers, and its traffic counters.
 * Each connection is assigned to a {@code TrustDomainPoller}. The conductor (control-plane) thread owns it, but the
 * buffers are the poller's.
 */
public final class TrustDomainPoller {

    final PollerBuffers buffers;

    final PollGroup pollGroup;

    private final TrustDomain domain;
    private final NumaNodePool pool;

    private final Map<String, CounterRow> traffic = new HashMap<>();

    /** Takes part number {@code index} of the pool's data buffers, which {@code pollerCount} pollers divide equally. */
    TrustDomainPoller(PollGroup pollGroup, TrustDomain domain, NumaNodePool pool, int index, int pollerCount) {
        this.pollGroup = pollGroup;
        this.domain = domain;
        this.pool = pool;
        Extent toHost = pool.memory().outbound().part(index, pollerCount, SegmentAllocator.LARGE);
        Extent fromHost = pool.memory().inbound().part(index, pollerCount, SegmentAllocator.LARGE);
        buffers = new PollerBuffers(toHost, fromHost, pollGroup.bufferCounters);
    }

    public TrustDomain domain() {
        return domain;
    }

    public Poller poller() {
        return pollGroup.poller();
    }

    public PollerPlacement.CpuBinding cpuBinding() {
        return pollGroup.cpuBinding();
    }

    public NumaNodePool pool() {
        return pool;
    }

    /**
     * Returns the counters of this poller's traffic on one device. They are kept after the device is removed, so that
     * no total decreases.
     */
    public CounterRow traffic(CounterTable table, String device) {
        return traffic.computeIfAbsent(device, _ -> {
            CounterRow row = table.add(
                    CounterSubject.TRAFFIC,
                    Map.of(CounterSubject.DEVICE_LABEL, device, CounterSubject.DOMAIN_LABEL, domain.name()));
            row.set(Counter.POLLER, poller().index());
            return row;
        });
    }

    /** Returns the buffer that the poller reads its sockets into, one socket at a time. */
    public Extent inputBuffer() {
        return new Extent(pollGroup.inputBuffer.address(), pollGroup.inputBuffer.byteSize());
    }

    public Checksum checksum() {
        return pollGroup.checksum;
    }

    public WrStagingArea staging() {
        return pollGroup.staging;
    }
}
