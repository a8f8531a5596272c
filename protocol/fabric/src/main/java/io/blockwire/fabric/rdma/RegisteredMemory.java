package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.pool.Extent;
import java.util.Arrays;

/**
 * Memory that is registered once, as MRs of at most 1 GiB each, because Soft-RoCE refuses a larger MR. One thread adds
 * the memory during set-up; after that any thread may look up lkeys.
 */
public final class RegisteredMemory implements Resource {
    public static final long MAX_MR_BYTES = 1L << 30;

    private final Closer regions = new Closer();

    /** The end address of each MR, in ascending order. {@link #lkeys} has the same order. */
    private long[] ends = {};

    private int[] lkeys = {};

    /** Registers {@code memory}, which must lie at higher addresses than all memory that was added before. */
    public void add(ProtectionDomain pd, Extent memory, int access) {
        for (long at = memory.address(); at < memory.end(); at += MAX_MR_BYTES) {
            Extent range = new Extent(at, Math.min(MAX_MR_BYTES, memory.end() - at));
            MemoryRegion region = regions.add(pd.register(range, access));
            ends = Arrays.copyOf(ends, ends.length + 1);
            lkeys = Arrays.copyOf(lkeys, ends.length);
            ends[ends.length - 1] = range.end();
            lkeys[ends.length - 1] = region.lkey();
        }
    }

    /** Returns the lkey of the MR that contains {@code address}. */
    public int lkey(long address) {
        int index = 0;
        while (address >= ends[index]) {
            index++;
        }
        return lkeys[index];
    }

    public int mrCount() {
        return ends.length;
    }

    @Override
    public void close() {
        regions.close();
    }
}
