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

/**
 * The receive buffers of one {@link CqGroup}. Each slot is a header and pages for data. A slot is posted, or held by a
 * command, or, in a group without an SRQ, assigned to no QP. The group's poller owns it.
 */
final class ReceiveSlots {
    /** A receive has one SGE for its header and one for its pages. */
    static final int SGES = 2;

    private static final long NOT_POSTED = Long.MAX_VALUE;

    private final ReceiveBatch batch = new ReceiveBatch();
    private final RegisteredMemory memoryKeys;
    private final long pages;
    private final long headers;
    private final int headerBytes;
    private final int dataBytes;
    private final @Nullable SharedReceiveQueue srq;

    /** Without an SRQ: the QP that each slot is assigned to. */
    private final @Nullable QueuePair[] owners;

    /** For each slot that is posted, the value of {@link #posts} at its posting; otherwise {@link #NOT_POSTED}. */
    private final long[] postedAt;

    private long posts;

    /** The highest {@link #postedAt} of any receive that has completed. */
    private long newestCompleted;

    /** The number of QPs that have been destroyed. Each can have lost at most one receive. */
    private int destroyedQps;

    ReceiveSlots(CqGroupLayout layout, Extent memory, RegisteredMemory memoryKeys, @Nullable SharedReceiveQueue srq) {
        this.memoryKeys = memoryKeys;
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

    /** Without an SRQ, assigns {@code count} free slots to a QP and posts them. */
    void assignTo(QueuePair qp, int count) {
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
     * Frees the slots of a destroyed QP whose commands have all ended. Returns how many receives the SRQ has lost so
     * far: a QP that fails in the middle of a message may never complete the receive that it took. Receives are taken
     * in order, so a lost receive is one that stays posted while later receives complete.
     */
    int reclaimFrom(QueuePair qp) {
        int overtaken = 0;
        for (int slot = 0; slot < owners.length; slot++) {
            if (qp.equals(owners[slot])) {
                owners[slot] = null;
            }
            overtaken += srq != null && postedAt[slot] < newestCompleted ? 1 : 0;
        }
        destroyedQps = Math.min(destroyedQps + 1, owners.length);
        return Math.min(overtaken, destroyedQps);
    }

    void onCompleted(int slot) {
        newestCompleted = Math.max(newestCompleted, postedAt[slot]);
        postedAt[slot] = NOT_POSTED;
    }

    /** Queues a slot to be posted again, at the next {@link #flush}. */
    void repost(int slot) {
        ReceiveQueue queue = srq != null ? srq : requireNonNull(owners[slot]);
        postedAt[slot] = ++posts;
        batch.add(queue, slot, header(slot), headerBytes, page(slot), dataBytes, memoryKeys);
    }

    /** Releases a slot of a connection that is closing. The slot is posted again only if the group has an SRQ. */
    void discard(int slot) {
        if (srq != null) {
            repost(slot);
        }
    }

    /** Posts the queued slots, and returns 0 or an errno. */
    int flush() {
        return batch.flush();
    }
}
