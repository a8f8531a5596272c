package io.blockwire.tools.doctor;

import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.target.runtime.TargetSizing;
import io.blockwire.target.transport.NumaNodePool;
import io.blockwire.target.transport.nvme.NvmeTcpProtocol;
import io.blockwire.target.transport.tcp.TcpConnection;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The doctor's report of the pollers and the memory that {@code serve} gets on this machine. Immutable.
 *
 * @param domains the number of trust domains, each of which has pools of its own
 * @param ramVolumes the total size of the {@code ram:} volumes
 */
record SizingChecks(TargetSizing sizing, ProcessLimits limits, int domains, long ramVolumes) {
    /**
     * The pool memory of an I/O queue of the default depth. A CQ group has about an eighth more than its queues need.
     */
    private static final long TCP_QUEUE_BYTES =
            (long) TcpConnection.MEMORY + NvmeTcpProtocol.ioQueueBytes(Limits.DEFAULT_QUEUE_DEPTH);

    private static final long RDMA_QUEUE_BYTES = 9L * Limits.DEFAULT_QUEUE_DEPTH * Limits.IN_CAPSULE_DATA / 8;

    /**
     * Sizes a target for a configuration, or for a single trust domain if there is none.
     *
     * @param pool the {@code --pool-size}, or 0 for the default
     * @param rdmaNodes the NUMA node of each RDMA device, by its name
     */
    static SizingChecks of(
            Optional<ServiceConfig> configured, long pool, ProcessLimits limits, Map<String, Integer> rdmaNodes) {
        ServiceConfig service = configured.orElseGet(
                () -> new ServiceConfig(ListenerConfig.of(List.of(Address.parse(Address.LOOPBACK))), List.of()));
        TargetConfig config = new TargetConfig(
                service,
                RdmaTuning.Preset.NVMEOF.tuning(),
                Limits.DEFAULT_QUEUE_DEPTH,
                pool,
                List.of(),
                TargetConfig.Polling.PINNED,
                false);
        return new SizingChecks(
                TargetSizing.of(config, limits, rdmaNodes), limits, service.trustDomainCount(), service.ramBytes());
    }

    /** Returns the size with which all buffer pools together start. */
    long poolBytes() {
        return sizing.memory().startBytes(domains);
    }

    List<Finding> run() {
        MemoryPlan memory = sizing.memory();
        String cpus = sizing.placement().bindings().stream()
                .map(binding -> Integer.toString(binding.cpu()))
                .collect(Collectors.joining(","));
        long queueBytes = Math.min(
                memory.nodes() * (memory.firstQueueBytes(1) + memory.growthBytes(domains, ramVolumes)),
                limits.queueHeapBytes() * NumaNodePool.BYTES_PER_HEAP_BYTE);
        long sockets = Math.clamp(limits.sharedDescriptors(memory.pollers()), 0, Limits.CONNECTIONS);
        List<Finding> findings = new ArrayList<>(List.of(
                Finding.ok("without --cpus, serve runs "
                        + (memory.pollers() == 1 ? "1 poller, on CPU " : memory.pollers() + " pollers, on CPUs ")
                        + cpus),
                Finding.ok("of " + Sizes.format(memory.ram()) + " of memory, the buffer pools take "
                        + Sizes.format(poolBytes()) + " at the start, and RDMA send queues may take "
                        + Sizes.format(memory.sendQueueBytes(domains, ramVolumes))),
                Finding.ok(String.format(
                        Locale.ROOT,
                        "queues may take %s%s: about %,d over TCP or %,d over RDMA;"
                                + " this shell's limits allow %,d TCP connections",
                        Sizes.format(queueBytes),
                        domains == 1 ? "" : " in each trust domain",
                        Math.min(queueBytes / TCP_QUEUE_BYTES, Limits.CONNECTIONS),
                        Math.min(queueBytes / RDMA_QUEUE_BYTES, Limits.CONNECTIONS),
                        sockets))));
        limits.shortages(memory.pollers()).forEach(shortage -> findings.add(Finding.problem(shortage, "")));
        return findings;
    }
}
