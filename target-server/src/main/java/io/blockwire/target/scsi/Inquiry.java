package io.blockwire.target.scsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.store.Store;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.ScsiNameString;
import io.blockwire.wire.scsi.Sense;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** INQUIRY: the standard data, and the pages of vital product data. */
final class Inquiry {
    private static final String VENDOR = "BLOCKWIR";
    private static final int VITAL_DATA = 0x01;
    /** A qualifier of 3 and a type of 1Fh. */
    private static final int NO_UNIT = 0x7F;

    private static final int STANDARD_LENGTH = 96;
    /** SPC-4; hierarchical LUNs and format 2; the length; implicit ALUA and EXTENDED COPY; several ports; queueing. */
    private static final long STANDARD_FLAGS = 0x0000_06_12_5B_18_10_02L;
    /** The version descriptors of SAM-5, SPC-4 and SBC-3. The transport's goes in the second place, which is 0 here. */
    private static final long VERSIONS = 0x00A0_0000_0460_04C0L;

    private static final int SUPPORTED_PAGES = 0x00;
    private static final int SERIAL_NUMBER = 0x80;
    private static final int IDENTIFICATION = 0x83;
    private static final int EXTENDED = 0x86;
    private static final int BLOCK_LIMITS = 0xB0;
    private static final int CHARACTERISTICS = 0xB1;
    private static final int PROVISIONING = 0xB2;
    private static final List<Integer> PAGES = List.of(
            SUPPORTED_PAGES, SERIAL_NUMBER, IDENTIFICATION, EXTENDED, BLOCK_LIMITS, CHARACTERISTICS, PROVISIONING);
    private static final int PAGE_HEADER = 4;
    private static final int FULL_PAGE = 64;

    // The first two bytes of a designator: protocol and code set; then association and type.
    static final int UNIT_NAA = 0x01_03;
    private static final int UNIT_VENDOR_ID = 0x02_01;
    private static final int RELATIVE_PORT = 0x01_94;
    private static final int PORT_GROUP = 0x01_95;
    private static final int PORT_NAME = 0x03_98;
    private static final int TARGET_NAME = 0x03_A8;

    private Inquiry() {}

    static void execute(ScsiCommand command) {
        int page = command.cdb.byteAt(2);
        boolean vital = command.cdb.has(1, VITAL_DATA);
        if (vital ? !PAGES.contains(page) : page != 0) {
            command.replyInvalidField(2);
        } else if (!vital) {
            command.reply(standard(command.unit != null, command.nexus().transport));
        } else if (command.unit == null) {
            command.replyError(Sense.LOGICAL_UNIT_NOT_SUPPORTED);
        } else {
            MemorySegment data = page(page, command.unit, command.nexus());
            LittleEndian.put8(data, 1, page);
            BigEndian.put16(data, 2, (int) data.byteSize() - PAGE_HEADER);
            command.reply(data);
        }
    }

    private static MemorySegment standard(boolean present, ScsiTransport transport) {
        MemorySegment data = StructFields.zeroed(STANDARD_LENGTH);
        BigEndian.put64(data, 0, STANDARD_FLAGS);
        LittleEndian.put8(data, 0, present ? 0 : NO_UNIT);
        StructFields.putAscii(data, 8, 8, VENDOR);
        StructFields.putAscii(data, 16, 16, "Blockwire");
        StructFields.putAscii(data, 32, 4, "0001");
        BigEndian.put64(data, 58, VERSIONS);
        BigEndian.put16(data, 60, transport.versionDescriptor());
        return data;
    }

    /** With room for its header. */
    private static MemorySegment page(int page, LogicalUnit unit, Nexus nexus) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.writeBytes(new byte[PAGE_HEADER]);
        switch (page) {
            case SUPPORTED_PAGES -> PAGES.forEach(out::write);
            case SERIAL_NUMBER -> out.writeBytes(unit.serial().getBytes(StandardCharsets.US_ASCII));
            case IDENTIFICATION -> identify(out, unit, nexus);
            case PROVISIONING -> {
                // UNMAP, and WRITE SAME (16) and (10) with it; whether unmapped blocks read as zeroes; thin.
                out.writeBytes(new byte[] {0, (byte) (unit.storeIs(Store::discardZeroes) ? 0xE4 : 0xE0), 2, 0});
            }
            default -> {
                return fullPage(page, unit);
            }
        }
        return MemorySegment.ofArray(out.toByteArray());
    }

    private static MemorySegment fullPage(int page, LogicalUnit unit) {
        MemorySegment data = StructFields.zeroed(FULL_PAGE);
        int blockSize = unit.attributes.blockSize();
        if (page == EXTENDED) {
            LittleEndian.put8(data, 5, 0x03); // ordered and simple tasks
            LittleEndian.put8(data, 6, unit.storeIs(Store::hasCache) ? 1 : 0); // a volatile cache
            LittleEndian.put8(data, 7, 0x01); // one report of changed LUNs serves for all units
        } else if (page == CHARACTERISTICS) {
            BigEndian.put16(data, 4, unit.storeIs(Store::isInMemory) ? 1 : 0); // it does not rotate, or we do not know
        } else {
            LittleEndian.put8(data, 5, Limits.COMPARE_AND_WRITE_BYTES / blockSize);
            BigEndian.put16(data, 6, ControlCommands.PHYSICAL_BLOCK / blockSize);
            BigEndian.put32(data, 8, Limits.SCSI_TRANSFER / blockSize);
            BigEndian.put32(data, 12, Limits.MAX_TRANSFER / blockSize);
            BigEndian.put32(data, 20, Limits.UNMAP_BLOCKS);
            BigEndian.put32(data, 24, Limits.UNMAP_RANGES);
            BigEndian.put32(data, 28, ControlCommands.PHYSICAL_BLOCK / blockSize);
            BigEndian.put64(data, 36, Limits.WRITE_SAME_BYTES / blockSize);
        }
        return data;
    }

    private static void identify(ByteArrayOutputStream out, LogicalUnit unit, Nexus nexus) {
        int protocol = nexus.transport.protocolIdentifier() << 12;
        byte[] port =
                ByteBuffer.allocate(Integer.BYTES).putInt(unit.idOf(nexus.port)).array();
        designate(out, UNIT_NAA, unit.naa());
        designate(out, UNIT_VENDOR_ID, (VENDOR + unit.serial()).getBytes(StandardCharsets.US_ASCII));
        designate(out, protocol | RELATIVE_PORT, port);
        designate(out, protocol | PORT_GROUP, port);
        designate(
                out,
                protocol | PORT_NAME,
                ScsiNameString.encode(nexus.transport.targetPortName(nexus.target.export, nexus.port)));
        designate(out, protocol | TARGET_NAME, ScsiNameString.encode(nexus.targetName()));
    }

    private static void designate(ByteArrayOutputStream out, int kind, byte[] designator) {
        out.writeBytes(ByteBuffer.allocate(Integer.BYTES)
                .putInt(kind << Short.SIZE | designator.length)
                .array());
        out.writeBytes(designator);
    }
}
