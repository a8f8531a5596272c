package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for the parameter list of UNMAP (SBC-3, "UNMAP command"). Stateless, and free of allocation.
 *
 * <pre>
 *  header:     0 data length | 2 block descriptor data length   (8 bytes)
 *  descriptor: 0 LBA | 8 number of logical blocks               (16 bytes)
 * </pre>
 */
public final class UnmapList {
    public static final int HEADER_LENGTH = 8;

    private static final int BLOCK_DESCRIPTOR_DATA_LENGTH = 2;
    private static final int LOGICAL_BLOCK_ADDRESS = 0;
    private static final int NUMBER_OF_LOGICAL_BLOCKS = 8;
    private static final int DESCRIPTOR_LENGTH = 16;

    private UnmapList() {}

    /**
     * Returns the number of whole block descriptors in the list. That is the number that the header announces, or fewer
     * if {@code listLength} bytes cannot hold them all. The list must hold a whole header.
     */
    public static int descriptorCount(MemorySegment memory, long list, int listLength) {
        int announced = BigEndian.get16(memory, list + BLOCK_DESCRIPTOR_DATA_LENGTH);
        return Math.min(announced, listLength - HEADER_LENGTH) / DESCRIPTOR_LENGTH;
    }

    public static long lba(MemorySegment memory, long list, int index) {
        return BigEndian.get64(memory, descriptor(list, index) + LOGICAL_BLOCK_ADDRESS);
    }

    public static long blocks(MemorySegment memory, long list, int index) {
        return Integer.toUnsignedLong(BigEndian.get32(memory, descriptor(list, index) + NUMBER_OF_LOGICAL_BLOCKS));
    }

    private static long descriptor(long list, int index) {
        return list + HEADER_LENGTH + (long) index * DESCRIPTOR_LENGTH;
    }
}
