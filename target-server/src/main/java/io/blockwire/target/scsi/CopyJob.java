package io.blockwire.target.scsi;

import io.blockwire.target.ram.ZeroCopySender;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import io.blockwire.wire.scsi.CopyResults;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * An EXTENDED COPY in progress (SPC-4). It copies one chunk at a time, by a read into the command's buffers and a write
 * from there. Both go through their volume's range lock and reservations, as the host's own reads and writes would. The
 * conductor (control-plane) thread creates the job and reads its status; the command's poller runs it.
 */
final class CopyJob {
    /** The most bytes that are copied by one read and one write, and so the size of the command's buffers. */
    static final int CHUNK_BYTES = 256 << 10;

    /**
     * The range that one segment descriptor of the EXTENDED COPY copies. The offsets {@code from} and {@code to} are in
     * bytes.
     *
     * @param epoch the destination's period of write ownership ({@code Volume.epoch}) when the list was parsed
     */
    record Range(
            VolumeChannel source,
            long from,
            VolumeChannel destination,
            long to,
            long bytes,
            int epoch,
            LogicalUnit destinationUnit) {
        /** Returns whether a copy from front to back would overwrite source blocks before it has read them. */
        boolean mustCopyBackwards() {
            return source.equals(destination) && from < to && to < from + bytes;
        }
    }

    private final List<Range> ranges;

    // The poller writes these three fields, and the conductor (control-plane) thread reads them for RECEIVE COPY
    // RESULTS.
    private volatile int status = CopyResults.IN_PROGRESS;
    private volatile int reportedRanges;
    private volatile int reportedBytes;

    private int rangeIndex;
    private long bytesCopiedInRange;
    private int bytesCopied;

    /** Whether the command's buffers hold a chunk that has been read and not yet written. */
    private boolean chunkIsRead;

    CopyJob(List<Range> ranges) {
        this.ranges = ranges;
    }

    boolean isInProgress() {
        return status == CopyResults.IN_PROGRESS;
    }

    /** Encodes the copy's progress, as RECEIVE COPY RESULTS returns it. */
    MemorySegment encodeStatus() {
        return CopyResults.encodeStatus(status, reportedRanges, reportedBytes);
    }

    /** Starts the next read or write, or completes the command if everything has been copied. */
    void advance(ScsiCommand command) {
        while (rangeIndex < ranges.size() && bytesCopiedInRange == ranges.get(rangeIndex).bytes) {
            bytesCopiedInRange = 0;
            reportedRanges = ++rangeIndex;
        }
        if (rangeIndex == ranges.size()) {
            status = CopyResults.COMPLETED;
            command.complete();
            return;
        } else if (command.isCancelled()) {
            fail(command, Outcome.CANCELLED);
            return;
        }
        Range range = ranges.get(rangeIndex);
        // The destination may belong to another export, whose loss does not end this session.
        if (!range.destinationUnit.admits(command.nexus().host())) {
            fail(command, Outcome.REMOVED);
            return;
        }
        int bytes = chunkBytes();
        long at = range.mustCopyBackwards() ? range.bytes - bytesCopiedInRange - bytes : bytesCopiedInRange;
        VolumeIo io = command.io()
                .on(
                        chunkIsRead ? range.destination : range.source,
                        command.nexus().registrant())
                .arrivedInEpoch(range.epoch)
                .defer(true);
        if (chunkIsRead) {
            io.write(range.to + at, bytes, command.data(), false);
        } else {
            io.read(range.from + at, bytes, command.data(), false, ZeroCopySender.NONE);
        }
    }

    private int chunkBytes() {
        return (int) Math.min(ranges.get(rangeIndex).bytes - bytesCopiedInRange, CHUNK_BYTES);
    }

    /** Takes the result of a read or write that {@link #advance} started. */
    void onOutcome(ScsiCommand command, Outcome outcome) {
        if (outcome != Outcome.OK) {
            fail(command, outcome);
            return;
        }
        if (chunkIsRead) {
            int bytes = chunkBytes();
            bytesCopied += bytes;
            reportedBytes = bytesCopied;
            bytesCopiedInRange += bytes;
        }
        chunkIsRead = !chunkIsRead;
        advance(command);
    }

    private void fail(ScsiCommand command, Outcome outcome) {
        status = CopyResults.COMPLETED_WITH_ERRORS;
        // The usual sense codes would blame the addressed logical unit, but the failed volume may be another.
        boolean volumeFailed = outcome == Outcome.READ_ERROR
                || outcome == Outcome.WRITE_ERROR
                || outcome == Outcome.REMOVED
                || outcome == Outcome.INACCESSIBLE;
        // The sense code for a path change makes a host send the whole copy again. That is unsafe once data has been
        // copied, because the copy may have overwritten its own source.
        boolean unsafeToRetry = outcome == Outcome.PATH_CHANGED && bytesCopied > 0;
        if (volumeFailed || unsafeToRetry) {
            command.fail(Sense.COPY_TARGET_FAILED);
        } else {
            BlockCommands.fail(command, outcome);
        }
        command.complete();
    }
}
