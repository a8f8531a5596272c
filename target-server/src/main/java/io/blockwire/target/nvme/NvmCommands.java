package io.blockwire.target.nvme;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.nvme.LbaRanges;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/** Validates the commands of an I/O queue, before any data moves. It runs on the pollers, and allocates nothing. */
final class NvmCommands {
    static final int MAX_COPY_RANGES = Memory.PAGE / LbaRanges.COPY_LENGTH;

    private NvmCommands() {}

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
        command.bind(namespace.volume, poller);
        VolumeChannel channel = command.channel();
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
            case Opcode.DATASET_MANAGEMENT -> (long) command.ranges() * LbaRanges.DSM_LENGTH;
            case Opcode.COPY -> (long) command.ranges() * LbaRanges.COPY_LENGTH;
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
                || (opcode == Opcode.COPY && (command.dword(12) & LbaRanges.COPY_FORMAT) != 0)) {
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

    static void execute(NvmeCommand command, VolumeChannel channel) {
        VolumeIo io = command.io().on(channel, command.queue().registrant());
        long offset = command.slba() << channel.blockShift();
        switch (command.opcode()) {
            case Opcode.READ ->
                io.read(offset, command.length(), command.data(), command.forcesUnitAccess(), command.allowsZeroCopy());
            case Opcode.WRITE -> io.write(offset, command.length(), command.data(), command.forcesUnitAccess());
            case Opcode.COMPARE -> io.compare(offset, command.length(), command.data());
            case Opcode.FLUSH -> io.flush();
            case Opcode.WRITE_ZEROES ->
                io.zero(
                        offset,
                        (long) command.blocks() << channel.blockShift(),
                        (command.dword(12) & Sqe.DEALLOCATE) != 0,
                        command.forcesUnitAccess());
            default -> RangeCommands.start(command, channel);
        }
    }

    static void onOutcome(NvmeCommand command, VolumeChannel channel, Outcome outcome) {
        int opcode = command.opcode();
        if (outcome == Outcome.OK && (opcode == Opcode.DATASET_MANAGEMENT || opcode == Opcode.COPY)) {
            RangeCommands.onRangeDone(command, channel);
            return;
        }
        if (outcome == Outcome.OK || outcome == Outcome.MISCOMPARE) {
            count(command, channel);
        }
        command.complete(status(outcome));
    }

    /** SMART counts a Compare as a read, and neither zeroing nor discarding as a write. */
    static void count(NvmeCommand command, VolumeChannel channel) {
        if (command.length() > 0) {
            boolean write = command.opcode() == Opcode.WRITE;
            channel.count(write ? VolumeChannel.Statistic.WRITES : VolumeChannel.Statistic.READS, 1);
            channel.count(
                    write ? VolumeChannel.Statistic.BYTES_WRITTEN : VolumeChannel.Statistic.BYTES_READ,
                    command.length());
        }
    }

    static int status(Outcome outcome) {
        return switch (outcome) {
            case OK -> Status.SUCCESS;
            case MISCOMPARE -> Status.COMPARE_FAILURE;
            case CONFLICT -> Status.RESERVATION_CONFLICT;
            case CANCELLED -> Status.ABORT_REQUESTED;
            case GONE -> Status.NAMESPACE_NOT_READY; // a retry finds out whether it is back or gone for good
            case ELSEWHERE -> Status.ANA_INACCESSIBLE;
            case PATH_CHANGED -> Status.ANA_TRANSITION;
            case NO_SPACE -> Status.CAPACITY_EXCEEDED;
            case READ_ERROR -> Status.UNRECOVERED_READ_ERROR;
            case WRITE_ERROR -> Status.WRITE_FAULT;
            case READ_ONLY -> Status.NAMESPACE_WRITE_PROTECTED;
            case TRY_AGAIN -> Status.INTERNAL_ERROR;
        };
    }
}
