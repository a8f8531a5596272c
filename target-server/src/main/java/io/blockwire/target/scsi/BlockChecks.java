package io.blockwire.target.scsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.scsi.BlockCdb;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.Sense;

/**
 * The checks of a block command's LBA range and transfer length (SBC-3), which {@link CommandChecks} runs last. Each
 * method either fails the command or plans its data transfer. Stateless; it runs on the pollers, and allocates nothing.
 */
final class BlockChecks {
    /** The most bytes in one step of a WRITE SAME, or of a VERIFY for which the host sends one block or no data. */
    private static final int CHUNK_BYTES = 128 << 10;

    private BlockChecks() {}

    /**
     * Records the range of {@code blocks} that starts at the CDB's LBA as the command's range. If the range is not
     * within the volume, fails the command and returns false.
     */
    static boolean checkRange(ScsiCommand command, long blocks) {
        VolumeChannel channel = command.channel();
        long lba = command.cdb().lba();
        if (!channel.contains(lba, blocks)) {
            command.fail(Sense.LBA_OUT_OF_RANGE);
            return false;
        }
        command.cursor().setRange(lba << channel.blockShift(), blocks << channel.blockShift());
        return true;
    }

    /** Returns false, and fails the command, if its range is longer than {@code maxBytes}. */
    private static boolean checkLength(ScsiCommand command, int maxBytes) {
        if (command.cursor().remaining() > maxBytes) {
            command.fail(Sense.INVALID_FIELD_IN_CDB, command.cdb().countIndex());
        }
        return !command.failed();
    }

    /** Checks the range of a READ, WRITE, WRITE AND VERIFY, ORWRITE or VERIFY, and plans its data transfer. */
    static void planTransfer(ScsiCommand command) {
        if (!checkRange(command, command.cdb().blocks()) || !checkLength(command, Limits.SCSI_TRANSFER)) {
            return;
        }
        long bytes = command.cursor().remaining();
        switch (command.type()) {
            case READ -> command.planBlocks(Command.Direction.TO_HOST, bytes);
            case VERIFY -> planVerify(command, bytes);
            default -> planBlocksFromHost(command, bytes);
        }
    }

    /**
     * Plans the transfer of blocks from the host. If the host's buffer (its expected transfer length) is too short, the
     * transfer is shortened, as transports such as iSCSI require. But the command fails if that would leave part of a
     * block, or if the buffer is for the other direction.
     */
    private static void planBlocksFromHost(ScsiCommand command, long bytes) {
        long buffer = command.hostBufferBytes(Command.Direction.FROM_HOST);
        if (buffer < bytes
                && (buffer % command.blockSize() != 0 || command.hostBufferBytes(Command.Direction.TO_HOST) > 0)) {
            command.failForBufferLength(Command.Direction.FROM_HOST, bytes);
        } else {
            command.planBlocks(Command.Direction.FROM_HOST, bytes);
        }
    }

    private static void planVerify(ScsiCommand command, long bytes) {
        switch (BlockCdb.bytchk(command.cdb())) {
            case BlockCdb.BYTCHK_NONE -> command.plan(Command.Direction.TO_HOST, 0, (int) Math.min(bytes, CHUNK_BYTES));
            case BlockCdb.BYTCHK_ALL_BLOCKS -> planBlocksFromHost(command, bytes);
            case BlockCdb.BYTCHK_ONE_BLOCK -> planOneBlock(command);
            default -> command.fail(Sense.INVALID_FIELD_IN_CDB, BlockCdb.FLAGS_INDEX);
        }
    }

    /**
     * Plans the data transfer of a COMPARE AND WRITE. The host's buffer must hold exactly the expected blocks and then
     * the new blocks.
     */
    static void planCompareAndWrite(ScsiCommand command) {
        if (!checkRange(command, command.cdb().count()) || !checkLength(command, Limits.COMPARE_AND_WRITE_BYTES)) {
            return;
        }
        int bothHalves = 2 * (int) command.cursor().remaining();
        if (command.hostBufferBytes(Command.Direction.FROM_HOST) == bothHalves) {
            command.plan(Command.Direction.FROM_HOST, bothHalves, bothHalves);
        } else {
            command.fail(Sense.INVALID_FIELD_IN_CDB, command.cdb().countIndex());
        }
    }

    /**
     * Plans the data transfer of a WRITE SAME. A block count of 0 means every block from the LBA to the end of the
     * volume.
     */
    static void planWriteSame(ScsiCommand command) {
        Cdb cdb = command.cdb();
        long blocks =
                cdb.count() != 0 ? cdb.count() : Math.max(1, command.channel().blocks() - cdb.lba());
        if (checkRange(command, blocks) && checkLength(command, Limits.WRITE_SAME_BYTES) && !BlockCdb.ndob(cdb)) {
            planOneBlock(command);
        }
    }

    /** Plans the transfer of one block from the host, into buffers with room for many copies of that block. */
    private static void planOneBlock(ScsiCommand command) {
        long bytes = command.cursor().remaining();
        if (bytes == 0) {
            return;
        }
        int blockSize = command.blockSize();
        if (command.hostBufferBytes(Command.Direction.FROM_HOST) == blockSize) {
            command.plan(Command.Direction.FROM_HOST, blockSize, (int) Math.min(bytes, CHUNK_BYTES));
        } else {
            command.failForBufferLength(Command.Direction.FROM_HOST, blockSize);
        }
    }
}
