package io.blockwire.initiator.core;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.initiator.link.Link;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Status;

/** What a caller has asked of a queue, and how far the present attempt has got. It is used again for later ones. */
final class Operation extends Fifo.Member<Operation> {
    /** Stands where an opcode would, for the fused pair. Its first segment is compared, and its second written. */
    static final int COMPARE_AND_WRITE = 0x100;

    final long[] addresses = new long[Link.MAX_SEGMENTS];
    final int[] lengths = new int[Link.MAX_SEGMENTS];
    int opcode;
    long position;
    long length;
    long tag;

    /** Of a reservation command. */
    int dword;

    long key;
    long otherKey;

    long deadlineNs;
    long notBeforeNs;
    int attempts;

    /** The bytes that commands cover so far, and the segment in which they end. */
    private long sentBytes;

    private int segment;
    private int segmentOffset;

    /** Its commands that the target has. */
    private int commandsInFlight;

    /** Whether it is still in the line of those that have commands to send. */
    boolean queued;

    private int status;

    void rewind() {
        sentBytes = 0;
        segment = 0;
        segmentOffset = 0;
        commandsInFlight = 0;
        status = Status.SUCCESS;
    }

    long sentBytes() {
        return sentBytes;
    }

    long unsentBytes() {
        return length - sentBytes;
    }

    /** Returns the address of the first byte of data that has not been sent. */
    long nextAddress() {
        return addresses[segment] + segmentOffset;
    }

    /** Returns how many bytes follow {@link #nextAddress} in the same segment. */
    int bytesLeftInSegment() {
        return lengths[segment] - segmentOffset;
    }

    /** Records that a command without user data (Write Zeroes or Dataset Management) covers the next bytes. */
    void advance(long bytes) {
        sentBytes += bytes;
    }

    /** Records that a Read or Write covers the next bytes, which must lie within the current segment. */
    void advanceInSegment(int bytes) {
        sentBytes += bytes;
        segmentOffset += bytes;
        if (segmentOffset == lengths[segment]) {
            segment++;
            segmentOffset = 0;
        }
    }

    void onCommandSent() {
        commandsInFlight++;
    }

    /**
     * Records the completion of one command, and returns true if that ends the attempt. The first error is kept, except
     * that Aborted Due To Failed Fused Command is replaced by the error of the other fused command, which says more.
     */
    boolean onCommandCompleted(int commandStatus) {
        if (Status.code(commandStatus) != Status.SUCCESS
                && (status == Status.SUCCESS || Status.code(status) == Status.code(Status.FAILED_FUSED))) {
            status = commandStatus;
        }
        return --commandsInFlight == 0 && !queued;
    }

    /** Sets the status of an operation that the library itself fails, to a negative status of {@link Failures}. */
    void fail(int libraryStatus) {
        status = libraryStatus;
    }

    int status() {
        return status;
    }

    boolean isOverdue(long nowNs) {
        return nowNs - deadlineNs > 0;
    }

    boolean changesAnything() {
        return opcode != Opcode.READ && opcode != Opcode.FLUSH && opcode != Opcode.RESERVATION_REPORT;
    }

    /** Whether doing it twice is as good as once. */
    boolean isRepeatable() {
        return !changesAnything()
                || opcode == Opcode.WRITE
                || opcode == Opcode.WRITE_ZEROES
                || opcode == Opcode.DATASET_MANAGEMENT;
    }

    /** Whether its status is a passing one, which also allows sending it again. */
    boolean mayRetry() {
        int code = Status.code(status);
        boolean notDone = Status.isAnaState(status) || code == Status.NAMESPACE_NOT_READY;
        boolean passing = Status.isPathError(status)
                || code == Status.INTERNAL_ERROR
                || code == Status.ABORT_REQUESTED
                || code == Status.ABORTED_WITH_QUEUE
                || code == Status.TRANSIENT_TRANSPORT_ERROR;
        // Linux's target sets Do Not Retry on some path errors, where it means: not on this path.
        return Status.isAnaState(status) || ((status & Status.DNR) == 0 && (notDone || (passing && isRepeatable())));
    }
}
