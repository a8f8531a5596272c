package io.blockwire.wire.scsi;

/**
 * The flags in the CDBs of SBC-3's block commands. {@link Cdb} reads their LBA and transfer length. Stateless, and free
 * of allocation.
 */
public final class BlockCdb {
    /** The index of the CDB byte that holds FUA, BYTCHK, UNMAP and NDOB. */
    public static final int FLAGS_INDEX = 1;

    /** BYTCHK 00b: the device only checks that the blocks can be read. */
    public static final int BYTCHK_NONE = 0;

    /** BYTCHK 01b: the device compares the blocks with the host's data. */
    public static final int BYTCHK_ALL_BLOCKS = 1;

    /** BYTCHK 11b: the host sends one block, and the device compares every block with it. */
    public static final int BYTCHK_ONE_BLOCK = 3;

    private static final int BYTCHK_MASK = 0x06;
    private static final int FUA = 0x08;
    private static final int UNMAP = 0x08;
    private static final int NDOB = 0x01;

    private static final int START_STOP_FLAGS_INDEX = 4;
    private static final int NO_FLUSH = 0x04;
    private static final int START = 0x01;

    private BlockCdb() {}

    /** Returns the force unit access (FUA) bit of a read or write. A 6-byte CDB has no such bit, and gives false. */
    public static boolean fua(Cdb cdb) {
        return cdb.length() > 6 && cdb.has(FLAGS_INDEX, FUA);
    }

    /** Returns the byte check (BYTCHK) field of VERIFY or WRITE AND VERIFY. */
    public static int bytchk(Cdb cdb) {
        return (cdb.byteAt(FLAGS_INDEX) & BYTCHK_MASK) >>> 1;
    }

    /** Returns the UNMAP bit of WRITE SAME, which asks the device to deallocate the blocks. */
    public static boolean unmap(Cdb cdb) {
        return cdb.has(FLAGS_INDEX, UNMAP);
    }

    /**
     * Returns the no data-out buffer (NDOB) bit of WRITE SAME (16): the host sends no data, and the device writes
     * zeroes.
     */
    public static boolean ndob(Cdb cdb) {
        return cdb.has(FLAGS_INDEX, NDOB);
    }

    /** Returns the START bit of START STOP UNIT. If the bit is clear, the host asks the unit to stop. */
    public static boolean start(Cdb cdb) {
        return cdb.has(START_STOP_FLAGS_INDEX, START);
    }

    /** Returns the NO_FLUSH bit of START STOP UNIT, which lets the unit stop without writing its cache back. */
    public static boolean noFlush(Cdb cdb) {
        return cdb.has(START_STOP_FLAGS_INDEX, NO_FLUSH);
    }
}
