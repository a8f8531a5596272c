package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;

/** Runs SBC's commands on a volume. It runs on the pollers, and allocates nothing. */
final class BlockCommands {
    private static final int FUA = 0x08;
    private static final int UNMAP = 0x08;
    /** In byte 4 of START STOP UNIT. */
    private static final int START_OR_NO_FLUSH = 0x05;

    private BlockCommands() {}

    static void execute(ScsiCommand command) {
        VolumeIo io = command.io().on(command.channel(), command.nexus().registrant);
        switch (command.kind) {
            case SYNCHRONIZE -> io.flush();
            case START_STOP -> {
                // The unit never stops, but a host that asks for that expects its writes to be safe.
                if (command.cdb.has(4, START_OR_NO_FLUSH)) {
                    command.complete();
                } else {
                    io.on(command.channel(), null).flush();
                }
            }
            case WRITE_SAME -> writeSame(command);
            case UNMAP -> Provisioning.unmap(command);
            default -> {
                if (command.length() == 0) {
                    command.complete();
                } else {
                    move(command, io);
                }
            }
        }
    }

    private static void move(ScsiCommand command, VolumeIo io) {
        long at = command.position + command.offset();
        int bytes = command.length();
        Segment data = command.data();
        boolean fua = command.cdb.length() > 6 && command.cdb.has(1, FUA);
        // The flush after the last round covers the earlier ones.
        boolean durable = fua && !command.hasMoreRounds();
        io.defer(command.offset() > 0); // or a fast host could keep its poller in one pass
        switch (command.kind) {
            case READ -> io.read(at, bytes, data, fua && command.offset() == 0, command.allowsZeroCopy());
            case WRITE -> io.write(at, bytes, data, durable);
            case WRITE_AND_VERIFY -> io.write(at, bytes, data, true);
            case OR_WRITE -> io.or(at, bytes, data, durable);
            case COMPARE_AND_WRITE -> compareAndWrite(command, durable);
            case LBA_STATUS -> io.map(at, command.channel().volume().size() - at);
            case VERIFY -> {
                if (byteCheck(command) == BlockChecks.CHECK_ALL) {
                    io.compare(at, bytes, data);
                } else {
                    repeat(command);
                }
            }
            default -> throw new IllegalStateException(command.kind + " moves no blocks");
        }
    }

    private static int byteCheck(ScsiCommand command) {
        return command.cdb.byteAt(1) & BlockChecks.BYTE_CHECK;
    }

    /** The halves change places, since only the first is sure to be aligned for direct I/O. */
    private static void compareAndWrite(ScsiCommand command, boolean durable) {
        int bytes = command.length() / 2;
        long first = command.address();
        for (long at = first; at < first + bytes; at += Long.BYTES) {
            long old = Memory.getLong(at);
            Memory.putLong(at, Memory.getLong(at + bytes));
            Memory.putLong(at + bytes, old);
        }
        command.io()
                .compareAndWrite(
                        command.position,
                        bytes,
                        command.secondHalf.set(first + bytes, bytes, null),
                        command.firstHalf.set(first, bytes, null),
                        durable);
    }

    /** Only zeroes are unmapped, so the blocks always read back as the host's pattern. */
    private static void writeSame(ScsiCommand command) {
        boolean zeroes = true;
        for (int i = 0; zeroes && i < command.transfer(); i += Long.BYTES) {
            zeroes = Memory.getLong(command.address() + i) == 0;
        }
        if (zeroes) {
            long bytes = command.remaining;
            command.remaining = 0;
            command.io().zero(command.position, bytes, command.cdb.has(1, UNMAP), false);
        } else {
            repeat(command);
        }
    }

