package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.ram.ZeroCopySender;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.scsi.BlockCdb;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;

/**
 * Executes the block commands of SBC-3, such as READ and WRITE, as operations on a volume. Stateless; it runs on the
 * command's poller, and allocates nothing.
 *
 * <p>A WRITE arrives here valid and with its data. It was validated in {@link ScsiCommand#prepare}, when the
 * {@link TaskSet} started it: {@link CommandChecks} checked its CDB, path, reservations and write protection, and
 * {@link BlockChecks} checked its range and length. The transport's {@code Connection} then admitted the WRITE, fetched
 * the host's data into a chain of buffers, and called {@link ScsiCommand#execute}. Then:
 *
 * <ol>
 *   <li>{@link #execute} selects the volume, and {@link #startRound} calls {@link VolumeIo#write}.
 *   <li>{@link VolumeIo}, the next class to read, takes the range lock, checks the reservations again, and passes the
 *       write to the volume's store, such as {@code FileStore}.
 *   <li>The result comes back to {@link #onOutcome}, which sets the SCSI status and completes the command.
 *   <li>{@code Connection} sends the response. If the WRITE is longer than one chain, {@code Connection} first fetches
 *       the next part of the data, and all this repeats as another round.
 * </ol>
 *
 * The methods that a WRITE passes through come first, and then the commands that need more than one plain operation.
 */
final class BlockCommands {
    private BlockCommands() {}

    /** Starts a command, or the next round (part) of a long transfer. The command may complete before this returns. */
    static void execute(ScsiCommand command) {
        VolumeIo io = command.io().on(command.channel(), command.nexus().registrant());
        switch (command.type()) {
            case SYNCHRONIZE_CACHE -> io.flush();
            case START_STOP_UNIT -> startStopUnit(command);
            case WRITE_SAME -> writeSame(command);
            case UNMAP -> Provisioning.unmap(command);
            default -> {
                if (command.length() == 0) {
                    command.complete(); // TEST UNIT READY, PRE-FETCH, or a transfer of no blocks
                } else {
                    startRound(command, io);
                }
            }
        }
    }

    /** Starts the volume operation for the blocks of the current round, the part of the transfer now in the buffers. */
    private static void startRound(ScsiCommand command, VolumeIo io) {
        long at = command.cursor().position() + command.bufferOffset();
        int bytes = command.length();
        Segment data = command.data();
        boolean fua = BlockCdb.fua(command.cdb());
        // A write with FUA is flushed once, after the last round (part) of its transfer. That covers all rounds.
        boolean durable = fua && !command.hasMoreRounds();
        // Each round (part) of a transfer after the first waits for the poller's next loop iteration. Otherwise a fast
        // host could keep the poller from its other work.
        io.defer(command.isLaterRound());
        switch (command.type()) {
            case WRITE -> io.write(at, bytes, data, durable);
            case READ -> io.read(at, bytes, data, fua && !command.isLaterRound(), command.sender());
            case WRITE_AND_VERIFY -> io.write(at, bytes, data, true);
            case ORWRITE -> io.or(at, bytes, data, durable);
            case COMPARE_AND_WRITE -> compareAndWrite(command, durable);
            case GET_LBA_STATUS -> io.map(at, command.channel().volume().size() - at);
            case VERIFY -> {
                if (hostSendsAllBlocks(command)) {
                    io.compare(at, bytes, data);
                } else {
                    startChunk(command);
                }
            }
            default -> throw new IllegalStateException(command.type() + " transfers no blocks");
        }
    }

    /**
     * Takes the result of a volume operation, and completes the command or starts its next volume operation. A WRITE
     * needs no further operation.
     */
    static void onOutcome(ScsiCommand command, Outcome outcome) {
        if (outcome != Outcome.OK) {
            fail(command, outcome);
            command.complete();
        } else if (!hasMoreSteps(command)) {
            countInStatistics(command);
            command.complete();
        } else if (command.isCancelled()) {
            command.abort();
            command.complete();
        } else {
            nextStep(command);
        }
    }

    /**
     * Adds a successful command, or one round (part) of it, to the volume's statistics. The rules are those of NVMe's
     * SMART log: a compare is a read, and zeroing is not a write.
     */
    private static void countInStatistics(ScsiCommand command) {
        if (command.type() != CommandType.WRITE_SAME && command.length() > 0) {
            boolean write = command.type().changesBlocks();
            VolumeChannel channel = command.channel();
            channel.count(
                    write ? VolumeChannel.Statistic.WRITES : VolumeChannel.Statistic.READS,
                    command.isLaterRound() ? 0 : 1);
            channel.count(
                    write ? VolumeChannel.Statistic.BYTES_WRITTEN : VolumeChannel.Statistic.BYTES_READ,
                    command.type() == CommandType.COMPARE_AND_WRITE ? command.length() / 2 : command.length());
        }
    }

