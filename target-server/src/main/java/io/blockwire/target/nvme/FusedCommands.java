package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import org.jspecify.annotations.Nullable;

/**
 * Pairs a queue's fused commands: a Compare, and the Write that comes straight after it. Each fetches its own data and
 * gets its own completion. Whichever has its data last starts the one operation that serves both.
 */
final class FusedCommands {
    /** A Compare whose Write has not come yet. */
    private @Nullable NvmeCommand first;

    /** Whether the last command was a first one that failed by itself. */
    private boolean firstFailed;

    /** Sees every command of the queue, with the status that it has so far, and returns its new one. */
    int admit(NvmeCommand command, int status) {
        int fuse = command.fuse;
        if (fuse == 0 && first == null && !firstFailed) {
            return status;
        }
        NvmeCommand compare = first;
        boolean orphan = firstFailed;
        first = null;
        firstFailed = false;
        if (fuse == Sqe.FUSED_SECOND) {
            return admitSecond(command, status, compare, orphan);
        } else if (compare != null) {
            fail(compare, Status.MISSING_FUSED);
        }
        if (fuse != Sqe.FUSED_FIRST) {
            return fuse == 0 ? status : Status.INVALID_FIELD;
        }
        int verdict = command.opcode() != Opcode.COMPARE
                ? Status.INVALID_FIELD
                : status == Status.SUCCESS && command.length() > Limits.COMPARE_AND_WRITE_BYTES
                        ? Status.ATOMIC_WRITE_UNIT_EXCEEDED
                        : status;
        firstFailed = verdict != Status.SUCCESS;
        first = firstFailed ? null : command;
        return verdict;
    }

    private static int admitSecond(NvmeCommand write, int status, @Nullable NvmeCommand compare, boolean orphan) {
        if (compare == null) {
            // On a path that is down both must say so, or the host would not try another.
            return status != Status.SUCCESS ? status : orphan ? Status.FAILED_FUSED : Status.MISSING_FUSED;
        }
        boolean matches = write.opcode() == Opcode.WRITE
                && write.nsid() == compare.nsid()
                && write.slba() == compare.slba()
                && write.blocks() == compare.blocks();
        if (!matches || status != Status.SUCCESS || !write.channel().equals(compare.channel())) {
            fail(compare, !matches ? Status.INVALID_FIELD : Status.isPathError(status) ? status : Status.FAILED_FUSED);
            return matches && status != Status.SUCCESS ? status : Status.INVALID_FIELD;
        }
        compare.partner = write;
        write.partner = compare;
        return Status.SUCCESS;
    }

    /** One that still waits for its data is answered when that has come. */
    private static void fail(NvmeCommand compare, int status) {
        compare.status = status;
        if (compare.parked) {
            compare.parked = false;
            compare.complete(status);
        }
    }

    /** Ends a half that waits for the other, which then fails too. */
    void cancel(NvmeCommand parked) {
        NvmeCommand other = parked.partner;
        if (parked.equals(first)) {
            first = null;
            firstFailed = true;
        } else if (other != null && parked.equals(other.partner)) {
            other.status = Status.FAILED_FUSED;
        }
        fail(parked, Status.ABORT_REQUESTED);
    }

    static void execute(NvmeCommand command, VolumeChannel channel) {
        NvmeCommand other = command.partner;
        if (other == null || !other.parked) {
            command.parked = true;
            return;
        }
        other.parked = false;
        NvmeCommand write = command.fuse == Sqe.FUSED_SECOND ? command : other;
        NvmeCommand compare = command.fuse == Sqe.FUSED_SECOND ? other : command;
        write.io()
                .on(channel, write.queue().registrant())
                .compareAndWrite(
                        write.slba() << channel.blockShift(),
                        write.length(),
                        compare.data(),
                        write.data(),
                        write.forcesUnitAccess());
    }

    static void onOutcome(NvmeCommand write, VolumeChannel channel, Outcome outcome) {
        NvmeCommand compare = requireNonNull(write.partner);
        boolean compared = write.io().hasCompared();
        if (compared || outcome == Outcome.MISCOMPARE) {
            NvmCommands.count(compare, channel);
        }
        if (outcome == Outcome.OK) {
            NvmCommands.count(write, channel);
        }
        int status = NvmCommands.status(outcome);
        compare.complete(compared ? Status.SUCCESS : status);
        write.complete(
                compared || outcome == Outcome.CONFLICT || Status.isPathError(status) ? status : Status.FAILED_FUSED);
    }
}
