package io.blockwire.fabric.rdma;

/** One adapter. Any thread may use it. */
public interface RdmaDevice {
    DeviceInfo info();

    ProtectionDomain allocatePd();

    CompletionQueue createCq(int entries);

    /** Readable while there are events to {@link #dispatchEvents dispatch}. */
    int eventFd();

    /** Passes asynchronous events to the listeners of the QPs that they concern. */
    void dispatchEvents();

    /**
     * Whether it has been removed or has failed. All that was made on it must then be closed. It returns as another.
     */
    boolean isGone();
}
