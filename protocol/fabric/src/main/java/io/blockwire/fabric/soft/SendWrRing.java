package io.blockwire.fabric.soft;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.Sge;

/**
 * The ring of a soft QP's send WRs that are posted and not yet complete, oldest first. Each entry is a copy of the
 * {@link SendWr}, followed by its SGEs or its inline data. The QP's lock guards the ring.
 */
final class SendWrRing implements Resource {
    private final int depth;
    private final long stride;
    private final MemoryMapping memory;
    private int head;
    private int count;

    SendWrRing(SendQueueShape shape) {
        depth = shape.depth();
        stride = SendWr.SIZE + Math.max(shape.sges() * Sge.SIZE, Sge.SIZE + Memory.alignUp(shape.inline(), Sge.SIZE));
        memory = MemoryMapping.plain(depth * stride);
    }

    int size() {
        return count;
    }

    /** Returns the address of the WR at {@code index}, where 0 is the oldest. */
    long at(int index) {
        return memory.address() + (head + index) % depth * stride;
    }

    void add(long wr) {
        long copy = at(count++);
        long sges = copy + SendWr.SIZE;
        Memory.copy(wr, copy, SendWr.SIZE);
        SendWr.putSges(copy, sges);
        if ((SendWr.flags(wr) & SendWr.INLINE) == 0) {
            Memory.copy(SendWr.sges(wr), sges, SendWr.sgeCount(wr) * Sge.SIZE);
            return;
        }
        int length = (int) SgeList.length(SendWr.sges(wr), SendWr.sgeCount(wr));
        SgeList.gather(SendWr.sges(wr), 0, sges + Sge.SIZE, length);
        Sge.put(sges, sges + Sge.SIZE, length, 0);
        SendWr.putSgeCount(copy, 1);
    }

    /**
     * Removes the oldest WR. An empty ring restarts at slot 0, so that a deep but lightly used queue never touches most
     * of its pages.
     */
    void removeOldest() {
        head = --count == 0 ? 0 : (head + 1) % depth;
    }

    @Override
    public void close() {
        memory.close();
    }
}
