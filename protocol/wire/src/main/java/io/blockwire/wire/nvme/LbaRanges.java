package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for the LBA range descriptors in the data of Dataset Management (NVMe 1.4, "Dataset Management command")
 * and Copy (NVM Command Set 1.0, "Copy command"). Stateless.
 *
 * <p>The zero-based number of ranges is in dword 10 of Dataset Management, and in dword 12 of Copy.
 */
public final class LbaRanges {
    /** The length of a Dataset Management range, in bytes. */
    public static final int DSM_LENGTH = 16;

    /** The Attribute - Deallocate (AD) bit in dword 11 of Dataset Management. */
    public static final int DEALLOCATE = 1 << 2;

    /** The length of a Copy source range in descriptor format 0, in bytes. */
    public static final int COPY_LENGTH = 32;

    /** The mask of the Descriptor Format field in dword 12 of Copy. */
    public static final int COPY_FORMAT = 0xF << 8;

    private static final int SLBA = 8;
    private static final int DSM_BLOCKS = 4;
    private static final int COPY_BLOCKS = 16;

    private LbaRanges() {}

    public static long slba(MemorySegment memory, long range) {
        return LittleEndian.get64(memory, range + SLBA);
    }

    public static long dsmBlocks(MemorySegment memory, long range) {
        return Integer.toUnsignedLong(LittleEndian.get32(memory, range + DSM_BLOCKS));
    }

    /** Returns the number of blocks in a Copy source range. The field on the wire is zero-based; the result is not. */
    public static int copyBlocks(MemorySegment memory, long range) {
        return LittleEndian.get16(memory, range + COPY_BLOCKS) + 1;
    }

    public static void putDsm(MemorySegment memory, long range, long slba, int blocks) {
        LittleEndian.put32(memory, range, 0);
        LittleEndian.put32(memory, range + DSM_BLOCKS, blocks);
        LittleEndian.put64(memory, range + SLBA, slba);
    }
}
