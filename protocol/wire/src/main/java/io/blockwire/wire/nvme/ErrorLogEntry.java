package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/** The encoder for one entry of the Error Information log page (NVMe 1.4, "Error Information"). Stateless. */
public final class ErrorLogEntry {
    public static final int LENGTH = 64;

    private static final int ERROR_COUNT = 0;
    private static final int SQID = 8;
    private static final int CID = 10;
    private static final int STATUS = 12;
    private static final int PARAMETER_ERROR_LOCATION = 14;
    private static final int LBA = 16;
    private static final int NSID = 24;
    private static final int OPC = 31;
    private static final int LPVER = 63;
    private static final int NO_PARAMETER = 0xFFFF;

    private ErrorLogEntry() {}

    /** Writes the entry for a failed command, without a Parameter Error Location. It allocates nothing. */
    public static void put(
            MemorySegment memory, long at, long errorCount, int sqid, int cid, int status, int nsid, long lba) {
        LittleEndian.put64(memory, at + ERROR_COUNT, errorCount);
        LittleEndian.put16(memory, at + SQID, sqid);
        LittleEndian.put16(memory, at + CID, cid);
        LittleEndian.put16(memory, at + STATUS, status << 1); // bit 0 is the phase tag
        LittleEndian.put16(memory, at + PARAMETER_ERROR_LOCATION, NO_PARAMETER);
        LittleEndian.put64(memory, at + LBA, lba);
        LittleEndian.put32(memory, at + NSID, nsid);
    }

    /** Adds the failed command's opcode to an entry. */
    public static void putOpcode(MemorySegment memory, long at, int opcode) {
        LittleEndian.put8(memory, at + OPC, opcode);
        LittleEndian.put8(memory, at + LPVER, 1); // the version that has the opcode
    }
}
