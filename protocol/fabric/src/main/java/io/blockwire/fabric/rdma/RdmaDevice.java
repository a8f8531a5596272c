package io.blockwire.fabric.rdma;

/** An RDMA adapter, or a software device that acts as one. Thread-safe. */
public interface RdmaDevice {
    DeviceInfo info();

    ProtectionDomain allocatePd();

    /**
     * Creates a CQ whose notifications use one of the device's interrupt vectors. {@code vector} is taken modulo
     * {@link DeviceInfo#completionVectors}, so callers spread their CQs by counting up.
     */
    CompletionQueue createCq(int entries, int vector);

    /** Returns the same object on every call, which the send queues of all the device's QPs share. */
    RemoteInvalidation remoteInvalidation();

    /** Returns a file descriptor that is readable while there are events for {@link #dispatchEvents}. */
    int eventFd();

    /** Passes each pending asynchronous event to the listeners of the affected QPs. */
    void dispatchEvents();

    /**
     * Returns whether the device was removed or has failed. Everything created on the device must then be closed,
     * which succeeds. An adapter that comes back is represented by a new {@code RdmaDevice}.
     */
    boolean isGone();

    /** Returns whether kernel threads do the device's work, on the CPUs that also poll it: Soft-RoCE and siw. */
    default boolean needsKernelThreads() {
        return false;
    }
}
