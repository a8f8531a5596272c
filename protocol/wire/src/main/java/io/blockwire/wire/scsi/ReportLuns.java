package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;

/**
 * The CDB fields of REPORT LUNS, and an encoder for its parameter data (SPC-4, "REPORT LUNS command"). Stateless.
 *
 * <pre>
 *  0 LUN list length | 8 LUNs of 8 bytes each
 * </pre>
 */
public final class ReportLuns {
    /** The index of SELECT REPORT in the CDB. */
    public static final int SELECT_REPORT_INDEX = 2;

    // The values of SELECT REPORT.
    public static final int ORDINARY_LUNS = 0;
    public static final int WELL_KNOWN_LUNS = 1;
    public static final int ALL_LUNS = 2;

    private static final int LUN_LIST_LENGTH = 0;
    private static final int HEADER_LENGTH = 8;

    private ReportLuns() {}

    public static int selectReport(Cdb cdb) {
        return cdb.byteAt(SELECT_REPORT_INDEX);
    }

    /**
     * Encodes a list of {@code count} LUNs. Hosts first ask for the header alone, so only the LUNs that start within
     * the allocation length are encoded. The header always gives the length of the whole list.
     *
     * @param lunAt returns the logical unit number at an index of the list
     */
    public static MemorySegment encode(int count, IntUnaryOperator lunAt, long allocationLength) {
        int encoded = Math.clamp(Math.ceilDiv(allocationLength - HEADER_LENGTH, Lun.LENGTH), 0, count);
        MemorySegment data = StructFields.zeroed(HEADER_LENGTH + encoded * Lun.LENGTH);
        BigEndian.put32(data, LUN_LIST_LENGTH, count * Lun.LENGTH);
        for (int i = 0; i < encoded; i++) {
            BigEndian.put64(data, HEADER_LENGTH + (long) i * Lun.LENGTH, Lun.encode(lunAt.applyAsInt(i)));
        }
        return data;
    }
}
