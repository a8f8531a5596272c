package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.RecvWr;
import io.blockwire.fabric.rdma.Sge;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The ring of posted receive WRs of a soft QP or SRQ, oldest first. Each entry is a copy of the {@link RecvWr},
 * followed by its SGEs. Thread-safe: {@link #post} and {@link #take} are synchronized.
 */
final class ReceiveWrRing {
    private final int depth;
    private final int maxSges;
    private final long stride;
    private final MemorySegment memory;
    private int head;
    private int count;

    ReceiveWrRing(int depth, int maxSges) {
        this.depth = depth;
        this.maxSges = maxSges;
        stride = RecvWr.SIZE + maxSges * Sge.SIZE;
        memory = Arena.ofAuto().allocate(depth * stride, Long.BYTES);
    }

    /** Returns the size in bytes of an entry, which is the space that {@link #take} needs for its output. */
    long entrySize() {
        return stride;
    }

    /** Copies a linked list of receive WRs into the ring. Returns 0, or the errno for the first WR that is refused. */
    synchronized int post(long first) {
        for (long wr = first; wr != 0; wr = RecvWr.next(wr)) {
            if (RecvWr.sgeCount(wr) > maxSges) {
                return Errno.EINVAL;
            }
            if (count == depth) {
                return Errno.ENOMEM;
            }
            copy(wr, memory.address() + (head + count++) % depth * stride);
        }
        return 0;
    }

    /** Moves the oldest receive WR to the address {@code out}. Returns false if the ring is empty. */
    synchronized boolean take(long out) {
        if (count == 0) {
            return false;
        }
        copy(memory.address() + head * stride, out);
        head = (head + 1) % depth;
        count--;
        return true;
    }

    private static void copy(long from, long to) {
        RecvWr.put(to, RecvWr.id(from), to + RecvWr.SIZE, RecvWr.sgeCount(from), 0);
        Memory.copy(RecvWr.sges(from), to + RecvWr.SIZE, RecvWr.sgeCount(from) * Sge.SIZE);
    }
}
