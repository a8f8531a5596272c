package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.VolumeCommand;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.volume.Outcome;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One NVMe command, from its capsule to its completion. */
public final class NvmeCommand extends VolumeCommand {

    private @Nullable NvmeQueue queue;
    private int opcode;
    long sqe;
    int status;
    long result;

    private boolean silent;

    /** Of a command with a list: the range that it is at, and the block that this is copied to. */
    int range;

    long destination;

    /** Of a fused command: which one it is, the other one, and whether it has its data and waits for that. */
    int fuse;

    @Nullable
    NvmeCommand partner;

    boolean parked;

    /** Of a preempt: it completes only once the writes from before it have ended. */
    private boolean fences;

    public NvmeCommand(Command.Owner owner) {
        super(owner);
    }

    /**
     * Validates the command at {@code sqeAddress}, which stays in place until its response is built.
     *
     * @param sglStatus the transport's verdict on the command's SGL
     * @param sglLength the bytes that the SGL describes
     */
    public void prepare(NvmeQueue on, long sqeAddress, int sglStatus, long sglLength) {
        queue = on;
        sqe = sqeAddress;
        fuse = Sqe.fuse(Memory.ALL, sqe);
        opcode = Sqe.opcode(Memory.ALL, sqe);
        result = 0;
        silent = false;
        reset();
        fences = false;

        partner = null;
        expect(Direction.NONE, 0);
        status = on.admit(this, sglStatus, sglLength);
    }

    void expectData(Direction direction, int length) {
        expect(direction, length);
    }

    NvmeQueue queue() {
        return requireNonNull(queue);
    }

    @Override
    public boolean failed() {
        return status != Status.SUCCESS;
    }

    @Override
    public boolean isControl() {
        return !hasChannel();
    }

    /** Half of a fused pair must not wait for room that the other half takes up, nor a preempt for its victim. */
    @Override
    public @Nullable InflightLimit inflightLimit() {
        return !hasChannel() || fuse != 0 || NvmCommands.isReservation(opcode())
                ? null
                : channel().inflightLimit();
    }

    @Override
    public @Nullable RateLimit rateLimit() {
        return !hasChannel() || NvmCommands.isReservation(opcode())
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
        } else if (fuse != 0) {
            FusedCommands.execute(this, channel());
        } else if (NvmCommands.isReservation(opcode())) {
            queue().sendToConductor(this);
        } else {
            NvmCommands.execute(this, channel());
        }
    }

    @Override
    protected void onOutcome(Outcome outcome) {
        if (fences) {
            done();
        } else if (fuse != 0) {
            FusedCommands.onOutcome(this, channel(), outcome);
        } else {
            NvmCommands.onOutcome(this, channel(), outcome);
        }
    }

    /** Ends it on its poller. */
    void complete(int finalStatus) {
        status = finalStatus;
        done();
    }

    @Override
    public boolean awaitsFusedPartner() {
        return parked;
    }

    @Override
    public void abort() {
        status = Status.ABORT_REQUESTED;
        queue().onAnswered(this);
    }

    @Override
    public void cancel() {
        markCancelled();
        if (parked) {
            queue().fusedCommands.cancel(this);
        } else if (!fences) {
            io().cancel();
        }
    }

    /** Whether the command was aborted in a way that the host must get no completion for. */
    public boolean isSilent() {
        return silent;
    }

    /** Whether its data goes to the host. A failed command's never does: the buffer may hold anyone's bytes. */
    public boolean returnsData() {
        return direction() == Direction.TO_HOST && !failed();
    }

    public void putCompletion(long address) {
        if (failed()) {
            queue().logFailure(this);
        }
        queue().putCompletion(address, result, cid(), status);
    }

    /** Whether its data is only ever read by its poller, so that it needs no alignment and can be moved meanwhile. */
    public boolean isWriteToMemory() {
        return hasChannel()
                && opcode() == Opcode.WRITE
                && channel().volume().store().isInMemory();
    }

    /** Whether its completion would tell the host nothing but that it succeeded. */
    public boolean hasPlainCompletion() {
        return !failed() && result == 0 && !queue().hasFlowControl();
    }

    int opcode() {
        return opcode;
    }

    int cid() {
        return Sqe.cid(Memory.ALL, sqe);
    }

    int nsid() {
        return Sqe.nsid(Memory.ALL, sqe);
    }

    int dword(int index) {
        return Sqe.dword(Memory.ALL, sqe, index);
    }

    long slba() {
        return Sqe.slba(Memory.ALL, sqe);
    }

    int blocks() {
        return Sqe.blocks(Memory.ALL, sqe);
    }

    /** How many ranges the list of a Copy or Dataset Management has. */
    int ranges() {
        return (dword(opcode() == Opcode.COPY ? 12 : 10) & 0xFF) + 1;
    }

    boolean forcesUnitAccess() {
        return (dword(12) & Sqe.FUA) != 0;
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
        queue().onAnswered(this);
        queue().onControlCommandDone(this);
        if (fences) {
            io().on(channel(), null).barrier();
        } else {
            done();
        }
    }

    // The rest is for the control plane.

    @Override
    protected void executeOnConductor() {
        queue().service.execute(this);
    }

    MemorySegment entry() {
        return Memory.view(sqe, Sqe.LENGTH);
    }

    /** Hands the command back to its poller. */
    void finish(Reply reply) {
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

    /** As {@link #finish}, for a preempt. The host gets the reply only when the volume's earlier writes have ended. */
    void finishAfterBarrier(Reply reply) {
        fences = true;
        finish(reply);
    }

    void abortSilently() {
        silent = true;
        finish(Reply.error(Status.INTERNAL_ERROR));
    }
}
