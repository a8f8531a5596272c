package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.SendQueueShape;
import org.jspecify.annotations.Nullable;

/**
 * The soft provider's counterpart of an RDMA adapter: its limits, its memory keys and its queue of asynchronous events.
 * Thread-safe: the key table and the event queue have their own locks.
 */
class SoftDevice implements RdmaDevice {
    /** The most inline data in one WR, in bytes: the same as Soft-RoCE. */
    static final int MAX_INLINE = 512;

    final SoftFabric fabric;
    final MemoryKeyTable keys = new MemoryKeyTable();

    private final DeviceInfo info;
    private final EventQueue events = new EventQueue();

    SoftDevice(DeviceInfo info, SoftFabric fabric) {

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

    /** Returns the send queue dimensions that the device grants for a request, or null if it refuses the QP. */
    @Nullable
    SendQueueShape grant(SendQueueShape requested, boolean windows) {
        boolean fits = requested.depth() <= info.maxQueueDepth()
                && requested.sges() <= info.maxSges()
                && requested.inline() <= MAX_INLINE;
        return fits ? requested : null;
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
        return false;
    }

    void close() {
        events.close();
    }
}
