package io.blockwire.target.transport;

import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.fabric.rdma.SendStaging;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.HostLimits;
import io.blockwire.target.runtime.Placement;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Stream;

/** A poller with its part of one trust domain's pool. */
public final class DomainPoller {
    /** The least for one direction that holds the largest transfer beside the small segments. */
    private static final long MIN_BUFFERS = 2L * Limits.MAX_TRANSFER;

    private static final int CONTROL_SHARE = 8;

    /** In the order of {@link #buffersFor}. */
    final List<BufferPool> buffers = new ArrayList<>();

    /** The limit of each volume's backlog. */
    final long volumeShare;

    final PollGroup pollGroup;
    /** Beside the {@link #buffers}: for those that are not in yet, and for those that only discover. */
    final List<HostQuota> strangers;

    final List<HostQuota> discoverers;

    private final TrustDomain domain;
    private final NodePool pool;
    /** These two are the conductor's. */
    private final Map<HostLimits, List<HostQuota>> accounts = new WeakHashMap<>();

    private final Map<String, Counters> traffic = new HashMap<>();

    /** The {@code share}th of the {@code sharers} that use {@code pool}. */
    DomainPoller(PollGroup pollGroup, TrustDomain domain, NodePool pool, int share, int sharers) {
        this.pollGroup = pollGroup;
        this.domain = domain;
        this.pool = pool;
        Poller poller = pollGroup.poller();
        for (Extent region : List.of(pool.memory().outbound(), pool.memory().inbound())) {
            Extent own = region.share(share, sharers, SegmentAllocator.LARGE);
            long control = Math.max(
                    MIN_BUFFERS,
                    own.share(0, CONTROL_SHARE, SegmentAllocator.LARGE).length());
            if (own.length() - control < MIN_BUFFERS) {
                throw NodePool.tooSmall();
            }
            buffers.add(new BufferPool(new Extent(own.address() + control, own.length() - control), poller.counters()));
            buffers.add(new BufferPool(new Extent(own.address(), control), poller.counters()));
        }
        volumeShare = buffers.getFirst().volumeShare();
        strangers = newAccounts(false);
        discoverers = newAccounts(false);
    }

    private List<HostQuota> newAccounts(boolean forHost) {
        return buffers.stream().map(each -> each.newAccount(forHost)).toList();
    }

    List<HostQuota> accountsOf(HostLimits hostLimits) {
        return accounts.computeIfAbsent(hostLimits, _ -> newAccounts(true));
    }

    boolean starvesStrangers() {
        return Stream.concat(strangers.stream(), discoverers.stream()).anyMatch(HostQuota::isSpent);
    }

    boolean isOutOfBuffers() {
        return buffers.stream().anyMatch(BufferPool::isSpent);
    }

    public TrustDomain domain() {
        return domain;
    }

    /** Which of the {@link #buffers} a command draws on: by direction, and I/O apart from the control plane. */
    static int buffersFor(Command command) {
        return (command.direction() == Command.Direction.TO_HOST ? 0 : 2) + (command.isControl() ? 1 : 0);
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

    public SendStaging staging() {
        return pollGroup.staging;
    }
}
