package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.DeviceInfo;

/**
 * The size of a lane, and the layout of its pool memory.
 *
 * <pre>
 *  | pages for each receive's data | each receive's header | the protocol's shared memory |
 * </pre>
 *
 * @param shared whether the receives are in an SRQ, and not handed out to the QPs
 */
record CqGroupLayout(UpperProtocol protocol, int receives, int cqEntries, boolean shared) {
    /**
     * Receives that nobody reserves: they cover a burst from a host that exceeds its depth, and those that a device
     * loses.
     */
    static final int SPARE_RECEIVES = 64;

    /** Soft-RoCE's limit. More would only cost memory elsewhere. */
    private static final int MAX_CQ_ENTRIES = 32767;

    static CqGroupLayout of(UpperProtocol protocol, DeviceInfo device, int queueDepth) {
        int receives = Math.max(
                        protocol.receiveLayout().minReceives(),
                        queueDepth + protocol.receiveLayout().extraMessages() + 1)
                + SPARE_RECEIVES;
        return new CqGroupLayout(
                protocol, receives, Math.min(device.maxCqEntries(), MAX_CQ_ENTRIES), device.maxSrqDepth() >= receives);
    }

    /** CQ entries that any send queue may borrow. */
    int spareCqEntries() {
        return cqEntries / 4;
    }

    long headersOffset() {
        return (long) receives * protocol.receiveLayout().dataBytes();
    }

    long sharedOffset() {
        return headersOffset() + (long) receives * protocol.receiveLayout().headerBytes();
    }

    long bytes() {
        return sharedOffset() + (long) receives * protocol.receiveLayout().sharedBytes();
    }
}
