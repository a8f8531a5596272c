package io.blockwire.fabric.rdma;

import java.lang.foreign.MemorySegment;

/**
 * The parameters that one side sends when it connects or accepts, as in {@code struct rdma_conn_param}. The depths are
 * always from the point of view of the side that sends them. Immutable.
 *
 * @param outboundReadDepth the most RDMA Reads that this side will have in flight (ORD, or initiator depth)
 * @param inboundReadDepth the most RDMA Reads that the other side may have in flight (IRD, or responder resources)
 * @param rnrRetries how many times the other side retries a Send that found no receive WR posted; 7 means without limit
 */
public record ConnectParameters(
        MemorySegment privateData, int outboundReadDepth, int inboundReadDepth, int rnrRetries) {
    public static final int INFINITE_RNR_RETRIES = 7;
}
