package io.blockwire.fabric.rdma;

/**
 * The count of a shared CQ's entries that no QP has reserved. A {@link SendQueue} borrows these entries when the
 * entries reserved for its own QP are all in use. The thread that polls the CQ owns the count.
 */
public final class SharedCqCredits {
    private int free;

    public SharedCqCredits(int entries) {
        free = entries;
    }

    public int free() {
        return free;
    }

    /** Takes one unreserved CQ entry. The caller has checked that an entry is free. */
    void take() {
        free--;
    }

    void release(int entries) {
        free += entries;
    }
}
