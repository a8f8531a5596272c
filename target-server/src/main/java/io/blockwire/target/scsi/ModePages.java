package io.blockwire.target.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.Sense;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** MODE SENSE and MODE SELECT. Hosts can change two bits of the control page, and nothing is saved. */
final class ModePages {
    private static final int ERROR_RECOVERY = 0x01;
    private static final int CACHING = 0x08;
    private static final int CONTROL = 0x0A;
    private static final int EXCEPTIONS = 0x1C;
    private static final List<Integer> PAGES = List.of(ERROR_RECOVERY, CACHING, CONTROL, EXCEPTIONS);
    private static final int ALL_PAGES = 0x3F;
    private static final int ALL_SUBPAGES = 0xFF;
    /** In a page's first byte. MODE SELECT ignores it. */
    private static final int SAVEABLE = 0x80;

    private static final int CURRENT = 0;
    private static final int CHANGEABLE = 1;
    private static final int SAVED = 3;

    private static final int NO_BLOCK_DESCRIPTOR = 0x08;
    private static final int LONG_LBA = 0x10;
    private static final int PAGE_FORMAT = 0x10;
    private static final int WRITE_PROTECTED = 0x80;
    private static final int DPO_AND_FUA = 0x10;

    // In bytes 2, 3, 4 and 5 of the control page.
    private static final int TASK_SET_PER_NEXUS = 0x20;
    private static final int DESCRIPTOR_SENSE = 0x04;
    private static final int UNRESTRICTED_REORDERING = 0x10;
    private static final int SOFTWARE_PROTECT = 0x08;
    private static final int TASK_ABORTED_STATUS = 0x40;

    private static final int WRITE_CACHE = 0x04;
    private static final int EXCEPTIONS_DISABLED = 0x08;

    private ModePages() {}

    static void sense(ScsiCommand command) {
        Cdb cdb = command.cdb;
        int view = cdb.byteAt(2) >>> 6;
        int code = cdb.byteAt(2) & ALL_PAGES;
        if (code != ALL_PAGES && !PAGES.contains(code)) {
            command.replyInvalidField(2);
        } else if (cdb.byteAt(3) != 0 && cdb.byteAt(3) != ALL_SUBPAGES) {
            command.replyInvalidField(3);
        } else if (view == SAVED) {
            command.replyError(Sense.SAVING_NOT_SUPPORTED);
        } else {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            out.writeBytes(new byte[headerLength(cdb)]);
            byte[] descriptor = cdb.has(1, NO_BLOCK_DESCRIPTOR)
                    ? new byte[0]
                    : blockDescriptor(command.unit(), cdb.has(1, LONG_LBA));
            out.writeBytes(descriptor);
            PAGES.stream()
                    .filter(each -> code == ALL_PAGES || each == code)
                    .forEach(each -> out.writeBytes(page(each, view, command)));
            command.reply(withHeader(MemorySegment.ofArray(out.toByteArray()), command, descriptor.length));
        }
    }

    private static int headerLength(Cdb cdb) {
        return cdb.length() == 6 ? 4 : 8;
    }

    private static MemorySegment withHeader(MemorySegment data, ScsiCommand command, int descriptorLength) {
        int flags = DPO_AND_FUA
                | (command.unit().protection() == Sense.NONE && !command.nexus().readOnly ? 0 : WRITE_PROTECTED);
        if (command.cdb.length() == 6) {
            LittleEndian.put8(data, 0, (int) data.byteSize() - 1);
            LittleEndian.put8(data, 2, flags);
            LittleEndian.put8(data, 3, descriptorLength);
        } else {
            BigEndian.put16(data, 0, (int) data.byteSize() - 2);
            LittleEndian.put8(data, 3, flags);
            LittleEndian.put8(data, 4, descriptorLength / 16);
            BigEndian.put16(data, 6, descriptorLength);
        }
        return data;
    }

    private static byte[] blockDescriptor(LogicalUnit unit, boolean isLong) {
        ByteBuffer out = isLong
                ? ByteBuffer.allocate(16).putLong(unit.blocks()).putInt(0)
                : ByteBuffer.allocate(8).putInt((int) Math.min(unit.blocks(), Integer.toUnsignedLong(-1)));
        return out.putInt(unit.attributes.blockSize()).array();
    }

