package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.DestroyResult;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RemoteInvalidation;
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
    private final RemoteInvalidation remoteInvalidation = new RemoteInvalidation();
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
        checkPresent("ibv_alloc_pd");
        return new SoftProtectionDomain(this);
    }

    @Override
    public CompletionQueue createCq(int entries, int vector) {
        checkPresent("ibv_create_cq");
        if (entries > info.maxCqEntries()) {
            throw Errno.failure("ibv_create_cq", Errno.EINVAL);
        }
        return new SoftCompletionQueue(this, entries);
    }

    /** Returns the send queue dimensions that the device grants for a request, or null if it refuses the QP. */
    @Nullable
    SendQueueShape grant(SendQueueShape requested, boolean windows) {
        boolean fits = requested.depth() <= info.maxQueueDepth()
                && requested.sges() <= info.maxSges()
                && requested.inline() <= MAX_INLINE;
        return fits ? requested : null;
    }

    /** Test hook: returns the errno with which the device refuses a QP. */
    int refusalErrno() {
        return Errno.EINVAL;
    }

    /** Test hook: returns whether memory windows can be allocated, whatever {@link #info} claims. */
    boolean hasWindows() {
        return info.claimsWindows();
    }

    /** Throws EIO if the device is gone, as the verb {@code call} would. */
    void checkPresent(String call) {
        if (isGone()) {
            throw Errno.failure(call, Errno.EIO);
        }
    }

    /** Ends the verb {@code call}, which destroys an object. Like every verb, it gives EIO if the device is gone. */
    final void finishDestroy(String call) {
        DestroyResult.check(call, isGone() ? Errno.EIO : 0);
    }

    /** Queues an asynchronous event, which {@link #dispatchEvents} runs. */
    void raise(Runnable event) {
        events.add(event);
    }

    @Override
    public RemoteInvalidation remoteInvalidation() {
        return remoteInvalidation;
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