    /** Does the next piece of a range that is longer than its data. */
    private static void repeat(ScsiCommand command) {
        Segment data = requireNonNull(command.data());
        boolean first = command.steps++ == 0;
        if (first && command.transfer() > 0) {
            data.repeat(command.transfer());
        }
        long at = command.position;
        int bytes = (int) Math.min(command.remaining, command.length());
        command.position += bytes;
        command.remaining -= bytes;
        VolumeIo io = command.io().defer(!first); // in memory a piece takes no wait, and the poller has other work
        if (command.kind == CommandKind.WRITE_SAME) {
            io.write(at, bytes, data, false);
        } else if (command.transfer() > 0) {
            io.compare(at, bytes, data);
        } else {
            io.read(at, bytes, data, false, false);
        }
    }

    static void onOutcome(ScsiCommand command, Outcome outcome) {
        if (command.copy != null) {
            command.copy.onOutcome(command, outcome);
        } else if (outcome != Outcome.OK) {
            fail(command, outcome);
            command.complete();
        } else if (!hasMoreSteps(command)) {
            count(command);
            command.complete();
        } else if (command.isCancelled()) {
            command.abort();
            command.complete();
        } else {
            nextStep(command);
        }
    }

    private static boolean hasMoreSteps(ScsiCommand command) {
        return switch (command.kind) {
            case WRITE_AND_VERIFY -> command.steps == 0;
            case WRITE_SAME -> command.remaining > 0;
            case VERIFY -> byteCheck(command) != BlockChecks.CHECK_ALL && command.remaining > 0;
            case UNMAP, LBA_STATUS -> true;
            default -> false;
        };
    }

    private static void nextStep(ScsiCommand command) {
        switch (command.kind) {
            case UNMAP -> Provisioning.unmapNext(command);
            case LBA_STATUS -> Provisioning.reportStatus(command);
            case WRITE_AND_VERIFY -> {
                command.steps++;
                long at = command.position + command.offset();
                if (byteCheck(command) == 0) {
                    command.io().read(at, command.length(), command.data(), false, false);
                } else {
                    command.io().compare(at, command.length(), command.data());
                }
            }
            default -> repeat(command);
        }
    }

    /** As NVMe's SMART log counts: a compare is a read, and zeroing is no write. */
    private static void count(ScsiCommand command) {
        if (command.kind != CommandKind.WRITE_SAME && command.length() > 0) {
            boolean write = command.kind.access == CommandKind.Access.CHANGES;
            VolumeChannel channel = command.channel();
            channel.count(
                    write ? VolumeChannel.Statistic.WRITES : VolumeChannel.Statistic.READS,
                    command.offset() == 0 ? 1 : 0);
            channel.count(
                    write ? VolumeChannel.Statistic.BYTES_WRITTEN : VolumeChannel.Statistic.BYTES_READ,
                    command.kind == CommandKind.COMPARE_AND_WRITE ? command.length() / 2 : command.length());
        }
    }

    static void fail(ScsiCommand command, Outcome outcome) {
        switch (outcome) {
            case OK -> throw new IllegalArgumentException("it has not failed");
            case MISCOMPARE ->
                command.fail(
                        Sense.MISCOMPARE, command.offset() + (int) (command.io().equalBytes() % command.transfer()));
            case CONFLICT -> command.failWith(ScsiStatus.RESERVATION_CONFLICT);
            case CANCELLED -> command.abort();
            case GONE -> command.fail(Sense.BECOMING_READY); // a retry finds out whether it is back or gone for good
            case ELSEWHERE -> command.fail(Sense.PORT_IN_STANDBY);
            case PATH_CHANGED -> command.fail(Sense.ACCESS_STATE_CHANGED);
            case NO_SPACE -> command.fail(Sense.SPACE_ALLOCATION_FAILED);
            case READ_ERROR -> command.fail(Sense.UNRECOVERED_READ_ERROR);
            case WRITE_ERROR -> command.fail(Sense.WRITE_ERROR);
            case READ_ONLY -> command.fail(Sense.WRITE_PROTECTED);
            case TRY_AGAIN -> command.failWith(ScsiStatus.BUSY);
        }
    }
}
