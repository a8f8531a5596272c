package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.ReceiveQueue;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A lane's receive slots. Each is posted, held by a command, or, without an SRQ, free. They are the poller's. */
final class ReceiveSlots {
    static final int SGES = 2;

    private static final long NOT_POSTED = Long.MAX_VALUE;

    private final ReceiveBatch batch = new ReceiveBatch();
    private final RegisteredMemory keys;
    private final long pages;
    private final long headers;
    private final int headerBytes;
    private final int dataBytes;
    private final @Nullable SharedReceiveQueue srq;
    /** Without an SRQ: the QP that each slot was given to. */
    private final @Nullable QueuePair[] owners;
    /** When each slot was posted, counting posts. */
    private final long[] postedAt;

    private long posts;
    private long newestCompleted;
    private int removedNamespaces;

    ReceiveSlots(CqGroupLayout layout, Extent memory, RegisteredMemory keys, @Nullable SharedReceiveQueue srq) {
        this.keys = keys;
        this.srq = srq;
        pages = memory.address();
        headers = memory.address() + layout.headersOffset();
        headerBytes = layout.protocol().receiveLayout().headerBytes();
        dataBytes = layout.protocol().receiveLayout().dataBytes();
        owners = new QueuePair[layout.receives()];
        postedAt = new long[layout.receives()];
        Arrays.fill(postedAt, NOT_POSTED);
    }

    long header(int slot) {
        return headers + (long) slot * headerBytes;
    }

    long page(int slot) {
        return pages + (long) slot * dataBytes;
    }

    /** Fills the SRQ, if there is one. */
    void start() {
        for (int slot = 0; srq != null && slot < postedAt.length; slot++) {
            repost(slot);
        }
    }

    /** Without an SRQ, posts {@code count} free slots to a QP. */
    void give(QueuePair qp, int count) {
        int left = srq == null ? count : 0;
        for (int slot = 0; left > 0; slot++) {
            if (owners[slot] == null) {
                owners[slot] = qp;
                repost(slot);
                left--;
            }
        }
    }

    /**
     * Frees the slots of a QP that is gone and whose commands have all ended. Returns how many receives the SRQ has
     * lost so far: a QP that breaks in the middle of a message may never complete the one that it took. Receives are
     * taken in order, so a lost one shows by staying posted while later ones complete.
     */
    int takeBack(QueuePair qp) {
        int overtaken = 0;
        for (int slot = 0; slot < owners.length; slot++) {
            if (qp.equals(owners[slot])) {
                owners[slot] = null;
            }
            overtaken += srq != null && postedAt[slot] < newestCompleted ? 1 : 0;
        }
        removedNamespaces = Math.min(removedNamespaces + 1, owners.length);
        return Math.min(overtaken, removedNamespaces);
    }

    void onCompleted(int slot) {
        newestCompleted = Math.max(newestCompleted, postedAt[slot]);
        postedAt[slot] = NOT_POSTED;
    }

    /** Gives a slot back to its queue, at the next {@link #flush}. */
    void repost(int slot) {
        ReceiveQueue queue = srq != null ? srq : requireNonNull(owners[slot]);
        postedAt[slot] = ++posts;
        batch.add(queue, slot, header(slot), headerBytes, page(slot), dataBytes, keys);
    }

    /** For a connection that is closing: only an SRQ has any use for the slot. */
    void discard(int slot) {
        if (srq != null) {
            repost(slot);
        }
    }

    /** Returns 0 or an error number. */
    int flush() {
        return batch.flush();
    }
}
