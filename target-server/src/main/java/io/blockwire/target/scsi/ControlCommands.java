package io.blockwire.target.scsi;

import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Port;
import io.blockwire.target.store.Store;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Runs the commands that need the control plane, and has the short reports among them. */
final class ControlCommands {
    /** We tell hosts to align to this, which is a page of memory and a block of most file systems. */
    static final int PHYSICAL_BLOCK = 4096;

    private static final int DESCRIPTOR_FORMAT = 0x01;
    private static final int CAPACITY_16_LENGTH = 32;
    private static final int THIN = 0x80;
    private static final int UNMAPPED_READS_ZEROES = 0x40;

    private static final int WELL_KNOWN_LUNS = 1;
    private static final int ALL_LUNS = 2;

    private static final int EXTENDED_HEADER = 0x20;
    private static final int GROUP_LENGTH = 12;
    /** Standby, non-optimized and optimized. */
    private static final int STATES_SUPPORTED = 0x07;

    /** ABORT TASK, ABORT TASK SET, CLEAR TASK SET, LOGICAL UNIT RESET and the target resets. */
    private static final int MANAGEMENT_FUNCTIONS = 0xDA;

    private ControlCommands() {}

    static void execute(ScsiCommand command) {
        if (command.nexus().ended) {
            command.abort();
            command.reply();
            return;
        }
        switch (command.kind) {
            case INQUIRY -> Inquiry.execute(command);
            case REPORT_LUNS -> reportLuns(command);
            case REQUEST_SENSE -> requestSense(command);
            case PORT_GROUPS -> portGroups(command);
            case SUPPORTED_OPCODES -> Operations.report(command);
            case SUPPORTED_MANAGEMENT -> managementFunctions(command);
            case READ_CAPACITY -> readCapacity(command);
            case MODE_SENSE -> ModePages.sense(command);
            case MODE_SELECT -> ModePages.select(command);
            case RESERVE_IN -> ReservationReports.execute(command);
            case RESERVE_OUT -> PersistentReserve.execute(command);
            case RESERVE, RELEASE -> PersistentReserve.reserveOrRelease(command);
            case DEFECT_DATA -> defectData(command);
            case EXTENDED_COPY -> ExtendedCopy.plan(command);
            case COPY_RESULTS -> ExtendedCopy.report(command);
            default -> throw new IllegalStateException(command.kind + " runs on the poller");
        }
    }

    private static void reportLuns(ScsiCommand command) {
        int select = command.cdb.byteAt(2);
        if (select > ALL_LUNS) {
            command.replyInvalidField(2);
            return;
        }
        command.nexus().attentions.setLunsChanged(false);
        List<LogicalUnit> units =
                select == WELL_KNOWN_LUNS ? List.of() : command.nexus().visibleUnits();
        // Hosts first ask for the header alone, so only the LUNs within the allocation length are encoded.
        int listed = (int) Math.min(units.size(), (command.cdb.count() - 1) / Lun.LENGTH);
        MemorySegment data = StructFields.zeroed((1 + listed) * Lun.LENGTH);
        BigEndian.put32(data, 0, units.size() * Lun.LENGTH);
        for (int i = 0; i < listed; i++) {
            BigEndian.put64(data, (i + 1L) * Lun.LENGTH, Lun.encode(units.get(i).lun));
        }
        command.reply(data);
    }

    /** Sense goes with each status, so this has only what a command would be told now. */
    private static void requestSense(ScsiCommand command) {
        LogicalUnit unit = command.unit;
        int code = unit == null
                ? Sense.LOGICAL_UNIT_NOT_SUPPORTED
                : command.nexus().attentions.take(unit.lun);
        if (code == Sense.NONE && command.unit().stateOn(command.nexus().port) == PathState.INACCESSIBLE) {
            code = Sense.PORT_IN_STANDBY;
        } else if (code == Sense.NONE && command.unit().volume == null) {
            code = Sense.BECOMING_READY;
        }
        MemorySegment data = StructFields.zeroed(Sense.MAX_LENGTH);
        command.reply(
                data.asSlice(0, Sense.put(data, 0, code, Sense.NO_DETAIL, command.cdb.has(1, DESCRIPTOR_FORMAT))));
    }

    private static void readCapacity(ScsiCommand command) {
        LogicalUnit unit = command.unit();
        int blockSize = unit.attributes.blockSize();
        MemorySegment data = StructFields.zeroed(CAPACITY_16_LENGTH);
        if (command.cdb.length() == Cdb.MAX_LENGTH) {
            BigEndian.put64(data, 0, unit.blocks() - 1);
            BigEndian.put32(data, 8, blockSize);
            LittleEndian.put8(data, 13, Integer.numberOfTrailingZeros(PHYSICAL_BLOCK / blockSize));
            LittleEndian.put8(data, 14, THIN | (unit.storeIs(Store::discardZeroes) ? UNMAPPED_READS_ZEROES : 0));
        } else {
            BigEndian.put32(data, 0, (int) Math.min(unit.blocks() - 1, Integer.toUnsignedLong(-1)));
            BigEndian.put32(data, 4, blockSize);
        }
        command.reply(data);
    }

    /** Implicit ALUA. Each listener is a group with one port, and both have its id. */
    private static void portGroups(ScsiCommand command) {
        Nexus nexus = command.nexus();
        List<Port> ports = nexus.service.portsOf(nexus.target.export);
        int at = command.cdb.has(1, EXTENDED_HEADER) ? 8 : 4;
        MemorySegment data = StructFields.zeroed(at + ports.size() * GROUP_LENGTH);
        BigEndian.put32(data, 0, (int) data.byteSize() - Integer.BYTES);
        if (at == 8) {
            LittleEndian.put8(data, 4, EXTENDED_HEADER >>> 1);
        }
        for (Port port : ports) {
            int state = switch (command.unit().stateOn(port)) {
                case OPTIMIZED -> 0;
                case NON_OPTIMIZED -> 1;
                case INACCESSIBLE -> 2; // standby, through which a host can still ask about the paths
            };
            LittleEndian.put8(data, at, state);
            LittleEndian.put8(data, at + 1L, STATES_SUPPORTED);
            BigEndian.put16(data, at + 2L, command.unit().idOf(port));
            LittleEndian.put8(data, at + 7L, 1);
            BigEndian.put16(data, at + 10L, command.unit().idOf(port));
            at += GROUP_LENGTH;
        }
        command.reply(data);
    }

    private static void managementFunctions(ScsiCommand command) {
        MemorySegment data = StructFields.zeroed(command.cdb.byteAt(2) == 0 ? 4 : 16);
        LittleEndian.put8(data, 0, MANAGEMENT_FUNCTIONS);
        LittleEndian.put8(data, 3, (int) data.byteSize() - 4);
        command.reply(data);
    }

    /** The lists are empty, in whichever format they were asked for. */
    private static void defectData(ScsiCommand command) {
        boolean small = command.cdb.length() == 10;
        MemorySegment data = StructFields.zeroed(small ? 4 : 8);
        LittleEndian.put8(data, 1, command.cdb.byteAt(small ? 2 : 1));
        command.reply(data);
    }
}
