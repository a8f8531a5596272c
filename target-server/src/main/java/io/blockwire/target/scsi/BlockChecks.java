package io.blockwire.target.scsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.Sense;

/** The ranges and lengths of the commands that touch blocks. It runs on the pollers, and allocates nothing. */
final class BlockChecks {
    /** The BYTCHK field of VERIFY and WRITE AND VERIFY. */
    static final int BYTE_CHECK = 0x06;

    static final int CHECK_ALL = 0x02;
    static final int CHECK_ONE_BLOCK = 0x06;
    /** The NDOB bit of WRITE SAME. */
    static final int NO_DATA = 0x01;

    /** What a command that repeats a block, or only reads to see that it can, works through at a time. */
    private static final int WORK_BYTES = 128 << 10;

    private BlockChecks() {}

    /** Notes the range in the command, or fails it. */
    static boolean isInRange(ScsiCommand command, long blocks) {
        VolumeChannel channel = command.channel();
        long lba = command.cdb.lba();
        if (!channel.contains(lba, blocks)) {
            command.fail(Sense.LBA_OUT_OF_RANGE);
            return false;
        }
        command.position = lba << channel.blockShift();
        command.remaining = blocks << channel.blockShift();
        return true;
    }

    private static boolean isWithin(ScsiCommand command, int limit) {
        if (command.remaining > limit) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, command.cdb.countIndex());
        }
        return !command.failed();
    }

    /** A host's buffer that is too short cuts the transfer, as iSCSI asks, but a block is never written in part. */
    static void transfer(ScsiCommand command) {
        if (!isInRange(command, command.cdb.blocks()) || !isWithin(command, Limits.SCSI_TRANSFER)) {
            return;
        }
        long bytes = command.remaining;
        long room = command.room(Command.Direction.FROM_HOST);
        int check = command.kind == CommandKind.VERIFY ? command.cdb.byteAt(1) & BYTE_CHECK : CHECK_ALL;
        if (command.kind == CommandKind.READ) {
            command.planBlocks(Command.Direction.TO_HOST, bytes);
        } else if (check == 0) {
            command.plan(Command.Direction.TO_HOST, 0, (int) Math.min(bytes, WORK_BYTES));
        } else if (check == CHECK_ONE_BLOCK) {
            planOneBlock(command);
        } else if (check != CHECK_ALL) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, 1);
        } else if (room < bytes && (room % blockSize(command) != 0 || command.room(Command.Direction.TO_HOST) > 0)) {
            command.failBuffer(Command.Direction.FROM_HOST, bytes);
        } else {
            command.planBlocks(Command.Direction.FROM_HOST, bytes);
        }
    }

    static void compareAndWrite(ScsiCommand command) {
        if (!isInRange(command, command.cdb.count()) || !isWithin(command, Limits.COMPARE_AND_WRITE_BYTES)) {
            return;
        }
        int both = 2 * (int) command.remaining;
        if (command.room(Command.Direction.FROM_HOST) == both) {
            command.plan(Command.Direction.FROM_HOST, both, both);
        } else {
            command.fail(Sense.INVALID_FIELD_IN_CDB, command.cdb.countIndex());
        }
    }

    /** No blocks means all that follow. */
    static void writeSame(ScsiCommand command) {
        Cdb cdb = command.cdb;
        long blocks =
                cdb.count() != 0 ? cdb.count() : Math.max(1, command.channel().blocks() - cdb.lba());
        if (isInRange(command, blocks) && isWithin(command, Limits.WRITE_SAME_BYTES) && !cdb.has(1, NO_DATA)) {
            planOneBlock(command);
        }
    }

    private static void planOneBlock(ScsiCommand command) {
        if (command.remaining == 0) {
            return;
        }
        int block = blockSize(command);
        if (command.room(Command.Direction.FROM_HOST) == block) {
            command.plan(Command.Direction.FROM_HOST, block, (int) Math.min(command.remaining, WORK_BYTES));
        } else {
            command.failBuffer(Command.Direction.FROM_HOST, block);
        }
    }

    static int blockSize(ScsiCommand command) {
        return 1 << command.channel().blockShift();
    }
}
