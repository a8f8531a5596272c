package io.blockwire.wire.nvme;

import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/** Log page identifiers, and accessors for the Get Log Page command (NVMe 1.4, "Get Log Page command"). Stateless. */
public final class LogPage {
    public static final int ERROR = 0x01;
    public static final int SMART = 0x02;
    public static final int FIRMWARE_SLOT = 0x03;
    public static final int CHANGED_NAMESPACES = 0x04;
    public static final int COMMAND_EFFECTS = 0x05;
    public static final int ANA = 0x0C;
    public static final int DISCOVERY = 0x70;
    public static final int RESERVATION_NOTIFICATION = 0x80;

    /** The Retain Asynchronous Event (RAE) bit in dword 10: reading the page does not clear its event. */
    public static final int RETAIN_EVENT = 1 << 15;

    private LogPage() {}

    public static int id(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, 10) & 0xFF;
    }

    /** Returns the requested length in bytes. The command has a zero-based dword count, split into NUMDL and NUMDU. */
    public static long length(MemorySegment sqe) {
        long dwords = Sqe.dword(sqe, 0, 10) >>> 16 | (Sqe.dword(sqe, 0, 11) & 0xFFFFL) << 16;
        return (dwords + 1) * Integer.BYTES;
    }

    public static long offset(MemorySegment sqe) {
        return Sqe.qword(sqe, 0, 12);
    }

    /** Builds a Get Log Page SQE. {@code offset} and {@code length} are in bytes. */
    public static MemorySegment request(int id, int offset, int length) {
        MemorySegment sqe = StructFields.zeroed(Sqe.LENGTH);
        int dwords = length / Integer.BYTES - 1;
        Sqe.start(sqe, 0, Opcode.GET_LOG_PAGE, 0, 0);
        Sqe.putDword(sqe, 0, 10, id | dwords << 16);
        Sqe.putDword(sqe, 0, 11, dwords >>> 16);
        Sqe.putDword(sqe, 0, 12, offset);
        return sqe;
    }
}
