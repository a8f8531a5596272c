package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.DeviceInfo;

/**
 * The size of a {@link CqGroup}, and the layout of its pool memory. It is immutable.
 *
 * <p>Each receive buffer's data starts on an aligned address, so that it can go to a disk by direct I/O. A receive WR
 * normally has two SGEs, for the header and for the data:
 *
 * <pre>
 *  | each receive's data | each receive's header | the protocol's shared memory |
 * </pre>
 *
 * <p>On a device that allows only one SGE, such as erdma, each header directly precedes its data, after padding:
 *
 * <pre>
 *  | padding, header | data | padding, header | data | ... | the protocol's shared memory |
 * </pre>
 *
 * @param usesSrq whether the receive WRs are posted to an SRQ, and not divided among the QPs
 * @param receiveSges the SGEs of a receive WR, 1 or 2
 */
record CqGroupLayout(UpperProtocol protocol, int receives, int cqEntries, boolean usesSrq, int receiveSges) {
    /** The alignment in memory that direct I/O needs on a disk with the largest blocks. */
    private static final int DATA_ALIGNMENT = 4096;

    /**
     * The number of receive WRs that no queue may reserve. They absorb a burst from a host that exceeds its depth, and
     * make up for WRs that a device consumes and never completes.
     */
    static final int SPARE_RECEIVES = 64;

    /** The largest CQ that Soft-RoCE allows. On other devices a larger CQ would only cost memory. */
    private static final int MAX_CQ_ENTRIES = 32767;

    static CqGroupLayout of(UpperProtocol protocol, DeviceInfo device, int queueDepth) {
        int sges = Math.min(2, device.maxSges());
        // The padding for one SGE can double a buffer's size. Half as many buffers keep the group's size the same.
        int minReceives = protocol.receiveLayout().minReceives() / (sges == 1 ? 2 : 1);
        int receives =
                Math.max(minReceives, queueDepth + protocol.receiveLayout().extraMessages() + 1) + SPARE_RECEIVES;
        int cqEntries = Math.min(device.maxCqEntries(), MAX_CQ_ENTRIES);
        return new CqGroupLayout(protocol, receives, cqEntries, device.maxSrqDepth() >= receives, sges);
    }

    /** Returns the number of CQ entries that any send queue may use in addition to its guaranteed entries. */
    int spareCqEntries() {
        return cqEntries / 4;
    }

    /** Returns the offset of the first receive buffer's data. */
    long dataOffset() {
        return receiveSges == 1 ? DATA_ALIGNMENT : 0;
    }

    /** Returns the distance from one receive buffer's data to the next one's. */
    long dataStride() {
        return dataOffset() + protocol.receiveLayout().dataBytes();
    }

    /** Returns the offset of the first receive buffer's header. */
    long headerOffset() {
        return receiveSges == 1 ? dataOffset() - protocol.receiveLayout().headerBytes() : receives * dataStride();
    }

    /** Returns the distance from one receive buffer's header to the next one's. */
    long headerStride() {
        return receiveSges == 1 ? dataStride() : protocol.receiveLayout().headerBytes();
    }

    long sharedOffset() {
        return receives * (dataStride() + (receiveSges == 1 ? 0 : headerStride()));
    }

    long bytes() {
        return sharedOffset() + (long) receives * protocol.receiveLayout().sharedBytes();
    }
}
