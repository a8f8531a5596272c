package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * An encoder for the parameter data of GET LBA STATUS with one LBA status descriptor (SBC-3, "GET LBA STATUS command").
 * Stateless, and free of allocation.
 *
 * <pre>
 *  0 parameter data length | 8 LBA | 16 number of logical blocks | 20 provisioning status   (24 bytes)
 * </pre>
 */
public final class LbaStatus {
    /** The number of bytes that {@link #put} writes. */
    public static final int LENGTH = 24;

    // The values of PROVISIONING STATUS.
    public static final int MAPPED = 0;
    public static final int DEALLOCATED = 1;

    private static final int PARAMETER_DATA_LENGTH = 0;
    private static final int LOGICAL_BLOCK_ADDRESS = 8;
    private static final int NUMBER_OF_LOGICAL_BLOCKS = 16;
    private static final int PROVISIONING_STATUS = 20;

    private LbaStatus() {}

    /** Writes the header and a descriptor for one extent, and zeroes the reserved bytes. */
    public static void put(MemorySegment out, long at, long lba, int blocks, int provisioningStatus) {
        for (int i = 0; i < LENGTH; i += Long.BYTES) {
            BigEndian.put64(out, at + i, 0);
        }
        BigEndian.put32(out, at + PARAMETER_DATA_LENGTH, LENGTH - Integer.BYTES);
        BigEndian.put64(out, at + LOGICAL_BLOCK_ADDRESS, lba);
        BigEndian.put32(out, at + NUMBER_OF_LOGICAL_BLOCKS, blocks);
        LittleEndian.put8(out, at + PROVISIONING_STATUS, provisioningStatus);
    }
}
