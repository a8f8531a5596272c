package io.blockwire.target.scsi;

import io.blockwire.target.config.PathState;
import io.blockwire.target.store.Store;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.DefectData;
import io.blockwire.wire.scsi.ReadCapacity;
import io.blockwire.wire.scsi.ReportLuns;
import io.blockwire.wire.scsi.Sense;
import io.blockwire.wire.scsi.SupportedTaskManagement;
import io.blockwire.wire.scsi.TargetPortGroups;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Dispatches the SCSI commands that run on the conductor (control-plane) thread, and executes those that only return a
 * short report (SPC-4 and SBC-3). Every command ends with one of {@link ScsiCommand}'s reply methods. Stateless.
 */
final class ControlCommands {
    private static final int SUPPORTED_ALUA_STATES =
            TargetPortGroups.AO_SUP | TargetPortGroups.AN_SUP | TargetPortGroups.S_SUP;

    /** The bits that report the task management functions that {@link TaskManagement} implements on every transport. */
    private static final int SUPPORTED_TASK_MANAGEMENT = SupportedTaskManagement.ABORT_TASK
            | SupportedTaskManagement.ABORT_TASK_SET
            | SupportedTaskManagement.CLEAR_TASK_SET
            | SupportedTaskManagement.LOGICAL_UNIT_RESET;

    private ControlCommands() {}

    static void execute(ScsiCommand command) {
        if (command.nexus().hasEnded()) {
            command.abort();
            command.reply();
            return;
        }
        switch (command.type()) {
            case INQUIRY -> Inquiry.execute(command);
            case REPORT_LUNS -> reportLuns(command);
            case REQUEST_SENSE -> requestSense(command);
            case REPORT_TARGET_PORT_GROUPS -> reportTargetPortGroups(command);
            case REPORT_SUPPORTED_OPCODES -> CommandTable.reportSupportedOpcodes(command);
            case REPORT_SUPPORTED_TASK_MANAGEMENT -> reportSupportedTaskManagement(command);
            case READ_CAPACITY -> readCapacity(command);
            case MODE_SENSE -> ModeCommands.modeSense(command);
            case MODE_SELECT -> ModeCommands.modeSelect(command);
            case PERSISTENT_RESERVE_IN -> ReservationReports.execute(command);
            case PERSISTENT_RESERVE_OUT -> ReservationChanges.persistentReserveOut(command);
            case RESERVE, RELEASE -> ReservationChanges.reserveOrRelease(command);
            case READ_DEFECT_DATA -> command.reply(DefectData.encodeEmpty(command.cdb()));
            case EXTENDED_COPY -> ExtendedCopy.parse(command);
            case RECEIVE_COPY_RESULTS -> ExtendedCopy.receiveCopyResults(command);
            default -> throw new IllegalStateException(command.type() + " runs on the poller");
        }
    }

    private static void reportLuns(ScsiCommand command) {
        int select = ReportLuns.selectReport(command.cdb());
        if (select > ReportLuns.ALL_LUNS) {
            command.replyInvalidField(ReportLuns.SELECT_REPORT_INDEX);
            return;
        }
        command.nexus().attentions().clearLunsChanged();
        List<LogicalUnit> units = select == ReportLuns.WELL_KNOWN_LUNS
                ? List.of()
                : command.nexus().visibleUnits();
        command.reply(ReportLuns.encode(
                units.size(), index -> units.get(index).lun(), command.cdb().count()));
    }

    /**
     * Executes REQUEST SENSE: reports the sense that a command to this LUN would get now. No sense is kept from earlier
     * commands, because each CHECK CONDITION carries its own sense data.
     */
    private static void requestSense(ScsiCommand command) {
        int code = CommandChecks.takePendingSense(command);
        if (code == Sense.NONE && command.unit().stateOn(command.nexus().port()) == PathState.INACCESSIBLE) {
            code = Sense.PORT_IN_STANDBY;
        } else if (code == Sense.NONE && command.unit().volume() == null) {
            code = Sense.BECOMING_READY;
        }
        MemorySegment data = StructFields.zeroed(Sense.MAX_LENGTH);
        int length = Sense.put(data, 0, code, Sense.NO_DETAIL, Sense.wantsDescriptorFormat(command.cdb()));
        command.reply(data.asSlice(0, length));
    }

    private static void readCapacity(ScsiCommand command) {
        LogicalUnit unit = command.unit();
        if (ReadCapacity.is16(command.cdb())) {
            int provisioning = ReadCapacity.LBPME | (unit.storeMatches(Store::discardZeroes) ? ReadCapacity.LBPRZ : 0);
            command.reply(ReadCapacity.encode16(
                    unit.blocks(), unit.blockSize(), LogicalUnit.PHYSICAL_BLOCK_SIZE, provisioning));
        } else {
            command.reply(ReadCapacity.encode10(unit.blocks(), unit.blockSize()));
        }
    }

    /**
     * Reports each of the export's listeners (listening addresses) as an ALUA group with one port. The group and its
     * port have the same id.
     */
    private static void reportTargetPortGroups(ScsiCommand command) {
        LogicalUnit unit = command.unit();
        List<TargetPortGroups.Group> groups = command.nexus().exportPorts().stream()
                .map(port -> new TargetPortGroups.Group(
                        unit.relativePortId(port),
                        unit.relativePortId(port),
                        aluaState(unit.stateOn(port)),
                        SUPPORTED_ALUA_STATES))
                .toList();
        command.reply(TargetPortGroups.encode(groups, TargetPortGroups.wantsExtendedHeader(command.cdb())));
    }

    private static int aluaState(PathState state) {
        return switch (state) {
            case OPTIMIZED -> TargetPortGroups.ACTIVE_OPTIMIZED;
            case NON_OPTIMIZED -> TargetPortGroups.ACTIVE_NON_OPTIMIZED;
            case INACCESSIBLE -> TargetPortGroups.STANDBY; // a standby port still answers queries about paths
        };
    }

    private static void reportSupportedTaskManagement(ScsiCommand command) {
        boolean extended = SupportedTaskManagement.repd(command.cdb());
        int targetReset = command.nexus().transport().hasTargetReset() ? SupportedTaskManagement.TARGET_RESET : 0;
        command.reply(SupportedTaskManagement.encode(SUPPORTED_TASK_MANAGEMENT | targetReset, extended));
    }
}
