package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.ReceiveQueue;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import java.util.Arrays;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The receive buffers of one {@link CqGroup}. Each buffer, called a slot, has a header area and pages for data. A slot
 * is either posted or held by a command. In a group without an SRQ it can also be free, that is assigned to no QP. The
 * group's poller owns it.
 */
@Contended
final class ReceiveSlots {
    private static final long NOT_POSTED = Long.MAX_VALUE;

    private final ReceiveBatch batch;
    private final RegisteredMemory memoryKeys;
    private final long pages;
    private final long headers;
    private final long pageStride;
    private final long headerStride;
    private final boolean oneSge;
    private final int headerBytes;
    private final int dataBytes;
    private final @Nullable SharedReceiveQueue srq;

    /** Without an SRQ: the QP that each receive buffer (slot) is assigned to. */
    private final @Nullable QueuePair[] owners;

    /**
     * For each receive buffer, its position in the order of posting ({@link #posts} at the time), or else {@link
     * #NOT_POSTED}.
     */
    private final long[] postedAt;

    private long posts;

    /** The highest {@link #postedAt} of any receive WR that has completed. */
    private long newestCompleted;

    /**
     * The number of QPs that have been destroyed. Each can have taken at most one receive WR from the SRQ without
     * completing it.
     */
    private int destroyedQps;

    ReceiveSlots(
            CqGroupLayout layout,
            Extent memory,
            RegisteredMemory memoryKeys,
            @Nullable SharedReceiveQueue srq,
            ReceiveBatch.RefusalListener refusals) {
        batch = new ReceiveBatch(refusals);
        this.memoryKeys = memoryKeys;
        this.srq = srq;
        pages = memory.address() + layout.dataOffset();
        headers = memory.address() + layout.headerOffset();
        pageStride = layout.dataStride();
        headerStride = layout.headerStride();
        oneSge = layout.receiveSges() == 1;
        headerBytes = layout.protocol().receiveLayout().headerBytes();
        dataBytes = layout.protocol().receiveLayout().dataBytes();
        owners = new QueuePair[layout.receives()];
        postedAt = new long[layout.receives()];
        Arrays.fill(postedAt, NOT_POSTED);
    }

    long header(int slot) {
        return headers + slot * headerStride;
    }

    long page(int slot) {
        return pages + slot * pageStride;
    }

    /** Fills the SRQ, if there is one. */
    void start() {
        for (int slot = 0; srq != null && slot < postedAt.length; slot++) {
            repost(slot);
        }
    }

    /** Without an SRQ, assigns {@code count} free receive buffers to a QP and posts them. */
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
     * Frees the receive buffers of a destroyed QP whose commands have all ended. Returns how many receive WRs the SRQ
     * has lost so far: a QP that fails in the middle of a message may never complete the WR that it took. WRs are taken
     * in order, so one counts as lost if it is still posted after a later one has completed.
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

    /** Queues a receive buffer to be posted again, at the next {@link #flush}. */
    void repost(int slot) {
        ReceiveQueue queue = srq != null ? srq : requireNonNull(owners[slot]);
        postedAt[slot] = ++posts;
        if (oneSge) {
            batch.add(queue, slot, header(slot), headerBytes + dataBytes, memoryKeys.lkey(header(slot)));
        } else {
            batch.add(queue, slot, header(slot), headerBytes, page(slot), dataBytes, memoryKeys);
        }
    }

    /**
     * Releases a receive buffer of a closing connection. The buffer is posted again only if there is an SRQ, where
     * other QPs can use it.
     */
    void discard(int slot) {
        if (srq != null) {
            repost(slot);
        }
    }

    /** Posts the queued receive WRs. */
    void flush() {
        batch.flush();
    }
}
