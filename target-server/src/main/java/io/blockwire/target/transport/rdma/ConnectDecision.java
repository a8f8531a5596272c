package io.blockwire.target.transport.rdma;

import java.lang.foreign.MemorySegment;
import java.util.function.Function;

/** What a protocol makes of a connect request. */
sealed interface ConnectDecision {
    record Reject(MemorySegment privateData, String why) implements ConnectDecision {}

    /**
     * What to set aside for the connection, and how to make it.
     *
     * @param qid 0 if it will carry no I/O, and so needs only a small QP
     * @param depth the messages that the host may have unanswered
     * @param ownBytes the registered memory that it needs beside its lane's
     */
    record Accept(
            int qid,
            int depth,
            int ownBytes,
            MemorySegment privateData,
            Function<RdmaConnection.QpResources, RdmaConnection> connection)
            implements ConnectDecision {}
}
