package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.core.Command;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.volume.Outcome;
import io.blockwire.wire.nvme.LbaRanges;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One NVMe command, from its submission queue entry (SQE) to its completion (NVMe 1.4, "Submission Queue Entry -
 * Command Format" and "Completion Queue Entry"). It holds the command's status, and passes each step to the class that
 * implements the command. Each request object of a transport owns an instance and reuses it. The command belongs to its
 * queue's poller, except while the conductor (control-plane) thread executes it.
 */
public final class NvmeCommand extends FusedCommands.FusableCommand {
    private final RangeCommands rangeCommands = new RangeCommands(this);
    private @Nullable NvmeQueue queue;
    private long sqeAddress;
    private int opcode;

    /** The SQE's FUSE field, which is {@link Sqe#NOT_FUSED} for most commands. */
    private int fuse;

    private long slba;
    private int blocks;

    private int status;

    /** The command-specific value in dwords 0 and 1 of the completion. */
    private long result;

    private boolean completionSuppressed;

    /**
     * Whether the command is a reservation preempt, which completes only after the volume's earlier reads and writes
     * have ended.
     */
    private boolean awaitsBarrier;

    public NvmeCommand(Command.Owner owner) {
        super(owner);
    }

    /**
     * Loads and validates the command whose SQE is at {@code address}. The SQE must stay in place until the completion
     * has been built.
     *
     * @param sglStatus the status from the transport's parsing of the command's SGL
     * @param sglLength the bytes that the SGL describes
     */
    public void prepare(NvmeQueue receivedOn, long address, int sglStatus, long sglLength) {
        queue = receivedOn;
        sqeAddress = address;
        fuse = Sqe.fuse(Memory.ALL, address);
        opcode = Sqe.opcode(Memory.ALL, address);
        slba = Sqe.slba(Memory.ALL, address);
        blocks = Sqe.blocks(Memory.ALL, address);
        result = 0;
        completionSuppressed = false;
        awaitsBarrier = false;
        reset();
        clearFusedPartner();
        expect(Direction.NONE, 0);
        status = receivedOn.receive(this, sglStatus, sglLength);
    }

    /** Sets the direction and the length in bytes of the command's data, during validation. */
    void expectData(Direction direction, int length) {
        expect(direction, length);
    }

    @Override
    public boolean failed() {
        return status != Status.SUCCESS;
    }

    @Override
    public boolean isControl() {
        return !hasChannel();
    }

    /**
     * Returns the volume's limit on bytes in flight, or null for a command that is exempt: one without a volume, a
     * fused command or a reservation command. A fused command must not wait for the capacity that its partner holds,
     * and a preempt must not wait behind the commands that it is going to abort.
     */
    @Override
    public @Nullable InflightLimit inflightLimit() {
        return !hasChannel() || isFused() || NvmCommands.isReservation(opcode)
                ? null
                : channel().inflightLimit();
    }

    @Override
    public @Nullable RateLimit rateLimit() {
        return !hasChannel() || NvmCommands.isReservation(opcode)
                ? null
                : channel().volume().rateLimit();
    }

    @Override
    public @Nullable LatencyHistogram latency() {
        return !hasChannel() ? null : channel().latency();
    }

    @Override
    public LatencyHistogram.Kind kind() {
        return opcode == Opcode.READ
                ? LatencyHistogram.Kind.READ
                : opcode == Opcode.WRITE ? LatencyHistogram.Kind.WRITE : LatencyHistogram.Kind.OTHER;
    }

    @Override
    public void execute() {
        if (!hasChannel() && queue().tryKeepAlive(this)) {
            done();
        } else if (!hasChannel()) {
            queue().sendToConductor(this);
        } else if (isFused()) {
            FusedCommands.execute(this, channel());
        } else if (NvmCommands.isReservation(opcode)) {
            queue().sendToConductor(this);
        } else {
            NvmCommands.execute(this, channel());
        }
    }

    @Override
    protected void onOutcome(Outcome outcome) {
        if (awaitsBarrier) {
            done();
        } else if (isFused()) {
            FusedCommands.onOutcome(this, channel(), outcome);
        } else {
            NvmCommands.onOutcome(this, channel(), outcome);
        }
    }

    /** Ends an executing command, and returns it to its transport. Call it on the poller. */
    void complete(int finalStatus) {
        status = finalStatus;
        done();
    }

    /** As {@link #complete(int)}, with a command-specific result. */
    void complete(int finalStatus, long finalResult) {
        result = finalResult;
        complete(finalStatus);
    }

    /**
     * Fails a command that has not started executing. The host is answered later, when the command's wait for buffers
     * or for its data ends.
     */
    void failBeforeExecution(int errorStatus) {
        status = errorStatus;
    }

    @Override
    public void abort() {
        failBeforeExecution(Status.ABORT_REQUESTED);
        queue().onCommandEnded(this);
    }

    /**
     * Cancels the command's work on the poller, or its wait for the conductor. What the conductor has begun goes on.
     */
    @Override
    public void cancel() {
        markCancelled();
        if (awaitsFusedPartner()) {
            queue().fusedCommands.cancel(this);
        } else if (queue().withdrawFromConductor(this)) {
            abort();
            done();
        } else if (!awaitsBarrier) {
            io().cancel();
        }
    }

    /** Returns whether the host must get no completion, because its controller was reset or its queue is closing. */
    public boolean isCompletionSuppressed() {
        return completionSuppressed;
    }

    /**
     * Returns whether data is sent to the host. A failed command sends none, because its buffers may still hold another
     * host's data.
     */
    public boolean returnsData() {
        return direction() == Direction.TO_HOST && !failed();
    }

    /** Writes the completion queue entry at {@code address}, and adds a failure to the controller's error log. */
    public void putCompletion(long address) {
        if (failed()) {
            queue().logFailure(this, status);
        }
        queue().putCompletion(address, result, cid(), status);
    }

    /**
     * Returns whether this is a Write to a store in memory. Only the poller reads such a command's data, so the data
     * needs no alignment and may be moved while the command waits.
     */
    public boolean isWriteToMemory() {
        return hasChannel()
                && opcode == Opcode.WRITE
                && channel().volume().store().isInMemory();
    }

    /**
     * Returns whether the completion would carry only success, with no result and no SQ head pointer. A transport may
     * then leave it out.
     */
    public boolean canOmitCompletion() {
        return !failed() && result == 0 && !queue().hasFlowControl();
    }

    /** Lets an ended command's queue be collected. */
    public void forgetQueue() {
        queue = null;
        clearFusedPartner();
    }

    NvmeQueue queue() {
        return requireNonNull(queue);
    }

    RangeCommands rangeCommands() {
        return rangeCommands;
    }

    long sqeAddress() {
        return sqeAddress;
    }

    int opcode() {
        return opcode;
    }

    int fuse() {
        return fuse;
    }

    boolean isFused() {
        return fuse != Sqe.NOT_FUSED;
    }

    int cid() {
        return Sqe.cid(Memory.ALL, sqeAddress);
    }

    int nsid() {
        return Sqe.nsid(Memory.ALL, sqeAddress);
    }

    long slba() {
        return slba;
    }

    int blocks() {
        return blocks;
    }

    /** Returns the number of ranges of a Copy or Dataset Management command: the zero-based NR field plus 1. */
    int rangeCount() {
        int nr = opcode == Opcode.COPY
                ? LbaRanges.copyNr(Memory.ALL, sqeAddress)
                : LbaRanges.dsmNr(Memory.ALL, sqeAddress);
        return nr + 1;
    }

    /** Returns whether the command has the Force Unit Access bit. */
    boolean fua() {
        return Sqe.fua(Memory.ALL, sqeAddress);
    }

    @Override
    protected Executor conductor() {
        return queue().service.conductor;
    }

    @Override
    protected Executor poller() {
        return queue().pollerExecutor;
    }

    @Override
    protected void resumeOnPoller() {
        queue().onCommandEnded(this);
        queue().onReturnedFromConductor(this);
        if (awaitsBarrier) {
            io().on(channel(), null).barrier();
        } else {
            done();
        }
    }

    // The remaining methods run on the conductor (control-plane) thread.

    @Override
    protected void executeOnConductor() {
        queue().service.execute(this);
    }

    /** Returns a view of the SQE. It allocates, so pollers use {@link #sqeAddress} instead. */
    MemorySegment sqe() {
        return Memory.view(sqeAddress, Sqe.LENGTH);
    }

    /** Takes the reply's status, result and data, and returns the command to its poller. */
    void finish(CommandReply reply) {
        status = reply.status();
        result = reply.result();
        if (!failed() && reply.length() != length()) {
            status = Status.DATA_SGL_LENGTH_INVALID;
        }
        if (returnsData()) {
            requireNonNull(data()).fillFrom(reply.data());
        }
        returnToPoller();
    }

    /**
     * As {@link #finish}, for a reservation preempt. The host gets the reply only when the volume's earlier writes have
     * ended.
     */
    void finishAfterBarrier(CommandReply reply) {
        awaitsBarrier = true;
        finish(reply);
    }

    /** Returns the command to its poller, which releases it without answering the host. */
    void finishWithoutCompletion() {
        completionSuppressed = true;
        finish(CommandReply.error(Status.INTERNAL_ERROR));
    }
}
