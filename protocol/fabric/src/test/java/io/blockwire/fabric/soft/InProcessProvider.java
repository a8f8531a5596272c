package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The RDMA provider whose devices share one {@link InProcessFabric}. Its first device serves every IP address that has
 * no device of its own. Thread-safe: its devices are in concurrent collections.
 */
final class InProcessProvider implements RdmaProvider {
    final InProcessFabric fabric;

    private final DeviceProfile profile;
    private final boolean sharedReceiveQueues;
    private final Map<InetAddress, InProcessDevice> devicesByAddress = new ConcurrentHashMap<>();
    private final List<InProcessDevice> devices = new CopyOnWriteArrayList<>();

    InProcessProvider(DeviceProfile profile, boolean sharedReceiveQueues, ResourceCounts resourceCounts) {
        Platform.check();
        this.profile = profile;
        this.sharedReceiveQueues = sharedReceiveQueues;
        fabric = new InProcessFabric(resourceCounts);
        newDevice(Numa.UNKNOWN);
    }

    void addDevice(InetAddress address, int node) {
        devicesByAddress.put(address, newDevice(node));
    }

    private InProcessDevice newDevice(int node) {
        InProcessDevice device = new InProcessDevice(
                profile, profile.describe("soft" + devices.size(), node, sharedReceiveQueues), fabric);
        devices.add(device);
        return device;
    }

    InProcessDevice deviceFor(InetAddress address) {
        return devicesByAddress.getOrDefault(address, devices.getFirst());
    }

    @Override
    public String name() {
        return "soft";
    }

    @Override
    public List<RdmaDevice> devices() {
        return List.copyOf(devices.stream().filter(device -> !device.isGone()).toList());
    }

    @Override
    public ConnectionManager openManager(PathSettings path) {
        return new InProcessConnectionManager(this, fabric);
    }

    @Override
    public void close() {
        devices.forEach(SoftDevice::close);
    }
}
