package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;

/**
 * The soft provider's counterpart of an RDMA adapter: its limits, its memory keys and its queue of asynchronous events.
 * Thread-safe: the key table and the event queue have their own locks.
 */
final class SoftDevice implements RdmaDevice {
    final DeviceProfile profile;
    final SoftFabric fabric;
    final MemoryKeyTable keys = new MemoryKeyTable();
    /** Whether a test has removed the device. */
    volatile boolean removed;

    private final DeviceInfo info;
    private final EventQueue events = new EventQueue();

    SoftDevice(DeviceProfile profile, DeviceInfo info, SoftFabric fabric) {
        this.profile = profile;
        this.info = info;
        this.fabric = fabric;
    }

    @Override
    public DeviceInfo info() {
        return info;
    }

    @Override
    public ProtectionDomain allocatePd() {
        return new SoftProtectionDomain(this);
    }

    @Override
    public CompletionQueue createCq(int entries) {
        if (entries > info.maxCqEntries()) {
            throw Errno.failure("ibv_create_cq", Errno.EINVAL);
        }
        return new SoftCompletionQueue(fabric, entries);
    }

    /** Queues an asynchronous event, which {@link #dispatchEvents} runs. */
    void raise(Runnable event) {
        events.add(event);
    }

    @Override
    public int eventFd() {
        return events.fd();
    }

    @Override
    public void dispatchEvents() {
        events.dispatch();
    }

    @Override
    public boolean isGone() {
        return removed;
    }

    void close() {
        events.close();
    }
}
