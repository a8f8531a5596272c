package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.VolumeCommand;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import org.jspecify.annotations.Nullable;

/**
 * The fused Compare and Write operation of one I/O queue (NVMe 1.4, "Fused Operations"). It pairs a Compare with the
 * Write that directly follows it. Each command fetches its own data and gets its own completion. The command whose data
 * arrives last starts a single volume operation for both. The queue's poller owns it.
 */
final class FusedCommands {
    /**
     * The base class of {@link NvmeCommand} that holds a command's state in a fused pair. Only {@link FusedCommands}
     * changes that state. It is a base class, and not a separate object, so that each request takes less Java heap.
     */
    abstract static class FusableCommand extends VolumeCommand {
        /** The other command of the pair, or null until both have arrived and been found to match. */
        private @Nullable NvmeCommand partner;

        /** Whether the command has its data, and waits for the other command of the pair to arrive and get data too. */
        private boolean waiting;

        FusableCommand(Owner owner) {
            super(owner);
        }

        /** Forgets the other command of a fused pair, when this object is reused for a new command. */
        final void clearFusedPartner() {
            partner = null;
        }

        @Override
        public final boolean awaitsFusedPartner() {
            return waiting;
        }
    }

    /** The fused Compare whose Write has not arrived yet, or null. */
    private @Nullable NvmeCommand first;

    /** Whether the queue's previous command was the first of a fused pair, and has already failed. */
    private boolean firstFailed;

    /**
     * Checks a new command against the previous one, and pairs the two if they are fused. It must see every command of
     * the queue, in order. Takes the command's status from validation, and returns its new status.
     */
    int pair(NvmeCommand command, int status) {
        int fuse = command.fuse();
        if (fuse == Sqe.NOT_FUSED && first == null && !firstFailed) {
            return status;
        }
        NvmeCommand compare = first;
        boolean compareFailed = firstFailed;
        first = null;
        firstFailed = false;
        if (fuse == Sqe.FUSED_SECOND) {
            return pairSecond(command, status, compare, compareFailed);
        } else if (compare != null) {
            fail(compare, Status.MISSING_FUSED);
        }
        if (fuse != Sqe.FUSED_FIRST) {
            return fuse == Sqe.NOT_FUSED ? status : Status.INVALID_FIELD;
        }
        int firstStatus = command.opcode() != Opcode.COMPARE
                ? Status.INVALID_FIELD
                : status == Status.SUCCESS && command.length() > Limits.COMPARE_AND_WRITE_BYTES
                        ? Status.ATOMIC_WRITE_UNIT_EXCEEDED
                        : status;
        firstFailed = firstStatus != Status.SUCCESS;
        first = firstFailed ? null : command;
        return firstStatus;
    }

    boolean expectsSecond() {
        return first != null || firstFailed;
    }

    /** Fails a Compare that is not followed by its Write. */
    void onUnfusedCommand() {
        NvmeCommand compare = first;
        first = null;
        firstFailed = false;
        if (compare != null) {
            fail(compare, Status.MISSING_FUSED);
        }
    }

    private static int pairSecond(NvmeCommand write, int status, @Nullable NvmeCommand compare, boolean compareFailed) {
        if (compare == null) {
            // The Write's own error takes precedence over the fused errors. If the path is down, both commands must
            // report the path error, or the host does not try another path.
            return status != Status.SUCCESS ? status : compareFailed ? Status.FAILED_FUSED : Status.MISSING_FUSED;
        }
        boolean matches = write.opcode() == Opcode.WRITE
                && write.nsid() == compare.nsid()
                && write.slba() == compare.slba()
                && write.blocks() == compare.blocks();
        if (!matches || status != Status.SUCCESS || !write.channel().equals(compare.channel())) {
            fail(compare, !matches ? Status.INVALID_FIELD : Status.isPathError(status) ? status : Status.FAILED_FUSED);
            return matches && status != Status.SUCCESS ? status : Status.INVALID_FIELD;
        }
        stateOf(compare).partner = write;
        stateOf(write).partner = compare;
        return Status.SUCCESS;
    }

    /** Fails a fused command: at once if it waits for its partner, and otherwise when its data has arrived. */
    private static void fail(NvmeCommand command, int status) {
        if (stateOf(command).waiting) {
            stateOf(command).waiting = false;
            command.complete(status);
        } else {
            command.failBeforeExecution(status);
        }
    }

    /**
     * Aborts a command that is waiting for the other command of its fused pair. That one fails too, even if it has not
     * arrived yet.
     */
    void cancel(NvmeCommand command) {
        NvmeCommand partner = stateOf(command).partner;
        if (command.equals(first)) {
            first = null;
            firstFailed = true;
        } else if (partner != null && command.equals(stateOf(partner).partner)) {
            partner.failBeforeExecution(Status.FAILED_FUSED);
        }
        fail(command, Status.ABORT_REQUESTED);
    }

    /** Starts the Compare and Write if both commands of the pair now have their data. Otherwise this command waits. */
    static void execute(NvmeCommand command, VolumeChannel channel) {
        NvmeCommand partner = stateOf(command).partner;
        if (partner == null || !stateOf(partner).waiting) {
            stateOf(command).waiting = true;
            return;
        }
        stateOf(partner).waiting = false;
        NvmeCommand write = command.fuse() == Sqe.FUSED_SECOND ? command : partner;
        NvmeCommand compare = command.fuse() == Sqe.FUSED_SECOND ? partner : command;
        write.io()
                .on(channel, write.queue().registrant())
                .compareAndWrite(
                        write.slba() << channel.blockShift(),
                        write.length(),
                        compare.data(),
                        write.data(),
                        write.fua());
    }

    /**
     * Completes both commands, the Compare first. If the compare did not succeed, the Write reports Failed Fused
     * Command. A reservation conflict or a path error, however, is reported by both commands.
     */
    static void onOutcome(NvmeCommand write, VolumeChannel channel, Outcome outcome) {
        NvmeCommand compare = requireNonNull(stateOf(write).partner);
        boolean compared = write.io().hasCompared();
        if (compared || outcome == Outcome.MISCOMPARE) {
            NvmCommands.countTransfer(compare, channel);
        }
        if (outcome == Outcome.OK) {
            NvmCommands.countTransfer(write, channel);
        }
        int status = NvmCommands.status(outcome);
        compare.complete(compared ? Status.SUCCESS : status);
        write.complete(
                compared || outcome == Outcome.CONFLICT || Status.isPathError(status) ? status : Status.FAILED_FUSED);
    }

    /** Returns the command as its base class, through which the private fields of the pair are accessible. */
    private static FusableCommand stateOf(NvmeCommand command) {
        return command;
    }
}
