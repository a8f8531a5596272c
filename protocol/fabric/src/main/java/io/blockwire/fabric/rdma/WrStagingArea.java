package io.blockwire.fabric.rdma;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The memory in which one thread builds send WRs and their SGE lists before posting them. All of that thread's
 * {@link SendQueue}s share the memory, so each queue must post its WRs ({@link SendQueue#flush}) before another queue
 * starts a WR.
 */
public final class WrStagingArea {
    private final MemorySegment memory;

    /** The most WRs that are posted with one call. */
    final int batch;

    /** The most WRs from one signalled WR to the next. */
    final int signalInterval;

    /** The address of the array of WRs. */
    final long wrs;

    /** The address of the array of SGEs, which follows the WRs. */
    final long sges;

    public WrStagingArea(int batch, int signalInterval) {
        this.batch = batch;
        this.signalInterval = signalInterval;
        memory = Arena.ofAuto().allocate(batch * (SendWr.SIZE + RdmaTuning.MAX_SGES * Sge.SIZE), SendWr.SIZE);
        wrs = memory.address();
        sges = wrs + batch * SendWr.SIZE;
    }
}
