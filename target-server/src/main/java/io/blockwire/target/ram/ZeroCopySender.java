package io.blockwire.target.ram;

/**
 * A transport's ability to send a read's data straight from a store's memory. By default it has none, and the data is
 * copied to the read's buffers. The read's poller calls the methods.
 */
public interface ZeroCopySender {
    ZeroCopySender NONE = new ZeroCopySender() {};

    /**
     * Whether the transport stops using the store's memory by the end of the poller's pass, whatever the host does. The
     * read may then keep its range locked meanwhile.
     */
    default boolean sendsWithinPass() {
        return false;
    }

    /**
     * Whether the transport's device can read these bytes of the region. It may do so for as long as the host delays
     * it, so the read must {@link RamRegion#pin pin} them and unlock its range.
     */
    default boolean canSendPinned(RamRegion region, long address, int length) {
        return false;
    }
}
