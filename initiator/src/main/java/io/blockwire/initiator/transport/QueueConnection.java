package io.blockwire.initiator.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.nvme.Sqe;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The transport connection of one NVMe queue, which sends command capsules and receives response capsules. One thread
 * uses it at a time.
 *
 * <p>A command occupies a slot (an index below the queue depth) from {@link #send} until its response is delivered.
 * After the connection is closed, neither the connection nor the target accesses any data buffer.
 */
public abstract class QueueConnection implements Resource {
    /**
     * The maximum number of command slots. The low 12 bits of a command id (CID) are the slot's index. The higher bits
     * count the slot's uses, which reveals a stale response to an earlier command in the same slot.
     */
    public static final int MAX_DEPTH = 4096;

    /** The maximum number of separate data buffers in one command, on any transport. */
    public static final int MAX_SEGMENTS = 32;

    protected static final int NO_SLOT = -1;

    private static final int GENERATIONS = 8;
    private static final int FREE = -1;

    /** The CID of each slot's outstanding command, or {@link #FREE}. */
    private final int[] cids;

    private final int[] generations;

    /**
     * The parameters of a queue's connection.
     *
     * @param depth the number of command slots
     * @param buffers the memory that contains the data of all of the queue's commands
     * @param inCapsule the maximum in-capsule data of a command, in bytes
     * @param descriptors the maximum number of keyed SGL descriptors in a command
     * @param timeoutMs the time limit for connecting, and for each command
     */
    public record Spec(int qid, int depth, int cntlid, Extent buffers, int inCapsule, int descriptors, int timeoutMs) {}

    /** The callback for responses. */
    public interface Receiver {
        /**
         * Called once the target can no longer access the command's data. {@code cqe} is the address of the completion
         * queue entry, which is valid only during the call.
         */
        void onResponse(int slot, long cqe);
    }

    /**
     * Counters of what a connection has sent.
     *
     * @param requests the PDUs (TCP) or work requests (RDMA)
     * @param doorbells the socket writes or post calls that sent those requests
     */
    public record SendCounters(long requests, long doorbells) {}

    protected QueueConnection(int depth) {
        cids = new int[depth];
        generations = new int[depth];
        Arrays.fill(cids, FREE);
    }

    /** Returns the address at which the caller builds a slot's SQE. The connection fills in the CID and the SGL. */
    public abstract long sqe(int slot);

    /** Returns the maximum number of separate data buffers in one command, on this connection. */
    public abstract int maxSegments();

    /**
     * Queues a slot's command for the next {@link #flush}. {@code data} is the linked list of the command's buffers,
     * and must not change until the response arrives.
     */
    public abstract void send(int slot, @Nullable Segment data, int length, boolean toTarget);

    /** Transmits the queued commands, as far as the transport can take them without blocking. */
    public abstract void flush();

    /**
     * Delivers the responses that have arrived. Returns false if more may be waiting, and throws if the connection has
     * failed.
     */
    public abstract boolean poll(Receiver receiver);

    /**
     * Arms the connection, so that its next event wakes {@link #await}. Poll once more after arming, so as not to miss
     * an event.
     */
    public abstract void arm();

    /**
     * Blocks until the connection has an event, {@code wakeFd} is readable, or the timeout expires. Call {@link #arm}
     * first. Unlike the other methods, this one may run while another thread uses the connection.
     */
    public abstract void await(int wakeFd, int timeoutMs);

    /** Returns whether the target closed the connection, and so will take no further commands from this connection. */
    public abstract boolean wasEndedByPeer();

    /** Returns a human-readable description of the transport and its settings. */
    public abstract String describe();

    public abstract SendCounters activity();

    /** Assigns a new CID to a slot's command, and writes the CID into the SQE. */
    protected final void assignCid(int slot) {
        generations[slot] = (generations[slot] + 1) % GENERATIONS;
        cids[slot] = generations[slot] * MAX_DEPTH + slot;
        Sqe.putCid(Memory.ALL, sqe(slot), cids[slot]);
    }

    /** Returns the slot of the outstanding command with this CID, or {@link #NO_SLOT} if there is no such command. */
    protected final int slotOf(int cid) {
        int slot = cid % MAX_DEPTH;
        return slot < cids.length && cids[slot] == cid ? slot : NO_SLOT;
    }

    /** Invalidates a slot's CID once its command has been answered, so that the target cannot use that CID again. */
    protected final void retireCid(int slot) {
        cids[slot] = FREE;
    }
}
