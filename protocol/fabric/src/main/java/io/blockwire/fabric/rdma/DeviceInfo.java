package io.blockwire.fabric.rdma;

/**
 * The capabilities and limits that an RDMA device reports. The device may still refuse a QP that is within all of these
 * limits. Immutable.
 *
 * @param readNeedsRemoteWrite whether the local buffer of an RDMA Read needs remote write access, as on iWARP adapters
 * @param node the device's NUMA node, or -1 if unknown
 * @param maxSges the most SGEs that both a send WR and a receive WR may have
 * @param maxOutboundReadDepth the most RDMA Reads that one QP may have in flight (ORD)
 * @param maxInboundReadDepth the most RDMA Reads that the peer of one QP may have in flight (IRD)
 * @param maxSrqDepth the largest depth of an SRQ, or 0 if the device has no usable SRQs
 * @param claimsWindows whether the device reports type 2 memory windows; see {@link MemoryWindow#areUsable}
 * @param completionVectors the number of interrupt vectors that CQs can be spread over, at least 1
 */
public record DeviceInfo(
        String name,
        boolean iwarp,
        boolean readNeedsRemoteWrite,
        int node,
        int maxQueueDepth,
        int maxSges,
        int maxReadSges,
        int maxCqEntries,
        int maxOutboundReadDepth,
        int maxInboundReadDepth,
        int maxSrqDepth,
        boolean claimsWindows,
        int completionVectors) {}
