package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.PoolMemory;
import io.blockwire.fabric.provider.ProviderKind;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.transport.DomainPoller;
import io.blockwire.target.transport.NodePool;
import io.blockwire.target.transport.PollGroups;
import io.blockwire.target.transport.TrustDomain;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one trust domain has on one device: one PD, the pools registered once, and each poller's lanes. A connection
 * adds a QP to it, and nothing else until a lane is full. It belongs to the conductor.
 */
final class DeviceContext implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(DeviceContext.class);

    final RdmaDevice device;
    final ProtectionDomain pd;
    final Counters counters;
    final List<DomainPoller> domainPollers;
    final TrustDomain trust;
    final CompletionErrors errors;

    /** Whether each of its connections is a socket of this process. */
    final boolean onSockets;

    final Set<RdmaConnectionControl> sessions = new LinkedHashSet<>();
    private final TargetConfig config;
    private final Map<NodePool, RegisteredMemory> keys = new HashMap<>();
    private final Map<DomainPoller, Counters> traffic = new HashMap<>();
    private final List<CqGroupCredits> cqGroups = new ArrayList<>();
    /** Lanes that their pollers have been asked to let go of. */
    private final Set<CqGroupCredits> leaving = new HashSet<>();

    private final Closer resources;
    /** The largest that the device has granted to an I/O queue. */
    @Nullable
    SendQueueShape largestShape;

    private boolean retiring;

    /** Its first lanes are for {@code dialect}. Those of the other are made when a host needs one. */
    DeviceContext(
            RdmaDevice device,
            UpperProtocol protocol,
            String provider,
            TrustDomain trust,
            TargetConfig config,
            CounterTable table,
            CompletionErrors errors) {
        this.errors = errors;
        onSockets = provider.equals(EnumNames.name(ProviderKind.SOFT));
        this.device = device;
        this.trust = trust;
        domainPollers = trust.near(device.info().node());
        this.config = config;
        String name = device.info().name();
        errors.onDevice(name);
        counters = table.add(
                Subject.DEVICE,
                Map.of(Subject.DEVICE_LABEL, name, Subject.DOMAIN_LABEL, trust.name(), "provider", provider));
        try (Closer setUp = new Closer()) {
            setUp.add(trust.use());
            counters.set(Counter.NODE, device.info().node());
            pd = device.allocatePd();
            counters.set(Counter.PDS, 1);
            setUp.defer(this::freePd);
            for (DomainPoller domainPoller : domainPollers) {
                if (!keys.containsKey(domainPoller.pool())) {
                    register(domainPoller.pool(), setUp);
                }
                traffic.put(domainPoller, domainPoller.traffic(table, name));
            }
            setUp.defer(() -> Stream.concat(cqGroups.stream(), leaving.stream()).forEach(this::destroy));
            for (DomainPoller domainPoller : domainPollers) {
                if (addCqGroup(domainPoller, protocol) == null) {
                    throw domainPoller.pool().lacksHeap()
                            ? new InputException("the heap is too small for this many pollers; "
                                    + domainPoller.pool().remedy())
                            : NodePool.tooSmall();
                }
            }
            // Only now, so that no poller is left with a lane of a domain that failed.
            cqGroups.forEach(CqGroupCredits::start);
            resources = setUp.transfer();
        } catch (RuntimeException e) {
            table.remove(counters);
            throw e;
        }
    }

    /** For local access alone, except where a READ's data arrives as a remote write. */
    private void register(NodePool pool, Closer setUp) {
        RegisteredMemory registration = setUp.add(new RegisteredMemory());
        PoolMemory memory = pool.memory();
        if (device.info().readNeedsRemoteWrite()) {
            long start = memory.all().address();
            registration.add(pd, new Extent(start, memory.inbound().address() - start), AccessFlags.LOCAL_WRITE);
            registration.add(pd, memory.inbound(), AccessFlags.LOCAL_WRITE | AccessFlags.REMOTE_WRITE);
        } else {
            registration.add(pd, memory.all(), AccessFlags.LOCAL_WRITE);
        }
        keys.put(pool, registration);
        counters.add(Counter.MRS, registration.mrCount());
        setUp.defer(() -> counters.add(Counter.MRS, -registration.mrCount()));
    }

    Counters traffic(DomainPoller domainPoller) {
        return requireNonNull(traffic.get(domainPoller));
    }

    /** Has the memory that a driver allocates during {@code creation} come from the worker's node. */
    <T> T onNodeOf(DomainPoller domainPoller, Supplier<T> creation) {
        if (!config.pin()) {
            return creation.get();
        }
        Numa.prefer(domainPoller.cpuBinding().node());
        try {
            return creation.get();
        } finally {
            Numa.prefer(Numa.UNKNOWN);
        }
    }

    /** The least busy of those that have room for the queue, or of all if none has. */
    DomainPoller pollerFor(UpperProtocol protocol, int depth) {
        long groupBytes =
                CqGroupLayout.of(protocol, device.info(), config.queueDepth()).bytes();
        List<DomainPoller> withRoom = domainPollers.stream()
                .filter(domainPoller -> domainPoller.pool().fits(groupBytes) > 0
                        || cqGroups.stream()
                                .anyMatch(credits -> credits.serves(domainPoller, protocol) && credits.room(depth) > 0))
                .toList();
        return PollGroups.leastBusy(withRoom.isEmpty() ? domainPollers : withRoom);
    }

    /** How many more queues of that depth its lanes take, with those that its pools have room for. */
    long queuesThatFit(UpperProtocol protocol, int depth) {
        CqGroupLayout layout = CqGroupLayout.of(protocol, device.info(), config.queueDepth());
        // The pools draw on one heap, so one alone is counted on.
        long newGroups = keys.keySet().stream()
                .mapToLong(pool -> pool.fits(layout.bytes()))
                .max()
                .orElse(0);
        return newGroups * CqGroupCredits.roomIn(layout, depth, 0, 0)
                + cqGroups.stream()
                        .filter(credits -> credits.protocol().equals(protocol))
                        .mapToLong(credits -> credits.room(depth))
                        .sum();
    }

    /** Reserves a queue's receives and CQ room on one of the worker's lanes, adding a lane if all are full. */
    CqGroupCredits reserve(DomainPoller domainPoller, UpperProtocol protocol, int depth) {
        for (CqGroupCredits credits : cqGroups) {
            if (credits.serves(domainPoller, protocol) && credits.reserve(depth)) {
                return credits;
            }
        }
        CqGroupCredits added = addCqGroup(domainPoller, protocol);
        if (added == null) {
            throw poolSpent(domainPoller.pool());
        }
        if (!added.reserve(depth)) {
            cqGroups.remove(added);
            destroy(added);
            throw new TargetException(
                    ErrorCode.INVALID,
                    device.info().name() + " cannot hold a queue of " + depth + "; lower --queue-depth");
        }
        added.start();
        return added;
    }

    static FabricException poolSpent(NodePool pool) {
        return new TargetException(ErrorCode.EXHAUSTED, "the memory for receives is spent; " + pool.remedy());
    }

    /** Gives a reservation back. A worker keeps one whole, empty lane, so that a reconnect need not make one. */
    void release(CqGroupCredits credits, int depth, Conductor conductor) {
        credits.release(depth);
        long empty = cqGroups.stream()
                .filter(each -> each.serves(credits.domainPoller, credits.protocol()) && each.isEmpty())
                .count();
        if (credits.isEmpty() && (empty > 1 || credits.hasLostReceives())) {
            remove(credits, conductor);
        }
    }

    private void remove(CqGroupCredits credits, Conductor conductor) {
        cqGroups.remove(credits);
        leaving.add(credits);
        credits.domainPoller.poller().execute(() -> {
            credits.cqGroup.stop();
            conductor.execute(() -> {
                leaving.remove(credits);
                destroy(credits);
            });
        });
    }

    /** It ends its connections, and is given no others. */
    void retire() {
        retiring = true;
        List.copyOf(sessions).forEach(control -> control.close("its device was lost"));
    }

    boolean isRetiring() {
        return retiring;
    }

    /** After {@link #retire}: has the pollers let go of it. Returns whether they have, so that it can be closed. */
    boolean letGo(Conductor conductor) {
        if (sessions.isEmpty()) {
            List.copyOf(cqGroups).forEach(credits -> remove(credits, conductor));
        }
        return sessions.isEmpty() && leaving.isEmpty();
    }

    private @Nullable CqGroupCredits addCqGroup(DomainPoller domainPoller, UpperProtocol protocol) {
        CqGroupLayout layout = CqGroupLayout.of(protocol, device.info(), config.queueDepth());
        Extent memory = domainPoller.pool().reserve(layout.bytes());
        if (memory == null) {
            return null;
        }
        try (Closer setUp = new Closer()) {
            setUp.defer(() -> domainPoller.pool().release(memory));
            CompletionQueue cq = setUp.add(onNodeOf(domainPoller, () -> device.createCq(layout.cqEntries())));
            SharedReceiveQueue srq = layout.shared()
                    ? setUp.add(onNodeOf(domainPoller, () -> pd.createSrq(layout.receives(), ReceiveSlots.SGES)))
                    : null;
            CqGroup cqGroup = new CqGroup(
                    domainPoller.poller(), cq, srq, layout, memory, requireNonNull(keys.get(domainPoller.pool())));
            CqGroupCredits credits = new CqGroupCredits(domainPoller, cqGroup, layout, setUp.transfer());
            cqGroups.add(credits);
            countCqGroup(credits, 1);
            return credits;
        }
    }

    private void destroy(CqGroupCredits credits) {
        try {
            credits.resources.close();
            countCqGroup(credits, -1);
        } catch (FabricException e) {
            LOG.error(
                    "leak: an SRQ or CQ of {} could not be destroyed ({})",
                    device.info().name(),
                    e.getMessage());
        }
    }

    private void countCqGroup(CqGroupCredits credits, int change) {
        counters.add(Counter.CQS, change);
        counters.add(Counter.SRQS, credits.cqGroup.srq == null ? 0 : change);
    }

    private void freePd() {
        try {
            pd.close();
            counters.set(Counter.PDS, 0);
        } catch (FabricException e) {
            LOG.error("leak: the PD of {} is still in use ({})", device.info().name(), e.getMessage());
        }
    }

    /** The QPs have gone; SRQs, CQs, MRs and the PD follow, in that order. */
    @Override
    public void close() {
        resources.close();
    }
}
