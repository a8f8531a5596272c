package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.nvme.LbaRanges;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Status;

/**
 * The execution of Dataset Management and Copy, which work through a list of LBA ranges one range at a time (NVMe 1.4,
 * "Dataset Management command"; NVM Command Set 1.0, "Copy command"). Each {@link NvmeCommand} has an instance, which
 * holds the command's position in its list. The command's poller owns it.
 */
final class RangeCommands {
    private final NvmeCommand command;

    /** The index of the range in progress. */
    private int rangeIndex;

    /** The LBA to which a Copy writes its next source range. */
    private long nextDestination;

    RangeCommands(NvmeCommand command) {
        this.command = command;
    }

    /** Validates the whole list before any block is changed, and then starts the first range. */
    void start() {
        VolumeChannel channel = command.channel();
        long totalBlocks = 0;
        int status = Status.SUCCESS;
        for (int i = 0; i < command.rangeCount(); i++) {
            totalBlocks += blocks(i);
            status = channel.contains(slba(i), blocks(i)) ? status : Status.LBA_OUT_OF_RANGE;
        }
        if (isCopy() && status == Status.SUCCESS) {
            status = validateDestination(channel, totalBlocks);
        }
        rangeIndex = 0;
        nextDestination = command.slba();
        // Every Dataset Management attribute other than Deallocate is a hint, and is ignored.
        if (status != Status.SUCCESS || (!isCopy() && !LbaRanges.dsmAd(Memory.ALL, command.sqeAddress()))) {
            command.complete(status);
        } else {
            startRange(false);
        }
    }

    private int validateDestination(VolumeChannel channel, long totalBlocks) {
        long sdlba = command.slba();
        if (totalBlocks << channel.blockShift() > Limits.COPY_BYTES) {
            return Status.SIZE_LIMIT_EXCEEDED;
        } else if (!channel.contains(sdlba, totalBlocks)) {
            return Status.LBA_OUT_OF_RANGE;
        }
        for (int i = 0; i < command.rangeCount(); i++) {
            if (slba(i) < sdlba + totalBlocks && sdlba < slba(i) + blocks(i)) {
                return Status.OVERLAPPING_RANGE;
            }
        }
        return Status.SUCCESS;
    }

    /** Takes the outcome of the range in progress, and starts the next range or fails the command. */
    void onOutcome(Outcome outcome) {
        if (outcome == Outcome.OK) {
            rangeIndex++;
            startRange(true);
        } else {
            fail(NvmCommands.status(outcome));
        }
    }

    /**
     * Starts the next range that is not empty, or completes the command. With {@code defer} the range starts in the
     * poller's next loop iteration. A store in memory finishes each range at once, so a long list would otherwise hold
     * up the poller's other work.
     */
    private void startRange(boolean defer) {
        VolumeChannel channel = command.channel();
        boolean copy = isCopy();
        while (rangeIndex < command.rangeCount() && blocks(rangeIndex) == 0) {
            rangeIndex++;
        }
        if (rangeIndex == command.rangeCount()) {
            channel.count(VolumeChannel.Statistic.READS, copy ? 1 : 0);
            channel.count(VolumeChannel.Statistic.WRITES, copy ? 1 : 0);
            command.complete(Status.SUCCESS);
            return;
        }
        long slba = slba(rangeIndex);
        long blocks = blocks(rangeIndex);
        long destination = nextDestination;
        int shift = channel.blockShift();
        nextDestination += blocks;
        if (command.isCancelled()) {
            fail(Status.ABORT_REQUESTED);
        } else if (!channel.contains(slba, blocks) || (copy && !channel.contains(destination, blocks))) {
            // The range is checked again, because over iWARP the host can still overwrite the list in the target's
            // buffer after it was validated.
            fail(Status.LBA_OUT_OF_RANGE);
        } else if (copy) {
            boolean last = rangeIndex == command.rangeCount() - 1;
            command.io().defer(defer).copy(slba << shift, destination << shift, blocks << shift, last && command.fua());
        } else {
            command.io().defer(defer).discard(slba << shift, blocks << shift);
        }
    }

    /**
     * Completes the command with an error. For a Copy, the completion's result is the index of the first range that was
     * not copied.
     */
    private void fail(int status) {
        command.complete(status, isCopy() ? rangeIndex : 0);
    }

    private boolean isCopy() {
        return command.opcode() == Opcode.COPY;
    }

    /** Returns the address of a range descriptor. The list is at most a page, so it is all in the first buffer. */
    private long descriptor(long index) {
        return requireNonNull(command.data()).address()
                + index * (isCopy() ? LbaRanges.COPY_LENGTH : LbaRanges.DSM_LENGTH);
    }

    private long slba(int index) {
        return LbaRanges.slba(Memory.ALL, descriptor(index));
    }

    private long blocks(int index) {
        long address = descriptor(index);
        return isCopy() ? LbaRanges.copyBlocks(Memory.ALL, address) : LbaRanges.dsmBlocks(Memory.ALL, address);
    }
}
