package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * Encoders for the parameter data of READ CAPACITY (10) and READ CAPACITY (16) (SBC-3). Stateless.
 *
 * <pre>
 *  (10): 0 last LBA | 4 block length                                                            (8 bytes)
 *  (16): 0 last LBA | 8 block length | 13 blocks per physical block exponent | 14 LBPME, LBPRZ  (32 bytes)
 * </pre>
 */
public final class ReadCapacity {
    /** Logical block provisioning management is enabled: blocks can be unmapped. */
    public static final int LBPME = 0x80;

    /** Unmapped blocks read as zeroes. */
    public static final int LBPRZ = 0x40;

    private static final int LAST_LBA = 0;

    private static final int LENGTH_10 = 8;
    private static final int BLOCK_LENGTH_10 = 4;

    /** The value reported when the last LBA does not fit in 32 bits. It tells the host to use READ CAPACITY (16). */
    private static final long LBA_OVERFLOW_10 = 0xFFFF_FFFFL;

    private static final int LENGTH_16 = 32;
    private static final int BLOCK_LENGTH_16 = 8;
    private static final int BLOCKS_PER_PHYSICAL_BLOCK_EXPONENT = 13;
    private static final int PROVISIONING_FLAGS = 14;

    private ReadCapacity() {}

    public static boolean is16(Cdb cdb) {
        return cdb.length() == Cdb.MAX_LENGTH;
    }

    /** Returns ALLOCATION LENGTH. READ CAPACITY (10) has no such field, and always asks for all of its data. */
    public static long allocationLength(Cdb cdb) {
        return is16(cdb) ? cdb.count() : LENGTH_10;
    }

    public static MemorySegment encode10(long blocks, int blockSize) {
        MemorySegment data = StructFields.zeroed(LENGTH_10);
        BigEndian.put32(data, LAST_LBA, (int) Math.min(blocks - 1, LBA_OVERFLOW_10));
        BigEndian.put32(data, BLOCK_LENGTH_10, blockSize);
        return data;
    }

    /** Encodes the data of READ CAPACITY (16). Both sizes are in bytes, and are powers of two. */
    public static MemorySegment encode16(long blocks, int blockSize, int physicalBlockSize, int provisioningFlags) {
        MemorySegment data = StructFields.zeroed(LENGTH_16);
        BigEndian.put64(data, LAST_LBA, blocks - 1);
        BigEndian.put32(data, BLOCK_LENGTH_16, blockSize);
        LittleEndian.put8(
                data, BLOCKS_PER_PHYSICAL_BLOCK_EXPONENT, Integer.numberOfTrailingZeros(physicalBlockSize / blockSize));
        LittleEndian.put8(data, PROVISIONING_FLAGS, provisioningFlags);
        return data;
    }
}
