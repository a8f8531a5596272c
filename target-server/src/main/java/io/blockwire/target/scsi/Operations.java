package io.blockwire.target.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.Cdb;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Every command that we take, as the usage data that REPORT SUPPORTED OPERATION CODES gives for it: the opcode, any
 * service action, and the bits that may be set. The same data finds a CDB's command, and the invalid fields in it.
 */
final class Operations {
    static final int NO_ACTION = -1;

    /** {@code allowed} has all bits of the bytes past the CDB's end, which hosts need not clear. */
    record Operation(CommandKind kind, int action, MemorySegment usage, Cdb allowed) {
        int opcode() {
            return allowed.opcode();
        }
    }

    private static final List<Operation> ALL = List.of(
            plain(CommandKind.TEST_UNIT_READY, "00 00 000000 c0"),
            plain(CommandKind.REQUEST_SENSE, "03 01 0000 ff c0"),
            plain(CommandKind.READ, "08 1fffff ff c0"),
            plain(CommandKind.WRITE, "0a 1fffff ff c0"),
            plain(CommandKind.INQUIRY, "12 01 ff ffff c0"),
            plain(CommandKind.MODE_SELECT, "15 10 0000 ff c0"),
            plain(CommandKind.RESERVE, "16 00 000000 c0"),
            plain(CommandKind.RELEASE, "17 00 000000 c0"),
            plain(CommandKind.MODE_SENSE, "1a 08 ff ff ff c0"),
            plain(CommandKind.START_STOP, "1b 01 00 00 05 c0"),
            plain(CommandKind.READ_CAPACITY, "25 00 ffffffff 0000 01 c0"),
            plain(CommandKind.READ, "28 1a ffffffff 3f ffff c0"),
            plain(CommandKind.WRITE, "2a 1a ffffffff 3f ffff c0"),
            plain(CommandKind.WRITE_AND_VERIFY, "2e 12 ffffffff 3f ffff c0"),
            plain(CommandKind.VERIFY, "2f 16 ffffffff 3f ffff c0"),
            plain(CommandKind.PRE_FETCH, "34 02 ffffffff 3f ffff c0"),
            plain(CommandKind.SYNCHRONIZE, "35 06 ffffffff 3f ffff c0"),
            plain(CommandKind.DEFECT_DATA, "37 00 1f 00000000 ffff c0"),
            plain(CommandKind.WRITE_SAME, "41 08 ffffffff 3f ffff c0"),
            plain(CommandKind.UNMAP, "42 00 00000000 3f ffff c0"),
            plain(CommandKind.MODE_SELECT, "55 10 0000000000 ffff c0"),
            plain(CommandKind.RESERVE, "56 00 00000000000000 c0"),
            plain(CommandKind.RELEASE, "57 00 00000000000000 c0"),
            plain(CommandKind.MODE_SENSE, "5a 18 ff ff 000000 ffff c0"),
            action(CommandKind.RESERVE_IN, "5e 00 0000000000 ffff c0"),
            action(CommandKind.RESERVE_IN, "5e 01 0000000000 ffff c0"),
            action(CommandKind.RESERVE_IN, "5e 02 0000000000 ffff c0"),
            action(CommandKind.RESERVE_IN, "5e 03 0000000000 ffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 00 ff 0000 ffffffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 01 0f 0000 ffffffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 02 0f 0000 ffffffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 03 ff 0000 ffffffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 04 0f 0000 ffffffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 05 0f 0000 ffffffff c0"),
            action(CommandKind.RESERVE_OUT, "5f 06 ff 0000 ffffffff c0"),
            action(CommandKind.EXTENDED_COPY, "83 00 0000000000000000 ffffffff 00 c0"),
            action(CommandKind.COPY_RESULTS, "84 00 ff 00000000000000 ffffffff 00 c0"),
            action(CommandKind.COPY_RESULTS, "84 03 ff 00000000000000 ffffffff 00 c0"),
            plain(CommandKind.READ, "88 1a ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.COMPARE_AND_WRITE, "89 1a ffffffffffffffff 000000ff 3f c0"),
            plain(CommandKind.WRITE, "8a 1a ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.OR_WRITE, "8b 1a ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.WRITE_AND_VERIFY, "8e 12 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.VERIFY, "8f 16 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.PRE_FETCH, "90 02 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.SYNCHRONIZE, "91 06 ffffffffffffffff ffffffff 3f c0"),
            plain(CommandKind.WRITE_SAME, "93 09 ffffffffffffffff ffffffff 3f c0"),
            action(CommandKind.READ_CAPACITY, "9e 10 ffffffffffffffff ffffffff 01 c0"),
            action(CommandKind.LBA_STATUS, "9e 12 ffffffffffffffff ffffffff 00 c0"),
            plain(CommandKind.REPORT_LUNS, "a0 00 ff 000000 ffffffff 00 c0"),
            action(CommandKind.PORT_GROUPS, "a3 2a 00000000 ffffffff 00 c0"),
            action(CommandKind.SUPPORTED_OPCODES, "a3 0c 87 ff ffff ffffffff 00 c0"),
            action(CommandKind.SUPPORTED_MANAGEMENT, "a3 0d 80 000000 ffffffff 00 c0"),
            plain(CommandKind.READ, "a8 1a ffffffff ffffffff 3f c0"),
            plain(CommandKind.WRITE, "aa 1a ffffffff ffffffff 3f c0"),
            plain(CommandKind.WRITE_AND_VERIFY, "ae 12 ffffffff ffffffff 3f c0"),
            plain(CommandKind.VERIFY, "af 16 ffffffff ffffffff 3f c0"),
            plain(CommandKind.DEFECT_DATA, "b7 1f ffffffff ffffffff 00 c0"));

    private static final Operation[][] BY_OPCODE = IntStream.rangeClosed(0, 0xFF)
            .mapToObj(opcode ->
                    ALL.stream().filter(each -> each.opcode() == opcode).toArray(Operation[]::new))
            .toArray(Operation[][]::new);

    private static final int TIMEOUTS = 0x80;
    private static final int TIMEOUTS_LENGTH = 12;
    private static final int SUMMARY_LENGTH = 8;
    private static final int UNSUPPORTED = 1;
    private static final int SUPPORTED = 3;

    private Operations() {}

    private static Operation plain(CommandKind kind, String hex) {
        MemorySegment usage = MemorySegment.ofArray(HexFormat.of().parseHex(hex.replace(" ", "")));
        MemorySegment padded =
                StructFields.zeroed(Cdb.MAX_LENGTH).fill((byte) 0xFF).copyFrom(usage);
        return new Operation(kind, NO_ACTION, usage, new Cdb().load(padded, 0));
    }

    private static Operation action(CommandKind kind, String hex) {
        Operation plain = plain(kind, hex);
        return new Operation(kind, plain.allowed.byteAt(1) & Cdb.SERVICE_ACTION_MASK, plain.usage, plain.allowed);
    }

    static @Nullable Operation find(int opcode, int action) {
        for (Operation each : BY_OPCODE[opcode]) {
            if (each.action == NO_ACTION || each.action == action) {
                return each;
            }
        }
        return null;
    }

    static boolean hasActions(int opcode) {
        return BY_OPCODE[opcode].length > 0 && BY_OPCODE[opcode][0].action != NO_ACTION;
    }

    /** REPORT SUPPORTED OPERATION CODES. We name no timeouts: they are the disk's. */
    static void report(ScsiCommand command) {
        Cdb cdb = command.cdb;
        int timeouts = cdb.has(2, TIMEOUTS) ? TIMEOUTS_LENGTH : 0;
        int options = cdb.byteAt(2) & ~TIMEOUTS;
        int opcode = cdb.byteAt(3);
        boolean known = BY_OPCODE[opcode].length > 0;
        if (options == 0) {
            command.reply(all(timeouts));
        } else if (options > 3 || (known && options == (hasActions(opcode) ? 1 : 2))) {
            command.replyInvalidField(2);
        } else {
            command.reply(one(find(opcode, (int) cdb.field(4, 2)), timeouts));
        }
    }

    private static MemorySegment all(int timeouts) {
        MemorySegment data = StructFields.zeroed(Integer.BYTES + ALL.size() * (SUMMARY_LENGTH + timeouts));
        BigEndian.put32(data, 0, (int) data.byteSize() - Integer.BYTES);
        long at = Integer.BYTES;
        for (Operation each : ALL) {
            LittleEndian.put8(data, at, each.opcode());
            BigEndian.put16(data, at + 2, Math.max(0, each.action));
            LittleEndian.put8(data, at + 5, (timeouts == 0 ? 0 : 2) | (each.action == NO_ACTION ? 0 : 1));
            BigEndian.put16(data, at + 6, (int) each.usage.byteSize());
            if (timeouts != 0) {
                BigEndian.put16(data, at + SUMMARY_LENGTH, TIMEOUTS_LENGTH - 2);
            }
            at += SUMMARY_LENGTH + timeouts;
        }
        return data;
    }

    private static MemorySegment one(@Nullable Operation operation, int timeouts) {
        int length = operation == null ? 0 : (int) operation.usage.byteSize();
        MemorySegment data = StructFields.zeroed(4 + length + (operation == null ? 0 : timeouts));
        LittleEndian.put8(data, 1, UNSUPPORTED);
        if (operation != null) {
            LittleEndian.put8(data, 1, timeouts == 0 ? SUPPORTED : SUPPORTED | TIMEOUTS);
            BigEndian.put16(data, 2, length);
            data.asSlice(4).copyFrom(operation.usage);
            if (timeouts != 0) {
                BigEndian.put16(data, 4L + length, TIMEOUTS_LENGTH - 2);
            }
        }
        return data;
    }
}