    /** Sets the status and the sense code that correspond to a failed volume operation. */
    static void fail(ScsiCommand command, Outcome outcome) {
        switch (outcome) {
            case OK -> throw new IllegalArgumentException("the operation has not failed");
            case MISCOMPARE ->
                // The sense data gives an offset in the data that the host sent. The command's buffers may hold many
                // copies of that data (VERIFY with one block), hence the modulo.
                command.fail(
                        Sense.MISCOMPARE,
                        command.bufferOffset() + (int) (command.io().miscompareOffset() % command.roundBytes()));
            case CONFLICT -> command.failWithStatus(ScsiStatus.RESERVATION_CONFLICT);
            case CANCELLED -> command.abort();
            case REMOVED -> command.fail(Sense.BECOMING_READY); // the host's retry shows whether the volume is back
            case INACCESSIBLE -> command.fail(Sense.PORT_IN_STANDBY);
            case PATH_CHANGED -> command.fail(Sense.ACCESS_STATE_CHANGED);
            case NO_SPACE -> command.fail(Sense.SPACE_ALLOCATION_FAILED);
            case READ_ERROR -> command.fail(Sense.UNRECOVERED_READ_ERROR);
            case WRITE_ERROR -> command.fail(Sense.WRITE_ERROR);
            case READ_ONLY -> command.fail(Sense.WRITE_PROTECTED);
            case TRANSIENT_ERROR -> command.failWithStatus(ScsiStatus.BUSY);
        }
    }

    private static boolean hasMoreSteps(ScsiCommand command) {
        return switch (command.type()) {
            case WRITE_AND_VERIFY -> command.cursor().steps() == 0;
            case WRITE_SAME -> command.cursor().remaining() > 0;
            case VERIFY -> !hostSendsAllBlocks(command) && command.cursor().remaining() > 0;
            case UNMAP, GET_LBA_STATUS -> true; // the Provisioning class completes these
            default -> false;
        };
    }

    // A plain READ or WRITE uses nothing below this line.

    private static void nextStep(ScsiCommand command) {
        switch (command.type()) {
            case UNMAP -> Provisioning.unmapNext(command);
            case GET_LBA_STATUS -> Provisioning.reportLbaStatus(command);
            case WRITE_AND_VERIFY -> verifyWrittenBlocks(command);
            default -> startChunk(command);
        }
    }

    /**
     * Executes START STOP UNIT. The unit never stops, but a request to stop flushes the volume unless NO_FLUSH is set,
     * because the host expects its writes to be durable.
     */
    private static void startStopUnit(ScsiCommand command) {
        if (BlockCdb.start(command.cdb()) || BlockCdb.noFlush(command.cdb())) {
            command.complete();
        } else {
            command.io().on(command.channel(), null).flush(); // with no registrant, no reservation blocks the flush
        }
    }

    /** Starts the second step of a WRITE AND VERIFY, which reads back or compares the blocks that were just written. */
    private static void verifyWrittenBlocks(ScsiCommand command) {
        command.cursor().countStep();
        long at = command.cursor().position() + command.bufferOffset();
        if (BlockCdb.bytchk(command.cdb()) == BlockCdb.BYTCHK_NONE) {
            command.io().read(at, command.length(), command.data(), false, ZeroCopySender.NONE);
        } else {
            command.io().compare(at, command.length(), command.data());
        }
    }

    /** Returns whether the host sends data for the whole range of a VERIFY, rather than one block or no data. */
    private static boolean hostSendsAllBlocks(ScsiCommand verify) {
        return BlockCdb.bytchk(verify.cdb()) == BlockCdb.BYTCHK_ALL_BLOCKS;
    }

    /**
     * Starts a COMPARE AND WRITE. The host sends the expected blocks and then the new blocks. This swaps the two
     * halves, because the new blocks must be aligned for direct I/O, and only the first half is sure to be.
     */
    private static void compareAndWrite(ScsiCommand command, boolean durable) {
        int bytes = command.length() / 2;
        long first = command.dataAddress();
        for (long at = first; at < first + bytes; at += Long.BYTES) {
            long expected = Memory.getLong(at);
            Memory.putLong(at, Memory.getLong(at + bytes));
            Memory.putLong(at + bytes, expected);
        }
        command.io()
                .compareAndWrite(
                        command.cursor().position(), bytes, command.secondHalf(), command.firstHalf(), durable);
    }

    /**
     * Starts a WRITE SAME. The UNMAP bit takes effect only if the host's block is all zeroes, so the range always reads
     * back as that block.
     */
    private static void writeSame(ScsiCommand command) {
        boolean zeroes = true;
        for (int i = 0; zeroes && i < command.roundBytes(); i += Long.BYTES) {
            zeroes = Memory.getLong(command.dataAddress() + i) == 0;
        }
        if (zeroes) {
            BlockCursor cursor = command.cursor();
            long at = cursor.position();
            long bytes = cursor.remaining();
            cursor.advance(bytes);
            command.io().zero(at, bytes, BlockCdb.unmap(command.cdb()), false);
        } else {
            startChunk(command);
        }
    }

    /**
     * Starts the next chunk of a WRITE SAME, or of a VERIFY for which the host sends one block or no data. Before the
     * first chunk, it fills the command's buffers with copies of the host's block.
     */
    private static void startChunk(ScsiCommand command) {
        Segment data = requireNonNull(command.data());
        BlockCursor cursor = command.cursor();
        boolean first = cursor.steps() == 0;
        if (first && command.roundBytes() > 0) {
            data.repeat(command.roundBytes());
        }
        long at = cursor.position();
        int bytes = (int) Math.min(cursor.remaining(), command.length());
        cursor.advance(bytes);
        // A store in memory completes each chunk at once, so each later chunk waits for the poller's next loop
        // iteration, to let the poller do other work.
        VolumeIo io = command.io().defer(!first);
        if (command.type() == CommandType.WRITE_SAME) {
            io.write(at, bytes, data, false);
        } else if (command.roundBytes() > 0) {
            io.compare(at, bytes, data);
        } else {
            io.read(at, bytes, data, false, ZeroCopySender.NONE);
        }
    }
}
