package io.blockwire.target.runtime;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The pollers and the memory that a target gets on a machine. It is immutable. */
public record TargetSizing(PollerPlacement placement, MemoryPlan memory) {
    /**
     * Sizes a target. Without pinning and without a list of CPUs, as in an embedded target, there is a single poller.
     *
     * @param rdmaNodes the NUMA node of each RDMA device that the target listens on, by device name
     */
    public static TargetSizing of(TargetConfig config, ProcessLimits limits, Map<String, Integer> rdmaNodes) {
        ServiceConfig service = config.service();
        int domains = service.trustDomainCount();
        Map<String, Integer> deviceNodes = new TreeMap<>(rdmaNodes);
        service.addresses().stream()
                .filter(address -> config.pin() && !address.needsRdma())
                .forEach(address -> addInterfaceNode(address, deviceNodes));
        PollerPlacement placement = config.pin() || !config.cpus().isEmpty()
                ? PollerPlacement.plan(
                        config.cpus(),
                        limits.cpus(),
                        deviceNodes,
                        nodes -> MemoryPlan.mostPollers(
                                limits.ramBytes(), config.poolBytes(), nodes, domains, service.ramBytes()))
                : PollerPlacement.plan(List.of(), limits.cpus(), Map.of(), _ -> 1);
        MemoryPlan memory = MemoryPlan.of(
                limits.ramBytes(),
                config.poolBytes(),
                placement.bindings().size(),
                placement.nodes(),
                domains,
                service.ramBytes());
        memory.checkBuffersFor(placement.mostOnOneNode());
        return new TargetSizing(placement, memory);
    }

    /** Adds the NUMA node of the network interface that has a TCP listener's address, if the node is known. */
    private static void addInterfaceNode(Address address, Map<String, Integer> deviceNodes) {
        try {
            NetworkInterface owner = NetworkInterface.getByInetAddress(
                    SocketAddresses.resolve(address).getAddress());
            int node = owner == null ? Numa.UNKNOWN : Numa.nodeOfInterface(owner.getName());
            if (owner != null && node != Numa.UNKNOWN) {
                deviceNodes.put(owner.getName(), node);
            }
        } catch (SocketException | FabricException | InputException e) {
            // Binding the listener reports a bad address.
        }
    }
}
