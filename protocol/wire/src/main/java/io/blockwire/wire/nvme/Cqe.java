package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * Accessors for a completion queue entry (NVMe 1.4, "Completion Queue Entry"), which on a fabric is the response
 * capsule. Stateless.
 *
 * <pre>
 *  0 result | 8 SQHD | 10 SQID | 12 CID | 14 phase (bit 0, unused on fabrics) and status
 * </pre>
 */
public final class Cqe {
    public static final int LENGTH = 16;
    /** The SQ head pointer (SQHD) that a queue reports when SQ flow control is disabled. */
    public static final int NO_SQHD = 0xFFFF;

    public static final int CID = 12;

    private static final int SQHD = 8;

    private static final int STATUS = 14;

    private Cqe() {}

    public static void put(MemorySegment memory, long at, long result, int sqhd, int sqid, int cid, int status) {
        LittleEndian.put64(memory, at, result);
        LittleEndian.put64(memory, at + SQHD, sqhd | (long) sqid << 16 | (long) cid << 32 | (long) status << 49);
    }

    public static long result(MemorySegment memory, long at) {
        return LittleEndian.get64(memory, at);
    }

    public static int sqhd(MemorySegment memory, long at) {
        return LittleEndian.get16(memory, at + SQHD);
    }

    public static int cid(MemorySegment memory, long at) {
        return LittleEndian.get16(memory, at + CID);
    }

    /** Returns the 15-bit status field without the phase bit. {@link Status} has its values. */
    public static int status(MemorySegment memory, long at) {
        return LittleEndian.get16(memory, at + STATUS) >>> 1;
    }
}
