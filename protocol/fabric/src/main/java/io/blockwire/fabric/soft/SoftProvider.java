package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;

/**
 * The RDMA provider that is implemented in Java, and needs no RDMA device. A provider from {@link #iwarp} speaks iWARP
 * over TCP. A provider from a constructor connects only within the process, so target and initiator must share one
 * instance to reach each other. Thread-safe: its devices are in concurrent collections.
 */
public final class SoftProvider implements RdmaProvider {
    private final DeviceProfile profile;
    private final boolean srq;
    private final SoftFabric fabric;
    private final Map<InetAddress, SoftDevice> devicesByAddress = new ConcurrentHashMap<>();
    private final List<SoftDevice> devices = new CopyOnWriteArrayList<>();

    /** Creates an in-process provider with one device, which serves every IP address. */
    public SoftProvider(DeviceProfile profile) {
        this(profile, true);
    }

    public SoftProvider(DeviceProfile profile, boolean sharedReceiveQueues) {
        this(profile, sharedReceiveQueues, new InProcessFabric());
    }

    /**
     * Creates a provider with one device that speaks iWARP over the kernel's TCP. {@code clock} gives the time in
     * nanoseconds, for the handshake timeout.
     */
    public static SoftProvider iwarp(LongSupplier clock) {
        return new SoftProvider(DeviceProfile.BLOCKWIRE, true, new IwarpFabric(clock));
    }

    private SoftProvider(DeviceProfile profile, boolean sharedReceiveQueues, SoftFabric fabric) {
        Platform.check();
        this.fabric = fabric;
        this.profile = profile;
        srq = sharedReceiveQueues;
        newDevice(Numa.UNKNOWN);
    }

    /** Adds an in-process device on NUMA node {@code node}, which serves only {@code address}. */
    public void addDevice(InetAddress address, int node) {
        devicesByAddress.put(address, newDevice(node));
    }

    /**
     * Removes the in-process device that serves {@code address}, and fails its QPs. The address stays unusable until
     * another device is added for it.
     */
    public void removeDevice(InetAddress address) {
        SoftDevice device = deviceFor(address);
        device.removed = true;
        fabric.failQueuePairs(qp -> qp.device.equals(device));
    }

    private SoftDevice newDevice(int node) {
        SoftDevice device = new SoftDevice(profile, profile.describe("soft" + devices.size(), node, srq), fabric);
        devices.add(device);
        return device;
    }

    SoftDevice deviceFor(InetAddress address) {
        return devicesByAddress.getOrDefault(address, devices.getFirst());
    }

    /** Returns the fault injector, which also counts misuse that an adapter would tolerate silently. */
    public FaultInjector faults() {
        return fabric.faults;
    }

    /** Returns the counts of RDMA objects, summed over all devices. */
    public ResourceCounts resourceCounts() {
        return fabric.resourceCounts;
    }

    @Override
    public String name() {
        return "soft";
    }

    @Override
    public List<RdmaDevice> devices() {
        return List.copyOf(devices.stream().filter(device -> !device.removed).toList());
    }

    @Override
    public ConnectionManager openManager() {
        return fabric.openManager(this);
    }

    @Override
    public void close() {
        devices.forEach(SoftDevice::close);
    }
}
