package io.blockwire.fabric.rdma;

/** An RDMA adapter, or a software device that acts as one. Thread-safe. */
public interface RdmaDevice {
    DeviceInfo info();

    ProtectionDomain allocatePd();

    CompletionQueue createCq(int entries);

    /** Returns a file descriptor that is readable while there are events for {@link #dispatchEvents}. */
    int eventFd();

    /** Passes each pending asynchronous event to the listeners of the affected QPs. */
    void dispatchEvents();

    /**
     * Returns whether the device was removed or has failed. Everything created on the device must then be closed. An
     * adapter that comes back is represented by a new {@code RdmaDevice}.
     */
    boolean isGone();
}
