package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/** A controller's last failed commands. Pollers add to it without allocating, and only a failure takes its lock. */
final class ErrorLog {
    private static final int ENTRY_LENGTH = 64;
    private static final int SQID = 8;
    private static final int CID = 10;
    private static final int STATUS = 12;
    private static final int PARAMETER = 14;
    private static final int LBA = 16;
    private static final int NSID = 24;
    private static final int NO_PARAMETER = 0xFFFF;

    private final MemorySegment ring = StructFields.zeroed(Limits.LOG_ENTRIES * ENTRY_LENGTH);
    private long count;

    synchronized void add(int sqid, int cid, int status, int nsid, long lba) {
        long at = offsetOf(++count);
        LittleEndian.put64(ring, at, count);
        LittleEndian.put16(ring, at + SQID, sqid);
        LittleEndian.put16(ring, at + CID, cid);
        LittleEndian.put16(ring, at + STATUS, status << 1);
        LittleEndian.put16(ring, at + PARAMETER, NO_PARAMETER);
        LittleEndian.put64(ring, at + LBA, lba);
        LittleEndian.put32(ring, at + NSID, nsid);
    }

    private static long offsetOf(long number) {
        return number % Limits.LOG_ENTRIES * ENTRY_LENGTH;
    }

    synchronized long count() {
        return count;
    }

    /** The newest first. */
    synchronized MemorySegment page() {
        MemorySegment page = StructFields.zeroed(Limits.LOG_ENTRIES * ENTRY_LENGTH);
        for (long i = 0; i < Math.min(count, Limits.LOG_ENTRIES); i++) {
            MemorySegment.copy(ring, offsetOf(count - i), page, i * ENTRY_LENGTH, ENTRY_LENGTH);
        }
        return page;
    }
}
