package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.SendQueueShape;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A soft device that has the limits of a {@link DeviceProfile}, and that a test can remove. Thread-safe. */
final class InProcessDevice extends SoftDevice {
    final DeviceProfile profile;

    /** The interrupt vector of each CQ that was created, oldest first. */
    final Queue<Integer> cqVectors = new ConcurrentLinkedQueue<>();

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
    public CompletionQueue createCq(int entries, int vector) {
        CompletionQueue cq = super.createCq(entries, vector);
        cqVectors.add(Math.floorMod(vector, info().completionVectors()));
        return cq;
    }

    @Override
    void checkPresent(String call) {
        super.checkPresent(call);
        if (call.equals("ibv_reg_mr")
                && FaultInjector.consume(((InProcessFabric) fabric).faults.failingRegistrations)) {
            throw Errno.failure(call, Errno.ENOMEM);
        }
    }

    @Override
    int refusalErrno() {
        return profile.has(DriverQuirk.REFUSES_QP_WITHOUT_ERRNO) ? Errno.EOPNOTSUPP : super.refusalErrno();
    }

    @Override
    boolean hasWindows() {
        return super.hasWindows() && !profile.has(DriverQuirk.REFUSES_WINDOWS);
    }

    @Override
    public boolean isGone() {
        return removed;
    }
}
