package io.blockwire.target.nvme;

/** What a transport can do for a queue that sends its Connect. */
public interface QueueAllocator {
    /** Whether a Connect's queue id agrees with what the transport was told. */
    boolean allowsQid(int qid);

    /** The most commands that the transport can hold for this queue. */
    int maxDepth();

    /** Sets aside what a queue of that depth needs, as the last step of a Connect. False if it cannot. */
    boolean reserve(int qid, int depth);
}
