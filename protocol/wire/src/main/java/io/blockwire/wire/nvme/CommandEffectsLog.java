package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;

/**
 * The encoder for the Commands Supported and Effects log page, which has one dword of flags for each admin opcode and
 * each I/O opcode (NVMe 1.4, "Commands Supported and Effects"). Stateless.
 */
public final class CommandEffectsLog {
    public static final int LENGTH = 4096;

    /** The number of opcodes in each of the page's two tables. */
    public static final int OPCODES = 256;

    /** The Command Supported flag. */
    public static final int CSUPP = 1;

    /** The Logical Block Content Change flag. */
    public static final int LBCC = 1 << 1;

    private static final int ACS = 0;
    private static final int IOCS = 1024;

    private CommandEffectsLog() {}

    public static void putAdminCommand(MemorySegment page, int opcode, int flags) {
        LittleEndian.put32(page, ACS + (long) opcode * Integer.BYTES, flags);
    }

    public static void putIoCommand(MemorySegment page, int opcode, int flags) {
        LittleEndian.put32(page, IOCS + (long) opcode * Integer.BYTES, flags);
    }
}
