package io.blockwire.target.config;

import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.util.List;
import java.util.Set;

/**
 * A target's whole configuration. Only {@code service} can change without a restart. Immutable.
 *
 * @param queueDepth the most commands in one I/O queue
 * @param poolBytes the size of the buffer pool of each NUMA node and trust domain (group of listeners), or 0 for the
 *     default
 * @param cpus the CPUs that each run one poller; if empty, CPUs are chosen on the devices' NUMA nodes
 * @param polling how the pollers use their CPUs
 * @param awaitsAddresses whether the target starts even if a listener's address or device does not exist yet
 */
public record TargetConfig(
        ServiceConfig service,
        RdmaTuning tuning,
        int queueDepth,
        long poolBytes,
        List<Integer> cpus,
        Polling polling,
        boolean awaitsAddresses) {
    /** The pool of a target that shares its JVM. */
    private static final long EMBEDDED_POOL_BYTES = 128L << 20;

    /** How the pollers use their CPUs. */
    public enum Polling {
        /** They are not pinned, and sleep when idle. This is for a target that shares its JVM. */
        UNPINNED,
        /** They are pinned, with their memory on their NUMA node, and sleep when idle. */
        PINNED,
        /** They are pinned, and never sleep. */
        ALWAYS
    }

    public TargetConfig {
        InputException.checkRange("the queue depth", queueDepth, Limits.MIN_QUEUE_DEPTH, Limits.MAX_QUEUE_DEPTH);
        cpus = List.copyOf(cpus);
    }

    /**
     * Returns the configuration of a target that shares its JVM: the default export, open to any host, with a small
     * buffer pool and no CPU pinning.
     */
    public static TargetConfig embedded(Address address, VolumeSpec... volumes) {
        Export export = new Export(Export.DEFAULT_NQN, List.of(volumes), Set.of(), true);
        return new TargetConfig(
                new ServiceConfig(ListenerConfig.of(List.of(address)), List.of(export)),
                RdmaTuning.Preset.NVMEOF.tuning(),
                Limits.DEFAULT_QUEUE_DEPTH,
                EMBEDDED_POOL_BYTES,
                List.of(),
                Polling.UNPINNED,
                false);
    }

    /** Whether the pollers are pinned to their CPUs, and their memory is bound to their NUMA node. */
    public boolean pin() {
        return polling != Polling.UNPINNED;
    }

    public TargetConfig withService(ServiceConfig newService) {
        return new TargetConfig(newService, tuning, queueDepth, poolBytes, cpus, polling, awaitsAddresses);
    }

    public TargetConfig withExports(List<Export> exports) {
        return withService(new ServiceConfig(
                service.listeners(),
                exports,
                service.hosts(),
                service.problems(),
                service.warnings(),
                service.management()));
    }

    public TargetConfig withTuning(RdmaTuning newTuning) {
        return new TargetConfig(service, newTuning, queueDepth, poolBytes, cpus, polling, awaitsAddresses);
    }

    public TargetConfig withPool(long bytes) {
        return new TargetConfig(service, tuning, queueDepth, bytes, cpus, polling, awaitsAddresses);
    }
}
