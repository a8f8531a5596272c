package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.nvme.LbaRanges;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Status;

/** Dataset Management and Copy, which work through a list of ranges, one at a time. */
final class RangeCommands {
    private RangeCommands() {}

    /** The whole list is checked before any of it is acted on. */
    static void start(NvmeCommand command, VolumeChannel channel) {
        boolean copy = isCopy(command);
        long total = 0;
        int status = Status.SUCCESS;
        for (int i = 0; i < command.ranges(); i++) {
            total += blocks(command, i);
            status = channel.contains(slba(command, i), blocks(command, i)) ? status : Status.LBA_OUT_OF_RANGE;
        }
        if (copy && status == Status.SUCCESS) {
            status = checkDestination(command, channel, total);
        }
        command.range = 0;
        command.destination = command.slba();
        if (status != Status.SUCCESS || (!copy && (command.dword(11) & LbaRanges.DEALLOCATE) == 0)) {
            command.complete(status); // the other attributes are hints
        } else {
            next(command, channel, false);
        }
    }

    private static int checkDestination(NvmeCommand command, VolumeChannel channel, long blocks) {
        long start = command.slba();
        if (blocks << channel.blockShift() > Limits.COPY_BYTES) {
            return Status.SIZE_LIMIT_EXCEEDED;
        } else if (!channel.contains(start, blocks)) {
            return Status.LBA_OUT_OF_RANGE;
        }
        for (int i = 0; i < command.ranges(); i++) {
            if (slba(command, i) < start + blocks && start < slba(command, i) + blocks(command, i)) {
                return Status.OVERLAPPING_RANGE;
            }
        }
        return Status.SUCCESS;
    }

    static void onRangeDone(NvmeCommand command, VolumeChannel channel) {
        command.range++;
        next(command, channel, true);
    }

    /** In memory a range takes no wait, so with {@code later} the poller first gets to its other work. */
    private static void next(NvmeCommand command, VolumeChannel channel, boolean later) {
        boolean copy = isCopy(command);
        while (command.range < command.ranges() && blocks(command, command.range) == 0) {
            command.range++;
        }
        if (command.range == command.ranges()) {
            channel.count(VolumeChannel.Statistic.READS, copy ? 1 : 0);
            channel.count(VolumeChannel.Statistic.WRITES, copy ? 1 : 0);
            command.result = 0;
            command.complete(Status.SUCCESS);
            return;
        }
        // A Copy that fails names the first range that it did not copy.
        command.result = copy ? command.range : 0;
        long slba = slba(command, command.range);
        long blocks = blocks(command, command.range);
        long destination = command.destination;
        int shift = channel.blockShift();
        command.destination += blocks;
        if (command.isCancelled()) {
            command.complete(Status.ABORT_REQUESTED);
        } else if (!channel.contains(slba, blocks) || (copy && !channel.contains(destination, blocks))) {
            command.complete(Status.LBA_OUT_OF_RANGE); // through an iWARP adapter, a host can still change the list
        } else if (copy) {
            boolean last = command.range == command.ranges() - 1;
            command.io()
                    .defer(later)
                    .copy(slba << shift, destination << shift, blocks << shift, last && command.forcesUnitAccess());
        } else {
            command.io().defer(later).discard(slba << shift, blocks << shift);
        }
    }

    private static boolean isCopy(NvmeCommand command) {
        return command.opcode() == Opcode.COPY;
    }

    /** The list is at most a page, so one segment has all of it. */
    private static long entry(NvmeCommand command, long index) {
        return requireNonNull(command.data()).address()
                + index * (isCopy(command) ? LbaRanges.COPY_LENGTH : LbaRanges.DSM_LENGTH);
    }

    private static long slba(NvmeCommand command, int index) {
        return LbaRanges.slba(Memory.ALL, entry(command, index));
    }

    private static long blocks(NvmeCommand command, int index) {
        long entry = entry(command, index);
        return isCopy(command) ? LbaRanges.copyBlocks(Memory.ALL, entry) : LbaRanges.dsmBlocks(Memory.ALL, entry);
    }
}
