package io.blockwire.target.scsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Command;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;

/** Validates a command before any data moves. It runs on the pollers, and allocates nothing. */
final class CommandChecks {
    /** No reply is longer. The longest is the full status of all the registrants that a volume may have. */
    private static final int LONGEST_REPLY = 96 << 10;

    private static final int CAPACITY_10_LENGTH = 8;
    /** The fewest bytes that REPORT LUNS and REPORT SUPPORTED TASK MANAGEMENT FUNCTIONS may ask for. */
    private static final int SHORTEST_REPORT = 4;

    private CommandChecks() {}

    static void prepare(ScsiCommand command, boolean soundBuffer) {
        Cdb cdb = command.cdb;
        Operations.Operation operation = Operations.find(cdb.opcode(), cdb.byteAt(1) & Cdb.SERVICE_ACTION_MASK);
        command.unit = command.nexus().unit(command.lun);
        int news = operation != null && operation.kind().access == CommandKind.Access.ALWAYS
                ? Sense.NONE
                : command.unit == null
                        ? Sense.LOGICAL_UNIT_NOT_SUPPORTED
                        : command.nexus().attentions.take(command.lun);
        if (news != Sense.NONE) {
            command.fail(news);
        } else if (operation == null && Operations.hasActions(cdb.opcode())) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, 1);
        } else if (operation == null) {
            command.fail(Sense.INVALID_OPCODE);
        } else if (cdb.firstInvalidByte(operation.allowed()) >= 0) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, cdb.firstInvalidByte(operation.allowed()));
        } else if (!soundBuffer) {
            command.fail(Sense.INVALID_FIELD_IN_INFORMATION_UNIT);
        } else {
            command.kind = operation.kind();
            checkAccess(command);
            if (!command.failed()) {
                planData(command);
            }
        }
    }

    private static void checkAccess(ScsiCommand command) {
        CommandKind.Access access = command.kind.access;
        if (access == CommandKind.Access.ALWAYS || access == CommandKind.Access.OFFLINE) {
            return;
        }
        Nexus nexus = command.nexus();
        Volume volume = command.unit().volume;
        if (command.unit().stateOn(nexus.port) == PathState.INACCESSIBLE
                && command.kind.place != CommandKind.Place.ANY_PATH) {
            command.fail(Sense.PORT_IN_STANDBY);
        } else if (volume == null) {
            command.fail(Sense.BECOMING_READY); // hosts wait, and try again
        } else if (!allows(volume.reservations().current(), nexus.registrant, access)) {
            command.failWith(volume.reservations().isFresh() ? ScsiStatus.RESERVATION_CONFLICT : ScsiStatus.BUSY);
        } else if (nexus.readOnly && command.kind.concernsOtherHosts() && !isRelease(command)) {
            command.fail(Sense.WRITE_PROTECTED);
        } else if (access == CommandKind.Access.CHANGES && command.unit().protection() != Sense.NONE) {
            command.fail(command.unit().protection());
        } else {
            command.bind(volume, nexus.poller);
        }
    }

    /** A host that has been made read-only may still give up what it holds. */
    private static boolean isRelease(ScsiCommand command) {
        return command.kind == CommandKind.RESERVE_OUT
                && (command.cdb.byteAt(1) & Cdb.SERVICE_ACTION_MASK) == PersistentReserve.RELEASE;
    }

    private static boolean allows(ReservationState state, String host, CommandKind.Access access) {
        return switch (access) {
            case ALWAYS, OFFLINE, ANYONE -> true;
            case SHARED -> !state.shutsOut(host);
            case READS -> state.allows(host, false);
            case WRITES, CHANGES -> state.allows(host, true);
        };
    }

    private static void planData(ScsiCommand command) {
        Cdb cdb = command.cdb;
        switch (command.kind) {
            case TEST_UNIT_READY, START_STOP, RESERVE, RELEASE -> {}
            case READ, WRITE, WRITE_AND_VERIFY, OR_WRITE, VERIFY -> BlockChecks.transfer(command);
            case PRE_FETCH, SYNCHRONIZE -> BlockChecks.isInRange(command, cdb.count());
            case COMPARE_AND_WRITE -> BlockChecks.compareAndWrite(command);
            case WRITE_SAME -> BlockChecks.writeSame(command);
            case LBA_STATUS -> {
                if (BlockChecks.isInRange(command, 1)) {
                    command.planUpTo(cdb.count(), Provisioning.STATUS_LENGTH);
                }
            }
            case UNMAP, MODE_SELECT -> planList(command, cdb.count(), 0);
            case RESERVE_OUT -> planList(command, cdb.field(5, Integer.BYTES), 0);
            case EXTENDED_COPY -> planList(command, cdb.count(), CopyJob.BUFFER_BYTES);
            case INQUIRY -> command.planUpTo(cdb.field(3, 2), Memory.PAGE);
            case READ_CAPACITY -> command.planUpTo(cdb.length() == 10 ? CAPACITY_10_LENGTH : cdb.count(), Memory.PAGE);
            case REQUEST_SENSE, MODE_SENSE, DEFECT_DATA, COPY_RESULTS, SUPPORTED_OPCODES, PORT_GROUPS ->
                command.planUpTo(cdb.count(), Memory.PAGE);
            case RESERVE_IN -> command.planUpTo(cdb.count(), LONGEST_REPLY);
            case REPORT_LUNS, SUPPORTED_MANAGEMENT -> {
                if (cdb.count() < SHORTEST_REPORT) {
                    command.fail(Sense.INVALID_FIELD_IN_CDB, cdb.countIndex());
                } else {
                    command.planUpTo(cdb.count(), LONGEST_REPLY);
                }
            }
        }
    }

    /** A parameter list is taken whole or not at all. {@code workBytes} is the room that it needs afterwards. */
    private static void planList(ScsiCommand command, long bytes, int workBytes) {
        if (bytes > Limits.PARAMETER_LIST) {
            command.fail(Sense.PARAMETER_LIST_LENGTH_ERROR);
        } else if (bytes > command.room(Command.Direction.FROM_HOST)) {
            command.failBuffer(Command.Direction.FROM_HOST, bytes);
        } else {
            command.plan(Command.Direction.FROM_HOST, bytes, bytes == 0 ? 0 : Math.max((int) bytes, workBytes));
        }
    }
}
