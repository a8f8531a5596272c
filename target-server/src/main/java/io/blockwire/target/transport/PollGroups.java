package io.blockwire.target.transport;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.target.admission.RateLimitQueue;
import io.blockwire.target.admission.ResourceBudget;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.runtime.PollerPlacement;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * All {@link PollGroup}s (poller threads) and {@link TrustDomain}s of a target. It also chooses the poller for a new
 * connection. The conductor owns it.
 */
public final class PollGroups implements Resource {
    private final List<PollGroup> pollGroups = new ArrayList<>();
    private final Map<String, TrustDomain> domains = new HashMap<>();
    private final TargetConfig config;
    private final MemoryPlan memory;
    private final ResourceBudget heap;
    private final CounterTable table;
    private final Closer pollers;
    private long ramVolumeBytes;

    public PollGroups(
            TargetConfig config,
            List<PollerPlacement.CpuBinding> cpuBindings,
            MemoryPlan memory,
            ResourceBudget heap,
            CounterTable table,
            LongSupplier clock) {
        this.heap = heap;
        this.config = config;
        this.memory = memory;
        ramVolumeBytes = config.service().ramBytes();
        this.table = table;
        long originNs = clock.getAsLong();
        try (Closer setUp = new Closer()) {
            for (PollerPlacement.CpuBinding cpuBinding : cpuBindings.stream()
                    .sorted(Comparator.comparingInt(PollerPlacement.CpuBinding::node))
                    .toList()) {
                int index = pollGroups.size();
                CounterRow counters = table.add(CounterSubject.POLLER, Map.of());
                counters.set(Counter.POLLER, index);
                counters.set(Counter.CPU, -1);
                counters.set(Counter.NODE, Numa.UNKNOWN);
                pollGroups.add(new PollGroup(
                        setUp.add(new Poller(index, counters, clock)),
                        cpuBinding,
                        config.tuning(),
                        new RateLimitQueue(index, clock, originNs)));
            }
            pollers = setUp.transfer();
        }
    }

    public List<PollGroup> pollGroups() {
        return pollGroups;
    }

    /**
     * Returns the {@link TrustDomain} of that name, and creates it if need be. It lasts while it is {@link
     * TrustDomain#retain retained}.
     */
    TrustDomain domain(String name) {
        return domains.computeIfAbsent(
                name,
                _ -> new TrustDomain(
                        name,
                        pollGroups,
                        new NumaNodePool.Budgets(memory, domains.size() + 1, this::growthLeft, heap),
                        config.pin(),
                        table));
    }

    /**
     * Returns the queue memory that a pool may still add, given what it has added. A pool's part falls as trust domains
     * and RAM volumes are added. Other pools may then be beyond their parts, so the total is checked too.
     */
    private long growthLeft(long added) {
        int count = Math.max(1, domains.size());
        long part = memory.growthBytes(count, ramVolumeBytes);
        return Math.max(0, Math.min(part - added, part * count * memory.nodes() - grownBytes()));
    }

    public void onExports(ExportUpdate update) {
        if (update.whole()) { // no managed volume is in RAM
            ramVolumeBytes =
                    ServiceConfig.ramBytesOf(update.after().volumeEntries().map(ExportTable.VolumeEntry::spec));
            pools().forEach(NumaNodePool::publishSize);
        }
    }

    /** Returns the queue memory that all pools together have added since they were created. */
    public long grownBytes() {
        return pools().mapToLong(pool -> pool.memory().addedBytes()).sum();
    }

    private Stream<NumaNodePool> pools() {
        return domains.values().stream().flatMap(domain -> domain.pools().stream());
    }

    /** Returns whether any poller has done work since the last call. */
    public boolean takeHasWorked() {
        boolean any = false;
        for (PollGroup pollGroup : pollGroups) {
            any |= pollGroup.poller().takeHasWorked();
        }
        return any;
    }

    /** Writes the slow commands that each poller has recorded to the event trace. Call it once a second. */
    public void traceSlowCommands(Executor conductor) {
        pollGroups.forEach(pollGroup -> pollGroup.slowCommands.collect(conductor));
    }

    /** Frees the memory pools and counters of the {@link TrustDomain}s that no listener, device or connection uses. */
    void freeUnusedDomains() {
        for (TrustDomain domain :
                domains.values().stream().filter(TrustDomain::isUnused).toList()) {
            domains.remove(domain.name());
            domain.close();
            table.removeAll(CounterSubject.DOMAIN_LABEL, domain.name());
        }
    }

    /**
     * Returns the candidate whose poller has the fewest I/O queues from this peer's IP address, so that a host's queues
     * are spread over the pollers even while other hosts connect. Of those, it returns the least busy.
     */
    public static TrustDomainPoller leastBusy(List<TrustDomainPoller> candidates, InetAddress peer) {
        return Collections.min(
                candidates, Comparator.comparing(domainPoller -> domainPoller.pollGroup, PollGroup.byLoad(peer)));
    }

    @Override
    public void close() {
        pollers.close();
        domains.values().forEach(TrustDomain::close);
    }
}
