package io.blockwire.target.transport.rdma;

import java.lang.foreign.MemorySegment;

/**
 * A protocol's first decision on an RDMA connect request, before the connection has any resources. It is
 * immutable.
 */
public sealed interface ConnectDecision {
    /** A refusal. {@code privateData} goes to the host, and {@code why} to the log. */
    record Reject(MemorySegment privateData, String why) implements ConnectDecision {}

    /**
     * A valid request, with what the RDMA transport must reserve for the connection. {@link
     * RdmaConnection#answerConnect} follows.
     *
     * @param qid 0 if the connection will carry no I/O, and so needs only a small QP
     * @param depth how many messages the host may have unanswered
     * @param ownBytes the bytes of registered memory that the connection needs beyond its {@link CqGroup}'s
     */
    record Accept(int qid, int depth, int ownBytes) implements ConnectDecision {}
}
