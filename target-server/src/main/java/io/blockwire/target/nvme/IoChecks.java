package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Ranges;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/** Validates the commands of an I/O queue, before any data moves. It runs on the pollers, and allocates nothing. */
final class IoChecks {
    static final int MAX_COPY_RANGES = Memory.PAGE / Ranges.COPY_LENGTH;

    private IoChecks() {}

    static boolean isSupported(int opcode) {
        return opcode == Opcode.READ
                || opcode == Opcode.FLUSH
                || opcode == Opcode.COMPARE
                || changesBlocks(opcode)
                || isReservation(opcode);
    }

    static boolean changesBlocks(int opcode) {
        return opcode == Opcode.WRITE
                || opcode == Opcode.WRITE_ZEROES
                || opcode == Opcode.DATASET_MANAGEMENT
                || opcode == Opcode.COPY;
    }

    static boolean isReservation(int opcode) {
        return opcode == Opcode.RESERVATION_REGISTER
                || opcode == Opcode.RESERVATION_REPORT
                || opcode == Opcode.RESERVATION_ACQUIRE
                || opcode == Opcode.RESERVATION_RELEASE;
    }

    /** Whether dwords 10 and 11 are a block address. */
    static boolean hasLba(int opcode) {
        return opcode == Opcode.READ
                || opcode == Opcode.COMPARE
                || (changesBlocks(opcode) && opcode != Opcode.DATASET_MANAGEMENT);
    }

    /** Returns the status that the command has so far. */
    static int prepare(NvmeCommand command, Controller controller, int poller, int sglStatus, long sglLength) {
        int opcode = command.opcode();
        if (!isSupported(opcode)) {
            return Status.INVALID_OPCODE;
        }
        Namespace namespace = controller.namespace(command.nsid());
        if (namespace == null) {
            return Subsystem.missing(command.nsid());
        } else if (namespace.volume == null) {
            return namespace.attributes == null ? Status.NAMESPACE_NOT_READY : Status.ANA_INACCESSIBLE;
        } else if (namespace.stateOn(controller.port) == PathState.INACCESSIBLE) {
            return Status.ANA_INACCESSIBLE;
        }
        VolumeChannel channel = namespace.volume.channel(poller);
        command.channel = channel;
        command.io.arrivedInEpoch(namespace.volume.epoch());
        int status = checkData(command, opcode, channel, sglStatus, sglLength);
        if (controller.readOnly
                && (changesBlocks(opcode) || (isReservation(opcode) && !fencesNobody(command, opcode)))) {
            return Status.NAMESPACE_WRITE_PROTECTED;
        } else if (status != Status.SUCCESS || isReservation(opcode)) {
            return status;
        } else if (hasLba(opcode) && opcode != Opcode.COPY && !channel.contains(command.slba(), command.blocks())) {
            return Status.LBA_OUT_OF_RANGE;
        } else if (changesBlocks(opcode) && channel.volume().isReadOnly()) {
            return Status.NAMESPACE_WRITE_PROTECTED;
        }
        boolean writes = opcode != Opcode.READ && opcode != Opcode.COMPARE;
        Reservations reservations = channel.volume().reservations();
        return reservations.current().allows(controller.registrant, writes) || !reservations.isFresh()
                ? Status.SUCCESS
                : Status.RESERVATION_CONFLICT;
    }

    /** A host that has been made read-only may still give up what it holds. */
    private static boolean fencesNobody(NvmeCommand command, int opcode) {
        return opcode == Opcode.RESERVATION_REPORT
                || (opcode == Opcode.RESERVATION_RELEASE
                        && (command.dword(10) & Reservation.ACTION) == Reservation.RELEASE);
    }

    private static int checkData(
            NvmeCommand command, int opcode, VolumeChannel channel, int sglStatus, long sglLength) {
        long needed = switch (opcode) {
            case Opcode.READ, Opcode.WRITE, Opcode.COMPARE -> (long) command.blocks() << channel.blockShift();
            case Opcode.DATASET_MANAGEMENT -> (long) command.ranges() * Ranges.DSM_LENGTH;
            case Opcode.COPY -> (long) command.ranges() * Ranges.COPY_LENGTH;
            case Opcode.RESERVATION_REGISTER, Opcode.RESERVATION_ACQUIRE -> 2 * Reservation.KEY_LENGTH;
            case Opcode.RESERVATION_RELEASE -> Reservation.KEY_LENGTH;
            case Opcode.RESERVATION_REPORT -> (Integer.toUnsignedLong(command.dword(10)) + 1) * Integer.BYTES;
            default -> 0;
        };
        long most = switch (opcode) {
            // Linux describes a whole page for a list, however short that is.
            case Opcode.DATASET_MANAGEMENT, Opcode.COPY -> Memory.PAGE;
            // Linux up to 6.12 sends two keys with every reservation command.
            case Opcode.RESERVATION_RELEASE -> 2 * Reservation.KEY_LENGTH;
            default -> needed;
        };
        if (needed == 0) {
            return Status.SUCCESS;
        } else if (!Sqe.usesSgl(Memory.ALL, command.sqe)
                || needed > Limits.MAX_TRANSFER
                || (opcode == Opcode.COPY && (command.dword(12) & Ranges.COPY_FORMAT) != 0)) {
            return Status.INVALID_FIELD;
        } else if (opcode == Opcode.COPY && command.ranges() > MAX_COPY_RANGES) {
            return Status.SIZE_LIMIT_EXCEEDED;
        } else if (sglStatus != Status.SUCCESS) {
            return sglStatus;
        } else if (sglLength < needed || sglLength > most) {
            return Status.DATA_SGL_LENGTH_INVALID;
        }
        command.expectData(NvmeQueue.direction(command.sqe), (int) sglLength);
        return Status.SUCCESS;
    }
}
