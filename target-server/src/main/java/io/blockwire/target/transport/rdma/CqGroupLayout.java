package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.DeviceInfo;

/**
 * The size of a {@link CqGroup}, and the layout of its pool memory. It is immutable.
 *
 * <pre>
 *  | pages for each receive's data | each receive's header | the protocol's shared memory |
 * </pre>
 *
 * @param usesSrq whether the receive WRs are posted to an SRQ, and not divided among the QPs
 */
record CqGroupLayout(UpperProtocol protocol, int receives, int cqEntries, boolean usesSrq) {
    /**
     * The number of receive WRs that no queue may reserve. They absorb a burst from a host that exceeds its depth, and
     * make up for WRs that a device consumes and never completes.
     */
    static final int SPARE_RECEIVES = 64;

    /** The largest CQ that Soft-RoCE allows. On other devices a larger CQ would only cost memory. */
    private static final int MAX_CQ_ENTRIES = 32767;

    static CqGroupLayout of(UpperProtocol protocol, DeviceInfo device, int queueDepth) {
        int receives = Math.max(
                        protocol.receiveLayout().minReceives(),
                        queueDepth + protocol.receiveLayout().extraMessages() + 1)
                + SPARE_RECEIVES;
        return new CqGroupLayout(
                protocol, receives, Math.min(device.maxCqEntries(), MAX_CQ_ENTRIES), device.maxSrqDepth() >= receives);
    }

    /** Returns the number of CQ entries that any send queue may use in addition to its guaranteed entries. */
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
