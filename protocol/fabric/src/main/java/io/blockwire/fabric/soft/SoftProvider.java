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
 * Soft devices. Those of {@link #iwarp} are on the network. The others are linked in-process, so target and initiator
 * must share one instance to reach each other.
 */
public final class SoftProvider implements RdmaProvider {
    private final Profile profile;
    private final boolean srq;
    private final SoftFabric fabric;
    private final Map<InetAddress, SoftDevice> addressed = new ConcurrentHashMap<>();
    private final List<SoftDevice> devices = new CopyOnWriteArrayList<>();

    /** One device, which has every address. */
    public SoftProvider(Profile profile) {
        this(profile, true);
    }

    public SoftProvider(Profile profile, boolean sharedReceiveQueues) {
        this(profile, sharedReceiveQueues, new InProcessFabric());
    }

    /** One device, which speaks iWARP over this machine's TCP. {@code clock} times the handshakes, in nanoseconds. */
    public static SoftProvider iwarp(LongSupplier clock) {
        return new SoftProvider(Profile.OWN, true, new IwarpFabric(clock));
    }

    private SoftProvider(Profile profile, boolean sharedReceiveQueues, SoftFabric fabric) {
        Platform.check();
        this.fabric = fabric;
        this.profile = profile;
        srq = sharedReceiveQueues;
        newDevice(Numa.UNKNOWN);
    }

    /** Adds an in-process device that has {@code address} alone. */
    public void addDevice(InetAddress address, int node) {
        addressed.put(address, newDevice(node));
    }

    /** Removes the in-process device that has {@code address}, until another is added. */
    public void removeDevice(InetAddress address) {
        SoftDevice device = deviceFor(address);
        device.gone = true;
        fabric.breakAll(qp -> qp.device.equals(device));
    }

    private SoftDevice newDevice(int node) {
        SoftDevice device = new SoftDevice(profile, profile.describe("soft" + devices.size(), node, srq), fabric);
        devices.add(device);
        return device;
    }

    SoftDevice deviceFor(InetAddress address) {
        return addressed.getOrDefault(address, devices.getFirst());
    }

    /** Injects faults, and counts what an adapter would put up with in silence. */
    public Faults faults() {
        return fabric.faults;
    }

    /** How many objects of each kind are open, over all devices. */
    public Census census() {
        return fabric.census;
    }

    @Override
    public String name() {
        return "soft";
    }

    @Override
    public List<RdmaDevice> devices() {
        return List.copyOf(devices.stream().filter(device -> !device.gone).toList());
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
