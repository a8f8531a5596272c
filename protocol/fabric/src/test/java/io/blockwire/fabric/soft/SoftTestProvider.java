package io.blockwire.fabric.soft;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import java.net.InetAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongSupplier;

/**
 * The soft provider as tests use it, with counts of its RDMA objects. An instance from {@link #iwarp} wraps the
 * production {@link IwarpProvider}. An instance from a constructor connects QPs only within the process, so target and
 * initiator must share that instance. Only an in-process instance imitates a real device, injects faults, and adds or
 * removes devices. Thread-safe.
 */
public final class SoftTestProvider implements RdmaProvider {
    private final ResourceCounts resourceCounts = new ResourceCounts();
    private final Queue<PathSettings> paths = new ConcurrentLinkedQueue<>();
    private final RdmaProvider delegate;

    /** Creates an in-process provider with one device, which serves every IP address. */
    public SoftTestProvider(DeviceProfile profile) {
        this(profile, true);
    }

    public SoftTestProvider(DeviceProfile profile, boolean sharedReceiveQueues) {
        delegate = new InProcessProvider(profile, sharedReceiveQueues, resourceCounts);
    }

    private SoftTestProvider(LongSupplier clock) {
        delegate = new IwarpProvider(clock, new IwarpFabric() {
            @Override
            void onCreated(Class<? extends Resource> type) {
                resourceCounts.add(type);
            }

            @Override
            void onDestroyed(Class<? extends Resource> type) {
                resourceCounts.remove(type);
            }
        });
    }

    /** Creates a provider that speaks iWARP over the kernel's TCP. {@code clock} gives the time in nanoseconds. */
    public static SoftTestProvider iwarp(LongSupplier clock) {
        return new SoftTestProvider(clock);
    }

    private InProcessProvider inProcess() {
        if (delegate instanceof InProcessProvider inProcess) {
            return inProcess;
        }
        throw new IllegalStateException("only an in-process provider has faults and removable devices");
    }

    /** Adds a device on NUMA node {@code node}, which serves only {@code address}. */
    public void addDevice(InetAddress address, int node) {
        inProcess().addDevice(address, node);
    }

    /**
     * Removes the device that serves {@code address}, and fails its QPs. The address stays unusable until another
     * device is added for it.
     */
    public void removeDevice(InetAddress address) {
        inProcess().deviceFor(address).remove();
    }

    /** Returns the fault injector, which also counts misuse that an adapter would tolerate silently. */
    public FaultInjector faults() {
        return inProcess().fabric.faults;
    }

    /** Returns the interrupt vector of each CQ that was created on the device of {@code address}, oldest first. */
    public List<Integer> cqVectors(InetAddress address) {
        return List.copyOf(inProcess().deviceFor(address).cqVectors);
    }

    /** Returns the settings of each connection manager that was opened, oldest first. */
    public List<PathSettings> paths() {
        return List.copyOf(paths);
    }

    /** Returns the counts of RDMA objects, summed over all devices. */
    public ResourceCounts resourceCounts() {
        return resourceCounts;
    }

    @Override
    public String name() {
        return delegate.name();
    }

    @Override
    public List<RdmaDevice> devices() {
        return delegate.devices();
    }

    @Override
    public ConnectionManager openManager(PathSettings path) {
        paths.add(path);
        return delegate.openManager(path);
    }

    @Override
    public void close() {
        delegate.close();
    }
}
