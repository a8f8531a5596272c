package io.blockwire.target.transport;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A trust domain: a group of listeners with memory of their own. The memory is a pool on each NUMA node, divided among
 * that node's pollers. Hosts in other trust domains can neither reach nor exhaust that memory. The conductor
 * (control-plane) thread owns it.
 */
public final class TrustDomain implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(TrustDomain.class);

    private final String name;
    private final List<TrustDomainPoller> domainPollers = new ArrayList<>();
    private final Closer resources;
    private int references;

    TrustDomain(
            String name, List<PollGroup> pollGroups, NumaNodePool.Budgets budgets, boolean pin, CounterTable table) {
        this.name = name;
        Map<Integer, List<PollGroup>> byNode = pollGroups.stream()
                .collect(Collectors.groupingBy(
                        pollGroup -> pollGroup.cpuBinding().node(), TreeMap::new, Collectors.toList()));
        try (Closer setUp = new Closer()) {
            setUp.defer(() -> table.removeAll(CounterSubject.DOMAIN_LABEL, name));
            Closer pools = setUp.add(new Closer());
            byNode.forEach((node, onNode) -> {
                NumaNodePool pool =
                        pools.add(new NumaNodePool(budgets, onNode.size(), pin ? node : Numa.UNKNOWN, name, table));
                if (pin && node != Numa.UNKNOWN && !pool.memory().isBound()) {
                    LOG.info("binding memory to NUMA node {} was denied; the kernel places the pool", node);
                }
                onNode.forEach(pollGroup -> domainPollers.add(
                        new TrustDomainPoller(pollGroup, this, pool, onNode.indexOf(pollGroup), onNode.size())));
            });
            Closer _ = setUp.transfer();
            resources = pools;
        }
    }

    public String name() {
        return name;
    }

    public List<TrustDomainPoller> domainPollers() {
        return domainPollers;
    }

    public List<NumaNodePool> pools() {
        return domainPollers.stream().map(TrustDomainPoller::pool).distinct().toList();
    }

    /** Returns the pollers on that NUMA node, or all pollers if the node has none. */
    public List<TrustDomainPoller> pollersOnNode(int node) {
        List<TrustDomainPoller> near = domainPollers.stream()
                .filter(domainPoller -> domainPoller.cpuBinding().node() == node)
                .toList();
        return near.isEmpty() ? domainPollers : near;
    }

    /** Keeps the domain's pools allocated until the result is closed. Close the result exactly once. */
    public Resource retain() {
        references++;
        return () -> references--;
    }

    boolean isUnused() {
        return references == 0;
    }

    @Override
    public void close() {
        resources.close();
    }
}
