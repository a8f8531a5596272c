package io.blockwire.target.nvme;

/**
 * A transport's limits and resources for one queue. The conductor (control-plane) thread calls these methods while it
 * executes the queue's Connect and puts the queue into service.
 */
public interface QueueAllocator {
    /** Returns whether the Connect command's queue id matches the id in the transport's own handshake, if any. */
    boolean allowsQid(int qid);

    /** Returns the most commands that the transport can hold for this queue. */
    int maxDepth();

    /** Reserves the memory for a queue of that depth, after every other check has passed. Returns false on failure. */
    boolean reserve(int qid, int depth);
}
