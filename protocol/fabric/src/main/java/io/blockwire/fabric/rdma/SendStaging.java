package io.blockwire.fabric.rdma;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The memory in which one thread builds a post. Its send queues take turns, each flushing before the next. */
public final class SendStaging {
    private final MemorySegment memory;

    /** The most work requests in one post. */
    final int batch;

    final int signalInterval;
    final long wrs;
    final long sges;

    public SendStaging(int batch, int signalInterval) {
        this.batch = batch;
        this.signalInterval = signalInterval;
        memory = Arena.ofAuto().allocate(batch * (SendWr.SIZE + Tuning.MAX_SGES * Sge.SIZE), SendWr.SIZE);
        wrs = memory.address();
        sges = wrs + batch * SendWr.SIZE;
    }
}
