package io.blockwire.target.transport;

import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.target.admission.PollerBuffers;
import io.blockwire.target.runtime.Placement;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import java.util.HashMap;
import java.util.Map;

/** A poller with its part of one trust domain's pool. */
public final class DomainPoller {

    final PollerBuffers buffers;

    final PollGroup pollGroup;

    private final TrustDomain domain;
    private final NodePool pool;

    private final Map<String, Counters> traffic = new HashMap<>();

    /** The {@code share}th of the {@code sharers} that use {@code pool}. */
    DomainPoller(PollGroup pollGroup, TrustDomain domain, NodePool pool, int share, int sharers) {
        this.pollGroup = pollGroup;
        this.domain = domain;
        this.pool = pool;
        Extent toHost = pool.memory().outbound().part(share, sharers, SegmentAllocator.LARGE);
        Extent fromHost = pool.memory().inbound().part(share, sharers, SegmentAllocator.LARGE);
        if (!PollerBuffers.isLargeEnough(toHost) || !PollerBuffers.isLargeEnough(fromHost)) {
            throw NodePool.tooSmall();
        }
        buffers = new PollerBuffers(toHost, fromHost, pollGroup.poller().counters());
    }

    public TrustDomain domain() {
        return domain;
    }

    public Poller poller() {
        return pollGroup.poller();
    }

    public Placement.CpuBinding cpuBinding() {
        return pollGroup.cpuBinding();
    }

    public NodePool pool() {
        return pool;
    }

    /** The row for what it does on one device. It outlasts the device, so that no total goes down. */
    public Counters traffic(CounterTable table, String device) {
        return traffic.computeIfAbsent(device, _ -> {
            Counters row = table.add(
                    Subject.TRAFFIC, Map.of(Subject.DEVICE_LABEL, device, Subject.DOMAIN_LABEL, domain.name()));
            row.set(Counter.POLLER, poller().index());
            return row;
        });
    }

    /** What its sockets are read into, one after the other. */
    public Extent input() {
        return new Extent(pollGroup.input.address(), pollGroup.input.byteSize());
    }

    public Checksum checksum() {
        return pollGroup.checksum;
    }

    public WrStagingArea staging() {
        return pollGroup.staging;
    }
}
