package io.blockwire.wire.scsi;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * An encoder for the parameter data of REPORT SUPPORTED TASK MANAGEMENT FUNCTIONS (SPC-4). Stateless.
 *
 * <pre>
 *  0 one bit for each supported function | 3 additional length | 4 timeouts (extended format only)  (4 or 16 bytes)
 * </pre>
 */
public final class SupportedTaskManagement {
    // The bits that the standard calls ATS, ATSS, CTSS, LURS and TRS.
    public static final int ABORT_TASK = 0x80;
    public static final int ABORT_TASK_SET = 0x40;
    public static final int CLEAR_TASK_SET = 0x10;
    public static final int LOGICAL_UNIT_RESET = 0x08;
    public static final int TARGET_RESET = 0x02;

    private static final int REPD_INDEX = 2;
    private static final int REPD = 0x80;

    private static final int FUNCTIONS = 0;
    private static final int ADDITIONAL_LENGTH = 3;
    private static final int BASIC_LENGTH = 4;
    private static final int EXTENDED_LENGTH = 16;

    private SupportedTaskManagement() {}

    /** Returns the CDB's return extended parameter data (REPD) bit. */
    public static boolean repd(Cdb cdb) {
        return cdb.has(REPD_INDEX, REPD);
    }

    /** Encodes the supported functions. The extended format reports no timeouts. */
    public static MemorySegment encode(int functions, boolean extended) {
        int length = extended ? EXTENDED_LENGTH : BASIC_LENGTH;
        MemorySegment data = StructFields.zeroed(length);
        LittleEndian.put8(data, FUNCTIONS, functions);
        LittleEndian.put8(data, ADDITIONAL_LENGTH, length - BASIC_LENGTH);
        return data;
    }
}
