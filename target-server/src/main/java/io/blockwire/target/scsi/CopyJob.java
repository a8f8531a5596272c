package io.blockwire.target.scsi;

import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.scsi.Sense;
import java.util.List;

/**
 * An EXTENDED COPY under way, on its command's poller. Each piece is read into the command's chain and written from
 * there, and both steps pass their volume's gate and reservations as the host's own would.
 */
final class CopyJob {
    static final int BUFFER_BYTES = 256 << 10;

    // As RECEIVE COPY RESULTS gives them.
    static final int RUNNING = 0;
    private static final int DONE = 1;
    private static final int FAILED = 2;

    /** In bytes. The term is the destination's, when the copy was planned. */
    record Range(VolumeChannel source, long from, VolumeChannel destination, long to, long bytes, int epoch) {
        /** Whether it would overwrite what it has yet to read, if it began at the start. */
        boolean goesBackwards() {
            return source.equals(destination) && from < to && to < from + bytes;
        }
    }

    /** The poller writes these, and the control plane reads them. */
    volatile int state = RUNNING;

    volatile int rangesDone;
    volatile int bytesDone;

    private final List<Range> ranges;
    private int index;
    private int total;
    private long progress;
    private boolean holdsPiece;

    CopyJob(List<Range> ranges) {
        this.ranges = ranges;
    }

    void advance(ScsiCommand command) {
        while (index < ranges.size() && progress == ranges.get(index).bytes) {
            progress = 0;
            rangesDone = ++index;
        }
        if (index == ranges.size()) {
            state = DONE;
            command.complete();
            return;
        } else if (command.isCancelled()) {
            onOutcome(command, Outcome.CANCELLED);
            return;
        }
        Range range = ranges.get(index);
        int piece = piece();
        long at = range.goesBackwards() ? range.bytes - progress - piece : progress;
        VolumeIo io = command.io()
                .on(holdsPiece ? range.destination : range.source, command.nexus().registrant)
                .arrivedInEpoch(range.epoch)
                .defer(true);
        if (holdsPiece) {
            io.write(range.to + at, piece, command.data(), false);
        } else {
            io.read(range.from + at, piece, command.data(), false, false);
        }
    }

    private int piece() {
        return (int) Math.min(ranges.get(index).bytes - progress, BUFFER_BYTES);
    }

    void onOutcome(ScsiCommand command, Outcome outcome) {
        if (outcome != Outcome.OK) {
            state = FAILED;
            if (outcome == Outcome.READ_ERROR
                    || outcome == Outcome.WRITE_ERROR
                    || outcome == Outcome.GONE
                    || outcome == Outcome.ELSEWHERE
                    // A host would send all of it again, and what has been written may have been its source.
                    || (outcome == Outcome.PATH_CHANGED && total > 0)) {
                command.fail(Sense.COPY_TARGET_FAILED); // it may not be the volume that the command was sent to
            } else {
                BlockCommands.fail(command, outcome);
            }
            command.complete();
            return;
        }
        if (holdsPiece) {
            total += piece();
            bytesDone = total;
            progress += piece();
        }
        holdsPiece = !holdsPiece;
        advance(command);
    }
}
