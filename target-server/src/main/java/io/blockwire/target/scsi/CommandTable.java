package io.blockwire.target.scsi;

import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.SupportedOpcodes;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The table of supported commands. Each entry is the CDB usage data that REPORT SUPPORTED OPERATION CODES returns for
 * the command (SPC-4): the opcode, any service action, and a mask of the bits that a host may set. The same data
 * identifies an incoming CDB and finds its invalid fields, so the report and the checks cannot differ. Immutable.
 */
final class CommandTable {
    /**
     * One supported command.
     *
     * @param allowedBits the CDB bits that a host may set. Past the CDB's end all bits are allowed, because hosts need
     *     not clear those bytes
     */
    record Entry(CommandType type, SupportedOpcodes.Usage usage, Cdb allowedBits, int serviceAction) {}

    private static final int NO_SERVICE_ACTION = -1;

    private static final List<Entry> ALL = List.of(
            plain(CommandType.TEST_UNIT_READY, "00 00 000000 c0"),
            plain(CommandType.REQUEST_SENSE, "03 01 0000 ff c0"),
            plain(CommandType.READ, "08 1fffff ff c0"),
            plain(CommandType.WRITE, "0a 1fffff ff c0"),
            plain(CommandType.INQUIRY, "12 01 ff ffff c0"),
            plain(CommandType.MODE_SELECT, "15 10 0000 ff c0"),
            plain(CommandType.RESERVE, "16 00 000000 c0"),
            plain(CommandType.RELEASE, "17 00 000000 c0"),
            plain(CommandType.MODE_SENSE, "1a 08 ff ff ff c0"),
            plain(CommandType.START_STOP_UNIT, "1b 01 00 00 05 c0"),
            plain(CommandType.READ_CAPACITY, "25 00 ffffffff 0000 01 c0"),
            plain(CommandType.READ, "28 1a ffffffff 3f ffff c0"),
            plain(CommandType.WRITE, "2a 1a ffffffff 3f ffff c0"),
            plain(CommandType.WRITE_AND_VERIFY, "2e 12 ffffffff 3f ffff c0"),
            plain(CommandType.VERIFY, "2f 16 ffffffff 3f ffff c0"),
            plain(CommandType.PRE_FETCH, "34 02 ffffffff 3f ffff c0"),
            plain(CommandType.SYNCHRONIZE_CACHE, "35 06 ffffffff 3f ffff c0"),
            plain(CommandType.READ_DEFECT_DATA, "37 00 1f 00000000 ffff c0"),
            plain(CommandType.WRITE_SAME, "41 08 ffffffff 3f ffff c0"),
            plain(CommandType.UNMAP, "42 00 00000000 3f ffff c0"),
            plain(CommandType.MODE_SELECT, "55 10 0000000000 ffff c0"),
            plain(CommandType.RESERVE, "56 00 00000000000000 c0"),
            plain(CommandType.RELEASE, "57 00 00000000000000 c0"),
            plain(CommandType.MODE_SENSE, "5a 18 ff ff 000000 ffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_IN, "5e 00 0000000000 ffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_IN, "5e 01 0000000000 ffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_IN, "5e 02 0000000000 ffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_IN, "5e 03 0000000000 ffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 00 ff 0000 ffffffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 01 0f 0000 ffffffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 02 0f 0000 ffffffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 03 ff 0000 ffffffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 04 0f 0000 ffffffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 05 0f 0000 ffffffff c0"),
            withAction(CommandType.PERSISTENT_RESERVE_OUT, "5f 06 ff 0000 ffffffff c0"),
            withAction(CommandType.EXTENDED_COPY, "83 00 0000000000000000 ffffffff 00 c0"),
            withAction(CommandType.RECEIVE_COPY_RESULTS, "84 00 ff 00000000000000 ffffffff 00 c0"),
            withAction(CommandType.RECEIVE_COPY_RESULTS, "84 03 ff 00000000000000 ffffffff 00 c0"),
            plain(CommandType.READ, "88 1a ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.COMPARE_AND_WRITE, "89 1a ffffffffffffffff 000000ff 3f c0"),
            plain(CommandType.WRITE, "8a 1a ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.ORWRITE, "8b 1a ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.WRITE_AND_VERIFY, "8e 12 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.VERIFY, "8f 16 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.PRE_FETCH, "90 02 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.SYNCHRONIZE_CACHE, "91 06 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandType.WRITE_SAME, "93 09 ffffffffffffffff ffffffff 3f c0"),
            withAction(CommandType.READ_CAPACITY, "9e 10 ffffffffffffffff ffffffff 01 c0"),
            withAction(CommandType.GET_LBA_STATUS, "9e 12 ffffffffffffffff ffffffff 00 c0"),
            plain(CommandType.REPORT_LUNS, "a0 00 ff 000000 ffffffff 00 c0"),
            withAction(CommandType.REPORT_TARGET_PORT_GROUPS, "a3 2a 00000000 ffffffff 00 c0"),
            withAction(CommandType.REPORT_SUPPORTED_OPCODES, "a3 0c 87 ff ffff ffffffff 00 c0"),
            withAction(CommandType.REPORT_SUPPORTED_TASK_MANAGEMENT, "a3 0d 80 000000 ffffffff 00 c0"),
            plain(CommandType.READ, "a8 1a ffffffff ffffffff 3f c0"),
            plain(CommandType.WRITE, "aa 1a ffffffff ffffffff 3f c0"),
            plain(CommandType.WRITE_AND_VERIFY, "ae 12 ffffffff ffffffff 3f c0"),
            plain(CommandType.VERIFY, "af 16 ffffffff ffffffff 3f c0"),
            plain(CommandType.READ_DEFECT_DATA, "b7 1f ffffffff ffffffff 00 c0"));

    private static final Entry[][] BY_OPCODE = IntStream.rangeClosed(0, 0xFF)
            .mapToObj(opcode ->
                    ALL.stream().filter(entry -> entry.usage.opcode() == opcode).toArray(Entry[]::new))
            .toArray(Entry[][]::new);

    private CommandTable() {}

    /** Makes the entry for an opcode that has no service actions. */
    private static Entry plain(CommandType type, String usageHex) {
        return entry(type, usageHex, false);
    }

    /** Makes the entry for one service action of an opcode. */
    private static Entry withAction(CommandType type, String usageHex) {
        return entry(type, usageHex, true);
    }

    private static Entry entry(CommandType type, String usageHex, boolean hasServiceAction) {
        MemorySegment bytes = MemorySegment.ofArray(HexFormat.of().parseHex(usageHex.replace(" ", "")));
        MemorySegment padded =
                StructFields.zeroed(Cdb.MAX_LENGTH).fill((byte) 0xFF).copyFrom(bytes);
        SupportedOpcodes.Usage usage = new SupportedOpcodes.Usage(bytes, hasServiceAction);
        return new Entry(
                type, usage, new Cdb().load(padded, 0), hasServiceAction ? usage.serviceAction() : NO_SERVICE_ACTION);
    }

    /**
     * Returns the entry, or null if the command is not supported. The service action is ignored for an opcode that has
     * no service actions.
     */
    static @Nullable Entry find(int opcode, int serviceAction) {
        for (Entry entry : BY_OPCODE[opcode]) {
            if (entry.serviceAction == NO_SERVICE_ACTION || entry.serviceAction == serviceAction) {
                return entry;
            }
        }
        return null;
    }

    /** Returns whether the opcode is supported and has service actions. */
    static boolean hasServiceActions(int opcode) {
        return BY_OPCODE[opcode].length > 0 && BY_OPCODE[opcode][0].serviceAction != NO_SERVICE_ACTION;
    }

    /**
     * Executes REPORT SUPPORTED OPERATION CODES, on the conductor (control-plane) thread. It reports no command timeout
     * values, because they depend on the disk.
     */
    static void reportSupportedOpcodes(ScsiCommand command) {
        Cdb cdb = command.cdb();
        boolean withTimeouts = SupportedOpcodes.rctd(cdb);
        int options = SupportedOpcodes.reportingOptions(cdb);
        int opcode = SupportedOpcodes.requestedOpcode(cdb);
        if (options == SupportedOpcodes.ALL_COMMANDS) {
            command.reply(
                    SupportedOpcodes.encodeAll(ALL.stream().map(Entry::usage).toList(), withTimeouts));
        } else if (canAskAbout(opcode, options)) {
            Entry entry = find(opcode, SupportedOpcodes.requestedServiceAction(cdb));
            command.reply(
                    entry == null
                            ? SupportedOpcodes.encodeNotSupported()
                            : SupportedOpcodes.encodeOne(entry.usage, withTimeouts));
        } else {
            command.replyInvalidField(SupportedOpcodes.REPORTING_OPTIONS_INDEX);
        }
    }

    /**
     * Returns whether REPORT SUPPORTED OPERATION CODES may ask about the opcode with these REPORTING OPTIONS. For an
     * unknown opcode, every option that asks about a single command is valid.
     */
    private static boolean canAskAbout(int opcode, int options) {
        return switch (options) {
            case SupportedOpcodes.BY_OPCODE -> !hasServiceActions(opcode);
            case SupportedOpcodes.BY_OPCODE_AND_SERVICE_ACTION ->
                BY_OPCODE[opcode].length == 0 || hasServiceActions(opcode);
            case SupportedOpcodes.BY_OPCODE_AND_OPTIONAL_SERVICE_ACTION -> true;
            default -> false;
        };
    }
}
