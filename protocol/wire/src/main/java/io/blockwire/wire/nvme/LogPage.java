package io.blockwire.wire.nvme;

import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Log page identifiers, and accessors for the Get Log Page command (NVMe 1.4, "Get Log Page command"). Stateless. */
public final class LogPage {
    public static final int SUPPORTED_PAGES = 0x00;
    public static final int ERROR = 0x01;
    public static final int SMART = 0x02;
    public static final int FIRMWARE_SLOT = 0x03;
    public static final int CHANGED_NAMESPACES = 0x04;
    public static final int COMMAND_EFFECTS = 0x05;
    public static final int ANA = 0x0C;
    public static final int FEATURE_EFFECTS = 0x12;
    public static final int MANAGEMENT_COMMAND_EFFECTS = 0x13;
    public static final int DISCOVERY = 0x70;
    public static final int RESERVATION_NOTIFICATION = 0x80;

    /** The Retain Asynchronous Event (RAE) bit in dword 10: reading the page does not clear its event. */
    public static final int RETAIN_EVENT = 1 << 15;

    private static final int LID_MASK = 0xFF;
    private static final int NUMDL_SHIFT = 16;
    private static final int NUMDU_MASK = 0xFFFF;
    private static final int OFFSET_IS_INDEX = 1 << 23;
    private static final int CSI_SHIFT = 24;

    private LogPage() {}

    /** Returns the Log Page Identifier (LID). */
    public static int id(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW10) & LID_MASK;
    }

    /** Returns whether the command has the Retain Asynchronous Event (RAE) bit. */
    public static boolean rae(MemorySegment sqe) {
        return (Sqe.dword(sqe, 0, Sqe.CDW10) & RETAIN_EVENT) != 0;
    }

    /** Returns the requested length in bytes. The command has a zero-based dword count, split into NUMDL and NUMDU. */
    public static long length(MemorySegment sqe) {
        int numdl = Sqe.dword(sqe, 0, Sqe.CDW10) >>> NUMDL_SHIFT;
        long numdu = Sqe.dword(sqe, 0, Sqe.CDW11) & NUMDU_MASK;
        return ((numdu << Short.SIZE | numdl) + 1) * Integer.BYTES;
    }

    /** Returns the Log Page Offset (LPOL and LPOU), in bytes. */
    public static long offset(MemorySegment sqe) {
        return Sqe.qword(sqe, 0, Sqe.CDW12);
    }

    /** Returns whether the Offset Type (OT) says that the offset counts entries instead of bytes. */
    public static boolean isOffsetAnIndex(MemorySegment sqe) {
        return (Sqe.dword(sqe, 0, Sqe.CDW14) & OFFSET_IS_INDEX) != 0;
    }

    /** Returns the Command Set Identifier. */
    public static int csi(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW14) >>> CSI_SHIFT;
    }

    /** Builds a Get Log Page SQE. {@code offset} and {@code length} are in bytes. */
    public static MemorySegment request(int id, int offset, int length) {
        MemorySegment sqe = StructFields.zeroed(Sqe.LENGTH);
        int dwords = length / Integer.BYTES - 1;
        Sqe.start(sqe, 0, Opcode.GET_LOG_PAGE, 0, 0);
        Sqe.putDword(sqe, 0, Sqe.CDW10, id | dwords << NUMDL_SHIFT);
        Sqe.putDword(sqe, 0, Sqe.CDW11, dwords >>> Short.SIZE);
        Sqe.putDword(sqe, 0, Sqe.CDW12, offset);
        return sqe;
    }

    /**
     * Builds the Changed Namespace List log page from NSIDs in ascending order. If they do not fit, the page has the
     * single entry FFFFFFFFh.
     */
    public static MemorySegment changedNamespaces(List<Integer> nsids) {
        return Identify.namespaceList(
                nsids.size() > Identify.NAMESPACE_LIST_ENTRIES ? List.of(Sqe.ALL_NAMESPACES) : nsids);
    }
}
