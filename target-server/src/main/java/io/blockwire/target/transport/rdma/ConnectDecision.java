package io.blockwire.target.transport.rdma;

import java.lang.foreign.MemorySegment;

/**
 * A protocol's answer to an RDMA connect request, which leads to {@code rdma_accept} or {@code rdma_reject}. It is
 * immutable.
 */
public sealed interface ConnectDecision {
    /** A refusal. {@code privateData} goes to the host, and {@code why} to the log. */
    record Reject(MemorySegment privateData, String why) implements ConnectDecision {}

    /**
     * An acceptance, with what the RDMA transport must reserve for the connection.
     *
     * @param qid 0 if the connection will carry no I/O, and so needs only a small QP
     * @param depth how many messages the host may have unanswered
     * @param ownBytes the bytes of registered memory that the connection needs beyond its {@link CqGroup}'s
     * @param privateData goes to the host
     */
    record Accept(int qid, int depth, int ownBytes, MemorySegment privateData) implements ConnectDecision {}
}
