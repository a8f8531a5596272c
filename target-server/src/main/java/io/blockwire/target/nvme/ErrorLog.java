package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.ErrorLogEntry;
import java.lang.foreign.MemorySegment;

/**
 * A controller's Error Information log, which is a ring of its most recent failed commands (NVMe 1.4, "Error
 * Information"). It is thread-safe through its lock, which a poller takes only when a command fails. Adding an entry
 * allocates nothing.
 */
final class ErrorLog {
    private final MemorySegment ring = StructFields.zeroed(Limits.LOG_ENTRIES * ErrorLogEntry.LENGTH);

    /** The number of failures so far, which is also the Error Count of the newest entry. */
    private long count;

    synchronized void add(int sqid, int cid, int opcode, int status, int nsid, long lba) {
        count++;
        ErrorLogEntry.put(ring, offsetOf(count), count, sqid, cid, status, nsid, lba);
        ErrorLogEntry.putOpcode(ring, offsetOf(count), opcode);
    }

    private static long offsetOf(long errorCount) {
        return errorCount % Limits.LOG_ENTRIES * ErrorLogEntry.LENGTH;
    }

    synchronized long count() {
        return count;
    }

    /** Builds the log page, with the newest entry first. */
    synchronized MemorySegment page() {
        MemorySegment page = StructFields.zeroed(Limits.LOG_ENTRIES * ErrorLogEntry.LENGTH);
        for (long i = 0; i < Math.min(count, Limits.LOG_ENTRIES); i++) {
            MemorySegment.copy(ring, offsetOf(count - i), page, i * ErrorLogEntry.LENGTH, ErrorLogEntry.LENGTH);
        }
        return page;
    }
}
