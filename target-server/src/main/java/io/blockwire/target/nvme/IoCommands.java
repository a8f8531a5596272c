package io.blockwire.target.nvme;

import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;

/** Runs the NVM command set on a volume. It runs on the pollers, and allocates nothing. */
final class IoCommands {
    private IoCommands() {}

    static void execute(NvmeCommand command, VolumeChannel channel) {
        VolumeIo io = command.io.on(channel, command.queue().registrant());
        long offset = command.slba() << channel.blockShift();
        switch (command.opcode()) {
            case Opcode.READ ->
                io.read(
                        offset,
                        command.length(),
                        command.data(),
                        command.forcesUnitAccess(),
                        command.owner.supportsZeroCopy());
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
