package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.wire.nvme.Cqe;

/**
 * The size of a lane, and the layout of its pool memory.
 *
 * <pre>
 *  | pages for each receive's data | each receive's header | 16 bytes for each NVMe response |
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
    /** A host may reuse a command's slot as soon as it has the response, before we see that it was delivered. */
    static final int REQUESTS_PER_RECEIVE = 2;

    /** Soft-RoCE's limit. More would only cost memory elsewhere. */
    private static final int MAX_CQ_ENTRIES = 32767;

    static CqGroupLayout of(UpperProtocol protocol, DeviceInfo device, int queueDepth) {
        int receives = Math.max(protocol.receives, queueDepth + protocol.extraMessages + 1) + SPARE_RECEIVES;
        return new CqGroupLayout(
                protocol, receives, Math.min(device.maxCqEntries(), MAX_CQ_ENTRIES), device.maxSrqDepth() >= receives);
    }

    /** An iSER connection has its own, which belong to its session. */
    int requests() {
        return protocol == UpperProtocol.NVME ? receives * REQUESTS_PER_RECEIVE : 0;
    }

    /** CQ entries that any send queue may borrow. */
    int spareCqEntries() {
        return cqEntries / 4;
    }

    long headersOffset() {
        return (long) receives * protocol.dataBytes;
    }

    long responsesOffset() {
        return headersOffset() + (long) receives * protocol.headerBytes;
    }

    long bytes() {
        return responsesOffset() + (long) requests() * Cqe.LENGTH;
    }
}
