package io.blockwire.target.ram;

/**
 * A transport's ability to move a write's data from its socket straight into a store's memory. By default it has none,
 * and the data is in the write's buffers. The write's poller calls the methods.
 */
public interface ZeroCopyReceiver {
    ZeroCopyReceiver NONE = new ZeroCopyReceiver() {};

    /** Whether all of the write's data has reached this machine, but is not in the write's buffers yet. */
    default boolean hasPendingData() {
        return false;
    }

    /**
     * Moves the pending data to {@code address}, or to the write's buffers if that is 0, without waiting for the host.
     * Returns false if the socket has failed.
     */
    default boolean receivePendingData(long address) {
        throw new IllegalStateException("no data is pending");
    }
}
