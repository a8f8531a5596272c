package io.blockwire.target.scsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Command;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.InquiryData;
import io.blockwire.wire.scsi.LbaStatus;
import io.blockwire.wire.scsi.PersistentReserveOut;
import io.blockwire.wire.scsi.ReadCapacity;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;
import org.jspecify.annotations.Nullable;

/**
 * The checks of a SCSI command before any data moves: its LUN, unit attentions, CDB, path state, reservations and write
 * protection (SAM-5 and SPC-4). A command that passes them also gets its data transfer planned here. Stateless; it runs
 * on the pollers, and allocates nothing.
 */
final class CommandChecks {
    /**
     * An upper bound on the length of any reply. The longest is READ FULL STATUS of a volume with the most registrants
     * allowed.
     */
    private static final int MAX_REPLY_BYTES = 96 << 10;

    /** The smallest valid allocation length of REPORT LUNS and REPORT SUPPORTED TASK MANAGEMENT FUNCTIONS. */
    private static final int MIN_ALLOCATION_LENGTH = 4;

    private CommandChecks() {}

    /**
     * Returns the type of the command, or fails the command and returns null. The command fails for a missing logical
     * unit, a pending unit attention, an unsupported or invalid CDB, or an invalid host buffer, in that order.
     */
    static @Nullable CommandType identify(ScsiCommand command, boolean validBuffer) {
        Cdb cdb = command.cdb();
        CommandTable.Entry entry = CommandTable.find(cdb.opcode(), cdb.serviceAction());
        boolean needsUnit = entry == null || entry.type().requirement() != CommandType.Requirement.NONE;
        int pendingSense = needsUnit ? takePendingSense(command) : Sense.NONE;
        if (pendingSense != Sense.NONE) {
            command.fail(pendingSense);
        } else if (entry == null && CommandTable.hasServiceActions(cdb.opcode())) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, Cdb.SERVICE_ACTION_INDEX);
        } else if (entry == null) {
            command.fail(Sense.INVALID_OPCODE);
        } else if (cdb.firstInvalidByte(entry.allowedBits()) >= 0) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, cdb.firstInvalidByte(entry.allowedBits()));
        } else if (!validBuffer) {
            command.fail(Sense.INVALID_FIELD_IN_INFORMATION_UNIT);
        } else {
            return entry.type();
        }
        return null;
    }

    /**
     * Returns the sense code that is waiting for the command: that the logical unit does not exist, or a pending unit
     * attention, which is then cleared. Returns {@link Sense#NONE} if there is neither.
     */
    static int takePendingSense(ScsiCommand command) {
        return command.hasUnit() ? command.nexus().attentions().take(command.lun()) : Sense.LOGICAL_UNIT_NOT_SUPPORTED;
    }

    /**
     * Fails the command unless the path state, the reservations and write protection allow its type (see
     * {@link CommandType.Requirement}). A command that needs its volume is then bound to the volume.
     */
    static void checkAccess(ScsiCommand command) {
        CommandType type = command.type();
        CommandType.Requirement requirement = type.requirement();
        if (requirement == CommandType.Requirement.NONE || requirement == CommandType.Requirement.LOGICAL_UNIT) {
            return;
        }
        Nexus nexus = command.nexus();
        LogicalUnit unit = command.unit();
        Volume volume = unit.volume();
        if (unit.stateOn(nexus.port()) == PathState.INACCESSIBLE && !type.isAllowedInStandby()) {
            command.fail(Sense.PORT_IN_STANDBY);
        } else if (volume == null) {
            command.fail(Sense.BECOMING_READY); // hosts wait and retry
        } else if (!allows(volume.reservations().current(), nexus.registrant(), requirement)) {
            // If another gateway may have changed the reservations, the host must retry instead.
            command.failWithStatus(volume.reservations().isFresh() ? ScsiStatus.RESERVATION_CONFLICT : ScsiStatus.BUSY);
        } else if (nexus.isReadOnly() && type.affectsOtherHosts() && !isPersistentRelease(command)) {
            command.fail(Sense.WRITE_PROTECTED);
        } else if (type.changesBlocks() && unit.writeProtectSense() != Sense.NONE) {
            command.fail(unit.writeProtectSense());
        } else {
            command.bind(volume, command.connection().poller());
        }
    }

    /**
     * Returns whether the command releases a persistent reservation. A host that was made read-only may still do that.
     */
    private static boolean isPersistentRelease(ScsiCommand command) {
        return command.type() == CommandType.PERSISTENT_RESERVE_OUT
                && command.cdb().serviceAction() == PersistentReserveOut.RELEASE;
    }

    private static boolean allows(ReservationState state, String registrant, CommandType.Requirement requirement) {
        return switch (requirement) {
            case NONE, LOGICAL_UNIT, ONLINE_VOLUME -> true;
            case NO_RESERVE_CONFLICT -> !state.isLegacyReservedByAnother(registrant);
            case READ_ACCESS -> state.allows(registrant, false);
            case WRITE_ACCESS, WRITABLE_MEDIUM -> state.allows(registrant, true);
        };
    }

    /**
     * Checks the lengths in the CDB, and declares how much data the command moves and how much buffer space it needs.
     */
    static void planData(ScsiCommand command) {
        Cdb cdb = command.cdb();
        switch (command.type()) {
            case TEST_UNIT_READY, START_STOP_UNIT, RESERVE, RELEASE -> {}
            case READ, WRITE, WRITE_AND_VERIFY, ORWRITE, VERIFY -> BlockChecks.planTransfer(command);
            case PRE_FETCH, SYNCHRONIZE_CACHE -> BlockChecks.checkRange(command, cdb.count());
            case COMPARE_AND_WRITE -> BlockChecks.planCompareAndWrite(command);
            case WRITE_SAME -> BlockChecks.planWriteSame(command);
            case GET_LBA_STATUS -> {
                if (BlockChecks.checkRange(command, 1)) {
                    command.planReply(cdb.count(), LbaStatus.LENGTH);
                }
            }
            case UNMAP, MODE_SELECT -> planParameterList(command, cdb.count(), 0);
            case PERSISTENT_RESERVE_OUT -> planParameterList(command, PersistentReserveOut.parameterListLength(cdb), 0);
            case EXTENDED_COPY -> planParameterList(command, cdb.count(), CopyJob.CHUNK_BYTES);
            case INQUIRY -> command.planReply(InquiryData.allocationLength(cdb), Memory.PAGE);
            case READ_CAPACITY -> command.planReply(ReadCapacity.allocationLength(cdb), Memory.PAGE);
            case REQUEST_SENSE,
                    MODE_SENSE,
                    READ_DEFECT_DATA,
                    RECEIVE_COPY_RESULTS,
                    REPORT_SUPPORTED_OPCODES,
                    REPORT_TARGET_PORT_GROUPS -> command.planReply(cdb.count(), Memory.PAGE);
            case PERSISTENT_RESERVE_IN -> command.planReply(cdb.count(), MAX_REPLY_BYTES);
            case REPORT_LUNS, REPORT_SUPPORTED_TASK_MANAGEMENT -> {
                if (cdb.count() < MIN_ALLOCATION_LENGTH) {
                    command.fail(Sense.INVALID_FIELD_IN_CDB, cdb.countIndex());
                } else {
                    command.planReply(cdb.count(), MAX_REPLY_BYTES);
                }
            }
        }
    }

    /**
     * Plans the transfer of a parameter list, which must arrive whole. The command gets at least {@code scratchBytes}
     * of buffer space, because EXTENDED COPY reuses that space for the data that it copies.
     */
    private static void planParameterList(ScsiCommand command, long bytes, int scratchBytes) {
        if (bytes > Limits.PARAMETER_LIST) {
            command.fail(Sense.PARAMETER_LIST_LENGTH_ERROR);
        } else if (bytes > command.hostBufferBytes(Command.Direction.FROM_HOST)) {
            command.failForBufferLength(Command.Direction.FROM_HOST, bytes);
        } else {
            command.plan(Command.Direction.FROM_HOST, bytes, bytes == 0 ? 0 : Math.max((int) bytes, scratchBytes));
        }
    }
}
