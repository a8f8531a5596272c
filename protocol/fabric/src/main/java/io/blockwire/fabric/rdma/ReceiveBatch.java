package io.blockwire.fabric.rdma;

import static java.util.Objects.requireNonNull;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/** A batch of receive WRs, of one or two SGEs each, that are posted with one call. One thread owns each batch. */
@Contended
public final class ReceiveBatch {
    private static final int CAPACITY = 64;
    private static final long STRIDE = RecvWr.SIZE + 2 * Sge.SIZE;
    /**
     * The top bit of a WR id, set for receive WRs. A failed completion has no valid opcode, so only the id tells a
     * receive WR from a send WR.
     */
    private static final long RECEIVE_ID_FLAG = Long.MIN_VALUE;

    private final MemorySegment memory = Arena.ofAuto().allocate(CAPACITY * STRIDE, Long.BYTES);
    private final RefusalListener listener;
    private @Nullable ReceiveQueue queue;
    private int count;

    /** Receives the errno of each posting that fails, with the queue that refused it. */
    public interface RefusalListener {
        void onRefused(ReceiveQueue queue, int errno);
    }

    /** Creates a batch. {@code listener} is called from {@link #flush}, and from {@link #add} when that posts. */
    public ReceiveBatch(RefusalListener listener) {
        this.listener = listener;
    }

    public static boolean isReceive(long completionId) {
        return completionId < 0;
    }

    /** Returns the slot number that was passed to {@link #add} for the receive WR with this id. */
    public static int slot(long completionId) {
        return (int) completionId;
    }

    public void add(ReceiveQueue to, int slot, long address, int length, int lkey) {
        Sge.put(start(to, slot, 1), address, length, lkey);
    }

    public void add(
            ReceiveQueue to,
            int slot,
            long first,
            int firstLength,
            long second,
            int secondLength,
            RegisteredMemory keys) {
        long sges = start(to, slot, 2);
        Sge.put(sges, first, firstLength, keys.lkey(first));
        Sge.put(sges + Sge.SIZE, second, secondLength, keys.lkey(second));
    }

    /** Posts the receive WRs that were added. */
    public void flush() {
        if (count > 0) {
            RecvWr.putNext(memory.address() + (count - 1) * STRIDE, 0);
            count = 0;
            ReceiveQueue to = requireNonNull(queue);
            int error = to.postReceive(memory.address());
            if (error != 0) {
                listener.onRefused(to, Math.abs(error));
            }
        }
    }

    /**
     * Starts a receive WR for the queue {@code to}, and returns the address at which to write its SGEs. If the batch is
     * full or holds WRs for another queue, the batch is posted first.
     */
    @SuppressWarnings("ReferenceEquality")
    private long start(ReceiveQueue to, int slot, int sgeCount) {
        if (count == CAPACITY || to != queue) {
            flush();
            queue = to;
        }
        long wr = memory.address() + count++ * STRIDE;
        RecvWr.put(wr, RECEIVE_ID_FLAG | slot, wr + RecvWr.SIZE, sgeCount, wr + STRIDE);
        return wr + RecvWr.SIZE;
    }
}
