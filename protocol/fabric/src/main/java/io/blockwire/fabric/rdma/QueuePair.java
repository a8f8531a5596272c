package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;

/**
 * A reliable-connection queue pair (QP). One thread posts to it. Another thread may call {@link CmEndpoint#disconnect}
 * at the same time.
 */
public interface QueuePair extends ReceiveQueue, Resource {
    /** An asynchronous event, which the device reports outside the CQ. */
    enum Event {
        /** The QP has entered the error state. */
        FAILED,
        /**
         * The failed QP will take no more receive WRs from its SRQ (Last WQE Reached). Some devices never report this.
         */
        DRAINED
    }

    /** Returns the QP number, which appears in this QP's completions. */
    int number();

    /**
     * Returns the send queue's depth, SGE count and inline size as the device granted them, which may be larger than
     * requested.
     */
    SendQueueShape granted();

    /** Posts a linked list of {@link SendWr}s with one doorbell. Returns 0, or an errno that may have either sign. */
    int postSend(long first);

    /** Returns the WR at which the last {@link #postSend} failed. The WRs before it have been posted. */
    long refusedSend();
}
