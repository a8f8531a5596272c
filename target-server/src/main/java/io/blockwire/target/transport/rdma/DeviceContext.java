package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.transport.NumaNodePool;
import io.blockwire.target.transport.PollGroups;
import io.blockwire.target.transport.TrustDomain;
import io.blockwire.target.transport.TrustDomainPoller;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.net.InetAddress;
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
 * The RDMA resources of one {@link TrustDomain} on one device: one PD, the MRs of the domain's memory pools, and each
 * poller's CQ groups (a CQ with its SRQ). A new connection adds only a QP, unless the CQ groups are full. The conductor
 * (control-plane) thread owns it.
 */
final class DeviceContext implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(DeviceContext.class);

    final RdmaDevice device;
    final ProtectionDomain pd;
    final CounterRow counters;

    /** The pollers that serve this device: those on its NUMA node, if there are any. */
    private final List<TrustDomainPoller> domainPollers;

    final TrustDomain trustDomain;
    final CompletionErrors errors;
    final RegisteredVolumes volumes;

    /** Whether each connection takes a socket of this process, as it does with the software RDMA provider. */
    final boolean usesSockets;

    private final Set<RdmaConnectionControl> connections = new LinkedHashSet<>();
    private final TargetConfig config;
    private final Map<NumaNodePool, RegisteredPool> pools = new HashMap<>();
    private final Map<TrustDomainPoller, CounterRow> traffic = new HashMap<>();
    private final List<CqGroupCredits> cqGroups = new ArrayList<>();

    /** The {@link CqGroup}s that will be destroyed as soon as their pollers have stopped polling them. */
    private final Set<CqGroupCredits> stoppingGroups = new HashSet<>();

    private final Closer resources;
    private @Nullable SendQueueShape largestShape;

    private boolean retiring;

    /**
     * Allocates the PD, and registers the memory pools. A {@link CqGroup} is created only when a connection needs it,
     * because a wildcard listener has a context for every device, including those that no host ever uses.
     */
    DeviceContext(
            RdmaDevice device,
            UpperProtocol protocol,
            String provider,
            TrustDomain trustDomain,
            TargetConfig config,
            CounterTable table,
            CompletionErrors errors,
            RegisteredVolumes.Executors executors) {
        this.errors = errors;
        usesSockets = provider.equals(EnumNames.name(RdmaProviderKind.SOFT));
        this.device = device;
        this.trustDomain = trustDomain;
        domainPollers = trustDomain.pollersOnNode(device.info().node());
        this.config = config;
        String name = device.info().name();
        errors.onDevice(name);
        counters = table.add(
                CounterSubject.DEVICE,
                Map.of(
                        CounterSubject.DEVICE_LABEL,
                        name,
                        CounterSubject.DOMAIN_LABEL,
                        trustDomain.name(),
                        "provider",
                        provider));
        try (Closer setUp = new Closer()) {
            checkRoomForCqGroup(protocol);
            setUp.add(trustDomain.retain());
            counters.set(Counter.NODE, device.info().node());
            pd = device.allocatePd();
            counters.set(Counter.PDS, 1);
            setUp.defer(this::freePd);
            int node = config.pin() ? device.info().node() : Numa.UNKNOWN;
            volumes = setUp.add(new RegisteredVolumes(pd, name, node, counters, executors));
            for (TrustDomainPoller domainPoller : domainPollers) {
                pools.computeIfAbsent(
                        domainPoller.pool(), pool -> setUp.add(new RegisteredPool(pool, pd, device.info(), counters)));
                traffic.put(domainPoller, domainPoller.traffic(table, name));
            }
            setUp.defer(() ->
                    Stream.concat(cqGroups.stream(), stoppingGroups.stream()).forEach(this::destroy));
            resources = setUp.transfer();
        } catch (RuntimeException e) {
            table.remove(counters);
            throw e;
        }
    }

    /** Throws if no poller has memory for a {@link CqGroup}, so that a listener could accept no host at all. */
    private void checkRoomForCqGroup(UpperProtocol protocol) {
        long bytes =
                CqGroupLayout.of(protocol, device.info(), config.queueDepth()).bytes();
        if (domainPollers.stream().allMatch(each -> each.pool().countReservable(bytes) == 0)) {
            NumaNodePool pool = domainPollers.getFirst().pool();
            throw pool.isLimitedByHeap()
                    ? new InputException("the heap is too small for RDMA receive buffers; " + pool.capacityAdvice())
                    : MemoryPlan.poolTooSmall("RDMA receive buffers at this queue depth", bytes);
        }
    }

    /** See {@link RegisteredPool#forgetRefusal}. */
    void forgetRefusedRegistrations() {
        pools.values().forEach(RegisteredPool::forgetRefusal);
    }

    RegisteredPool poolOf(TrustDomainPoller domainPoller) {
        return requireNonNull(pools.get(domainPoller.pool()));
    }

    void add(RdmaConnectionControl connection) {
        connections.add(connection);
    }

    void remove(RdmaConnectionControl connection) {
        connections.remove(connection);
    }

    boolean hasConnections() {
        return !connections.isEmpty();
    }

    /** Records the send queue size that the device has granted to an I/O queue, if it is the largest so far. */
    void onIoQpCreated(SendQueueShape granted) {
        if (largestShape == null
                || SendQueueBudget.estimateBytes(granted, device.info())
                        > SendQueueBudget.estimateBytes(largestShape, device.info())) {
            largestShape = granted;
        }
    }

    /**
     * Returns the largest send queue size that the device has granted to an I/O queue, or null before the first I/O
     * queue.
     */
    @Nullable
    SendQueueShape largestShape() {
        return largestShape;
    }

    void logPlainSends() {
        LOG.warn(
                "the driver of {} refuses Send with Invalidate, so hosts invalidate their keys themselves, which is"
                        + " slower; a newer rdma-core may support it",
                device.info().name());
    }

    CounterRow traffic(TrustDomainPoller domainPoller) {
        return requireNonNull(traffic.get(domainPoller));
    }

    /** Runs {@code creation} so that the memory which the driver allocates for it comes from the poller's NUMA node. */
    <T> T onNodeOf(TrustDomainPoller domainPoller, Supplier<T> creation) {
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

    /** Returns the least busy poller that has capacity for the queue, or the least busy of all if none has. */
    TrustDomainPoller pollerFor(UpperProtocol protocol, int depth, InetAddress peer) {
        long groupBytes =
                CqGroupLayout.of(protocol, device.info(), config.queueDepth()).bytes();
        List<TrustDomainPoller> withCapacity = domainPollers.stream()
                .filter(domainPoller -> poolOf(domainPoller).countReservable(groupBytes) > 0
                        || cqGroups.stream()
                                .anyMatch(credits ->
                                        credits.serves(domainPoller, protocol) && credits.queuesThatFit(depth) > 0))
                .toList();
        return PollGroups.leastBusy(withCapacity.isEmpty() ? domainPollers : withCapacity, peer);
    }

    /**
     * Returns how many more queues of this depth fit in the device's {@link CqGroup}s, including the groups that could
     * still be added.
     */
    long queuesThatFit(UpperProtocol protocol, int depth) {
        CqGroupLayout layout = CqGroupLayout.of(protocol, device.info(), config.queueDepth());
        // All pools share one heap budget, so their counts cannot be added. Count only the emptiest pool.
        long newGroups = pools.values().stream()
                .mapToLong(pool -> pool.countReservable(layout.bytes()))
                .max()
                .orElse(0);
        return newGroups * CqGroupCredits.queuesThatFitIn(layout, depth, 0, 0)
                + cqGroups.stream()
                        .filter(credits -> credits.protocol().equals(protocol))
                        .mapToLong(credits -> credits.queuesThatFit(depth))
                        .sum();
    }

    /**
     * Reserves a queue's receive WRs and CQ entries in one of the poller's {@link CqGroup}s. Adds a group if all are
     * full.
     */
    CqGroupCredits reserve(TrustDomainPoller domainPoller, UpperProtocol protocol, int depth) {
        if (depth >= Math.max(device.info().maxQueueDepth(), device.info().maxSrqDepth())) {
            throw queueTooDeep(depth);
        }
        for (CqGroupCredits credits : cqGroups) {
            if (credits.serves(domainPoller, protocol) && credits.reserve(depth)) {
                return credits;
            }
        }
        CqGroupCredits added = addCqGroup(domainPoller, protocol);
        if (!added.reserve(depth)) {
            cqGroups.remove(added);
            destroy(added);
            throw queueTooDeep(depth);
        }
        added.start();
        return added;
    }

    private FabricException queueTooDeep(int depth) {
        return new TargetException(
                ErrorCode.INVALID,
                device.info().name() + " cannot hold a queue of depth " + depth + "; lower --queue-depth");
    }

    /**
     * Releases a queue's receive WRs and CQ entries, and destroys its {@link CqGroup} if that is now empty. Each poller
     * keeps one empty group, though, so that a reconnect need not create one. A group whose SRQ has lost receive WRs is
     * never kept.
     */
    void release(CqGroupCredits credits, int depth, Conductor conductor) {
        credits.release(depth);
        long empty = cqGroups.stream()
                .filter(each -> each.serves(credits.domainPoller, credits.protocol()) && each.isEmpty())
                .count();
        if (credits.isEmpty() && (empty > 1 || credits.hasLostReceives())) {
            stopAndDestroy(credits, conductor);
        }
    }

    private void stopAndDestroy(CqGroupCredits credits, Conductor conductor) {
        cqGroups.remove(credits);
        stoppingGroups.add(credits);
        credits.domainPoller.poller().execute(() -> {
            credits.cqGroup.stop();
            conductor.execute(() -> {
                stoppingGroups.remove(credits);
                destroy(credits);
            });
        });
    }

    /** Closes the context's connections, and marks it so that it gets no new ones. */
    void retire() {
        retiring = true;
        List.copyOf(connections).forEach(control -> control.close("the RDMA device was lost"));
    }

    boolean isRetiring() {
        return retiring;
    }

    /**
     * Stops the {@link CqGroup}s of a {@link #retire retired} context and deregisters its RAM volumes, once its
     * connections have closed. Returns whether that is done, so that the context can be closed. Call it until then.
     */
    boolean windDown(Conductor conductor) {
        if (connections.isEmpty()) {
            List.copyOf(cqGroups).forEach(credits -> stopAndDestroy(credits, conductor));
        }
        return connections.isEmpty() && volumes.retire() && stoppingGroups.isEmpty();
    }

    /**
     * Creates a {@link CqGroup} (a CQ with its SRQ), but does not start it. Throws if the pool has no memory for
     * it. Each poller's CQs have an interrupt vector of their own, if the device has that many.
     */
    private CqGroupCredits addCqGroup(TrustDomainPoller domainPoller, UpperProtocol protocol) {
        CqGroupLayout layout = CqGroupLayout.of(protocol, device.info(), config.queueDepth());
        try (Closer setUp = new Closer()) {
            Extent memory = poolOf(domainPoller).reserve(layout.bytes(), setUp);
            CompletionQueue cq = setUp.add(onNodeOf(
                    domainPoller, () -> device.createCq(layout.cqEntries(), domainPollers.indexOf(domainPoller))));
            SharedReceiveQueue srq = layout.usesSrq()
                    ? setUp.add(onNodeOf(domainPoller, () -> pd.createSrq(layout.receives(), layout.receiveSges())))
                    : null;
            CqGroup cqGroup = new CqGroup(
                    domainPoller.poller(),
                    cq,
                    srq,
                    layout,
                    memory,
                    poolOf(domainPoller).keys,
                    device.needsKernelThreads());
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

    /** Destroys the SRQs, CQs, MRs and the PD, in that order. All QPs must have been destroyed. */
    @Override
    public void close() {
        resources.close();
    }
}
