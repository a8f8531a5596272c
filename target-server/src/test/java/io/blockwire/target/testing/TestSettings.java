package io.blockwire.target.testing;

import io.blockwire.fabric.linux.CpuTopology;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.target.Environment;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.config.RbdSource;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.control.Reload;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.Address;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Makes copies of the target's settings with one value changed, in the ways that only tests need. Stateless. */
public final class TestSettings {
    private TestSettings() {}

    public static Environment withClock(Environment base, LongSupplier clock) {
        return new Environment(
                base.rdma(),
                base.table(),
                clock,
                base.state(),
                base.disks(),
                base.threads(),
                base.trace(),
                base.limits());
    }

    public static Environment withThreads(Environment base, UnaryOperator<Executor> threads) {
        return new Environment(
                base.rdma(),
                base.table(),
                base.clock(),
                base.state(),
                base.disks(),
                threads,
                base.trace(),
                base.limits());
    }

    public static Environment withTrace(Environment base, Trace trace) {
        return new Environment(
                base.rdma(),
                base.table(),
                base.clock(),
                base.state(),
                base.disks(),
                base.threads(),
                trace,
                base.limits());
    }

    public static Environment withLimits(Environment base, ProcessLimits limits) {
        return new Environment(
                base.rdma(),
                base.table(),
                base.clock(),
                base.state(),
                base.disks(),
                base.threads(),
                base.trace(),
                limits);
    }

    public static ProcessLimits withRam(ProcessLimits base, long bytes) {
        return new ProcessLimits(
                base.cpus(), bytes, base.heapBytes(), base.descriptors(), base.openTimeoutMs(), base.reloadTimeoutMs());
    }

    /**
     * Returns the limits of a server with one NUMA node, two hardware threads in each core, and 2 GiB for each thread.
     */
    public static ProcessLimits withCores(ProcessLimits base, int cores) {
        List<CpuTopology.Cpu> cpus = IntStream.range(0, 2 * cores)
                .mapToObj(cpu -> new CpuTopology.Cpu(cpu, cpu % cores, Numa.UNKNOWN))
                .toList();
        return new ProcessLimits(
                new CpuTopology(cpus, cpus.size()),
                (2L << 30) * cpus.size(),
                base.heapBytes(),
                base.descriptors(),
                base.openTimeoutMs(),
                base.reloadTimeoutMs());
    }

    public static ProcessLimits withHeap(ProcessLimits base, long bytes) {
        return new ProcessLimits(
                base.cpus(), base.ramBytes(), bytes, base.descriptors(), base.openTimeoutMs(), base.reloadTimeoutMs());
    }

    public static ProcessLimits withDiskTimeout(ProcessLimits base, long ms) {
        return new ProcessLimits(base.cpus(), base.ramBytes(), base.heapBytes(), base.descriptors(), ms, ms);
    }

    public static TargetConfig withQueues(TargetConfig base, RdmaTuning tuning, int depth) {
        return new TargetConfig(
                base.service(), tuning, depth, base.poolBytes(), base.cpus(), base.polling(), base.awaitsAddresses());
    }

    public static TargetConfig withCpus(TargetConfig base, List<Integer> cpus) {
        return new TargetConfig(
                base.service(),
                base.tuning(),
                base.queueDepth(),
                base.poolBytes(),
                cpus,
                base.polling(),
                base.awaitsAddresses());
    }

    public static TargetConfig withPolling(TargetConfig base, TargetConfig.Polling polling) {
        return new TargetConfig(
                base.service(),
                base.tuning(),
                base.queueDepth(),
                base.poolBytes(),
                base.cpus(),
                polling,
                base.awaitsAddresses());
    }

    public static TargetConfig withListen(TargetConfig base, List<Address> addresses) {
        ServiceConfig service = base.service();
        return base.withService(new ServiceConfig(
                ListenerConfig.of(addresses),
                service.exports(),
                service.hosts(),
                service.problems(),
                service.warnings(),
                service.management()));
    }

    /**
     * Returns a plain reload request: not a dry run, not forced, and with no changed volume accepted by the operator.
     */
    public static Reload reloadTo(ServiceConfig service) {
        return new Reload(service, false, false, Set.of());
    }

    /** Returns the volume that {@code rbd:POOL/IMAGE} without options stands for. */
    public static VolumeSpec rbdVolume(RbdSource image) {
        return new VolumeSpec(
                VolumeSpec.Kind.RBD, null, image, 0, 0, !image.snapshot().isEmpty(), VolumeIdentifiers.NONE);
    }
}
