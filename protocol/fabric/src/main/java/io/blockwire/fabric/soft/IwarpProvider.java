package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * The RDMA provider named "soft", which needs no RDMA device. Its one device is implemented in Java, and speaks iWARP
 * (RFC 5040, 5041 and 5044) over the kernel's TCP. Thread-safe: its only state is that device.
 */
public final class IwarpProvider implements RdmaProvider {
    /** The device's limits, which are close to those of hardware adapters. */
    static final DeviceInfo DEVICE_INFO =
            new DeviceInfo("soft0", true, false, Numa.UNKNOWN, 32768, 32, 32, 65536, 128, 128, 65536, true, 1);

    private final LongSupplier clock;
    private final SoftDevice device;

    /** Creates the provider. {@code clock} gives the time in nanoseconds, for the handshake timeout. */
    public IwarpProvider(LongSupplier clock) {
        this(clock, new IwarpFabric());
    }

    IwarpProvider(LongSupplier clock, IwarpFabric fabric) {
        Platform.check();
        this.clock = clock;
        device = new SoftDevice(DEVICE_INFO, fabric);
    }

    @Override
    public String name() {
        return "soft";
    }

    @Override
    public List<RdmaDevice> devices() {
        return List.of(device);
    }

    @Override
    public ConnectionManager openManager(PathSettings path) {
        return new IwarpConnectionManager(device, clock, path);
    }

    @Override
    public void close() {
        device.close();
    }
}
