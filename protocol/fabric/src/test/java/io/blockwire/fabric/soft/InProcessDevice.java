package io.blockwire.fabric.soft;

import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.SendQueueShape;
import org.jspecify.annotations.Nullable;

/** A soft device that has the limits of a {@link DeviceProfile}, and that a test can remove. Thread-safe. */
final class InProcessDevice extends SoftDevice {
    final DeviceProfile profile;
    private volatile boolean removed;

    InProcessDevice(DeviceProfile profile, DeviceInfo info, InProcessFabric fabric) {
        super(info, fabric);
        this.profile = profile;
    }

    /** Marks the device as removed, and fails its QPs. */
    void remove() {
        removed = true;
        ((InProcessFabric) fabric).failQueuePairs(qp -> qp.device.equals(this));
    }

    @Override
    @Nullable
    SendQueueShape grant(SendQueueShape requested, boolean windows) {
        return profile.grant(requested, windows);
    }

    @Override
    public boolean isGone() {
        return removed;
    }
}