    private static byte[] page(int code, int view, ScsiCommand command) {
        LogicalUnit unit = command.unit();
        byte[] page = new byte[code == CACHING ? 20 : 12];
        page[0] = (byte) code;
        page[1] = (byte) (page.length - 2);
        if (code == CONTROL) {
            page[2] = (byte) (view == CHANGEABLE || (view == CURRENT && unit.descriptorSense) ? DESCRIPTOR_SENSE : 0);
            page[4] = (byte) (view == CHANGEABLE || (view == CURRENT && unit.softwareProtect) ? SOFTWARE_PROTECT : 0);
        }
        if (view == CHANGEABLE) {
            return page;
        } else if (code == CONTROL) {
            page[2] |= TASK_SET_PER_NEXUS;
            page[3] = UNRESTRICTED_REORDERING;
            page[5] = TASK_ABORTED_STATUS;
            Arrays.fill(page, 8, 10, (byte) 0xFF); // a host may retry BUSY without limit
        } else if (code == CACHING) {
            page[2] = (byte) (command.channel().volume().store().hasCache() ? WRITE_CACHE : 0);
        } else if (code == EXCEPTIONS) {
            page[2] = EXCEPTIONS_DISABLED;
        }
        return page;
    }

    /** The whole list is checked before any of it takes effect. */
    static void select(ScsiCommand command) {
        MemorySegment list = command.parameters();
        LogicalUnit unit = command.unit();
        int header = headerLength(command.cdb);
        if (list.byteSize() == 0) {
            command.reply();
            return;
        } else if (list.byteSize() < header) {
            command.replyError(Sense.PARAMETER_LIST_LENGTH_ERROR);
            return;
        }
        int descriptors = header == 4 ? LittleEndian.get8(list, 3) : BigEndian.get16(list, 6);
        long at = (long) header + descriptors;
        int error = at > list.byteSize()
                ? Sense.PARAMETER_LIST_LENGTH_ERROR
                : checkDescriptor(list, header, descriptors, unit);
        byte[] control = page(CONTROL, CURRENT, command);
        while (error == Sense.NONE && at < list.byteSize()) {
            long length = at + 2 > list.byteSize() ? Integer.MAX_VALUE : 2L + LittleEndian.get8(list, at + 1);
            if (at + length > list.byteSize()) {
                error = Sense.PARAMETER_LIST_LENGTH_ERROR;
            } else {
                byte[] page = list.asSlice(at, length).toArray(ValueLayout.JAVA_BYTE);
                page[0] &= ~SAVEABLE & 0xFF;
                error = isAllowed(page, command) ? Sense.NONE : Sense.INVALID_FIELD_IN_PARAMETER_LIST;
                control = page[0] == CONTROL ? page : control;
            }
            at += length;
        }
        if (list.byteSize() > header + descriptors && !command.cdb.has(1, PAGE_FORMAT)) {
            command.replyInvalidField(1);
        } else if (error != Sense.NONE) {
            command.replyError(error);
        } else {
            apply(control, command);
        }
    }

    /** The block size cannot be changed. */
    private static int checkDescriptor(MemorySegment list, int at, int length, LogicalUnit unit) {
        boolean same = length == 0
                || ((length == 8 || length == 16)
                        && BigEndian.get32(list, (long) at + length - Integer.BYTES) == unit.attributes.blockSize());
        return same ? Sense.NONE : Sense.INVALID_FIELD_IN_PARAMETER_LIST;
    }

    private static boolean isAllowed(byte[] page, ScsiCommand command) {
        int code = page[0];
        if (!PAGES.contains(code)) {
            return false;
        }
        byte[] current = page(code, CURRENT, command);
        byte[] changeable = page(code, CHANGEABLE, command);
        return page.length == current.length
                && IntStream.range(2, page.length).allMatch(i -> ((page[i] ^ current[i]) & ~changeable[i]) == 0);
    }

    private static void apply(byte[] control, ScsiCommand command) {
        LogicalUnit unit = command.unit();
        if (!Arrays.equals(control, page(CONTROL, CURRENT, command))) {
            unit.setControlMode((control[2] & DESCRIPTOR_SENSE) != 0, (control[4] & SOFTWARE_PROTECT) != 0);
            command.nexus().target.raise(unit, Sense.MODE_PARAMETERS_CHANGED, command.nexus());
        }
        command.reply();
    }
}
