package io.blockwire.fabric.rdma;

/** A queue to which receive WRs are posted: a QP's own receive queue, or an SRQ. One thread at a time posts to it. */
public interface ReceiveQueue {
    /** Posts a linked list of {@link RecvWr}s. Returns 0, or an errno that may have either sign. */
    int postReceive(long first);
}
