package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;

/**
 * The log pages that have a dword of flags for each opcode or identifier (NVMe 2.1, "Supported Log Pages", "Commands
 * Supported and Effects", "Feature Identifiers Supported and Effects" and "NVMe-MI Commands Supported and Effects").
 * Stateless.
 */
public final class SupportLogs {
    /** The flag that marks an entry as supported: LSUPP, CSUPP or FSUPP. */
    public static final int SUPPORTED = 1;

    /** A command's Logical Block Content Change flag. */
    public static final int LBCC = 1 << 1;

    /** The scope flag of a command or feature that affects a namespace (NSCPE). */
    public static final int NAMESPACE_SCOPE = 1 << 20;

    /** The scope flag of a command or feature that affects the controller (CSCPE). */
    public static final int CONTROLLER_SCOPE = 1 << 21;

    private static final int ENTRIES = 256;
    private static final int TABLE_LENGTH = ENTRIES * Integer.BYTES;
    private static final int COMMANDS_LENGTH = 4096;

    private SupportLogs() {}

    /** Builds the log of the log pages or of the features. {@code flags} gives each identifier's entry. */
    public static MemorySegment identifiers(IntUnaryOperator flags) {
        MemorySegment page = StructFields.zeroed(TABLE_LENGTH);
        for (int id = 0; id < ENTRIES; id++) {
            LittleEndian.put32(page, (long) id * Integer.BYTES, flags.applyAsInt(id));
        }
        return page;
    }

    /** Builds the log of the admin commands and I/O commands. */
    public static MemorySegment commands(IntUnaryOperator adminFlags, IntUnaryOperator ioFlags) {
        MemorySegment page = StructFields.zeroed(COMMANDS_LENGTH);
        page.copyFrom(identifiers(adminFlags));
        page.asSlice(TABLE_LENGTH).copyFrom(identifiers(ioFlags));
        return page;
    }

    /** Builds the log of the NVMe-MI commands, for a controller that supports none. */
    public static MemorySegment noManagementCommands() {
        return StructFields.zeroed(COMMANDS_LENGTH);
    }
}
