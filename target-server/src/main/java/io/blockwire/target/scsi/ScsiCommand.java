package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.VolumeCommand;
import io.blockwire.target.telemetry.LatencyHistogram;
import io.blockwire.target.volume.Outcome;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One SCSI command, from its CDB to its status (SAM-5, "SCSI command model"). It belongs to its connection's poller,
 * except while the conductor (control-plane) thread executes it, and is reused for later commands.
 *
 * <p>The length of its chain of data buffers may differ from the amount of data that it transfers. The chain is longer
 * if the command needs scratch space, as WRITE SAME does. The chain is shorter if the transfer exceeds
 * {@link Limits#MAX_TRANSFER}, and the command then takes several rounds. Each round moves {@link #roundBytes} bytes,
 * which lie at {@link #bufferOffset} in the host's buffer and at the start of the chain.
 */
public final class ScsiCommand extends VolumeCommand {
    private final ScsiTask task;
    private final Cdb cdb = new Cdb();
    private final BlockCursor cursor = new BlockCursor();

    // Views of the two halves of a COMPARE AND WRITE's data.
    private final Segment firstHalf = new Segment();
    private final Segment secondHalf = new Segment();

    private @Nullable NexusConnection connection;
    private int lun;
    private @Nullable LogicalUnit unit;

    /**
     * The command's type. It is TEST UNIT READY until the CDB is known to be valid, so that a rejected command is
     * treated as doing no I/O.
     */
    private CommandType type = CommandType.TEST_UNIT_READY;

    /**
     * The job of an EXTENDED COPY, once the conductor (control-plane) thread has accepted its parameter list; otherwise
     * null.
     */
    private @Nullable CopyJob copyJob;

    private int status;
    private int sense;

    /** The index of the invalid CDB byte, the offset of a miscompare, or {@link Sense#NO_DETAIL}. */
    private int senseDetail;

    // The direction and length of the transfer that the host expects (its buffer), as the transport reports them.
    private Direction bufferDirection = Direction.NONE;
    private long bufferBytes;

    // The transfer that the CDB calls for. The residual is its difference from the host's buffer.
    private Direction requiredDirection = Direction.NONE;
    private long requiredBytes;

    /** The number of bytes that the command transfers, over all rounds (parts) of the transfer. */
    private int totalBytes;

    private int bufferOffset;

    ScsiCommand(Command.Owner owner, ScsiTask task) {
        super(owner);
        this.task = task;
    }

    // Validation and planning, on the poller.

    /** Lets an ended command's nexus be collected. */
    public void forgetNexus() {
        connection = null;
    }

    /** Sets the LUN when the command arrives. Task management needs the LUN before {@link #prepare} runs. */
    void setLun(int number) {
        lun = number;
    }

    /**
     * Loads the CDB at {@code cdbAddress}, validates the command and plans its data transfer. An invalid command has
     * {@link #failed} afterwards, and must not be executed.
     *
     * @param direction the direction of the host's buffer, or null if the transport has found the buffer invalid
     * @param hostBufferBytes the length of the host's buffer
     */
    public void prepare(NexusConnection sender, long cdbAddress, @Nullable Direction direction, long hostBufferBytes) {
        load(sender, cdbAddress, direction, hostBufferBytes);
        CommandType identified = CommandChecks.identify(this, direction != null);
        if (identified != null) {
            type = identified;
            CommandChecks.checkAccess(this);
        }
        if (!failed()) {
            CommandChecks.planData(this);
        }
    }

    /** Loads a command that the target has no memory for. It is not validated, and so reports no unit attention. */
    public void prepareRefused(NexusConnection sender, long cdbAddress, long hostBufferBytes, int refusal) {
        load(sender, cdbAddress, Direction.NONE, hostBufferBytes);
        failWithStatus(refusal);
    }

    private void load(NexusConnection sender, long cdbAddress, @Nullable Direction direction, long hostBufferBytes) {
        reset();
        connection = sender;
        unit = sender.nexus().unit(lun);
        cdb.load(Memory.ALL, cdbAddress);
        type = CommandType.TEST_UNIT_READY;
        copyJob = null;
        status = ScsiStatus.GOOD;
        bufferDirection = direction == null ? Direction.NONE : direction;
        bufferBytes = hostBufferBytes;
        bufferOffset = 0;
        cursor.beginRound();
        plan(Direction.NONE, 0, 0);
    }

    /** Returns the length of the host's buffer, or 0 if the buffer is not for that direction. */
    long hostBufferBytes(Direction direction) {
        return direction == bufferDirection ? bufferBytes : 0;
    }

    /**
     * Declares that the CDB calls for a transfer of {@code bytes}, and that the command needs {@code chainBytes} of
     * buffer space in the target. Only as much is transferred as fits the host's buffer.
     */
    void plan(Direction direction, long bytes, int chainBytes) {
        requiredDirection = direction;
        requiredBytes = bytes;
        totalBytes = (int) Math.min(Math.min(bytes, hostBufferBytes(direction)), Limits.SCSI_TRANSFER);
        expect(direction, chainBytes);
    }

    /** Plans a reply that is never longer than {@code maxReplyBytes}, however large the CDB's allocation length is. */
    void planReply(long allocationLength, int maxReplyBytes) {
        long bytes = Math.min(allocationLength, maxReplyBytes);
        plan(Direction.TO_HOST, bytes, (int) Math.min(bytes, hostBufferBytes(Direction.TO_HOST)));
    }

    /** Plans a transfer of whole blocks, split into rounds (parts) of at most {@link Limits#MAX_TRANSFER} bytes. */
    void planBlocks(Direction direction, long bytes) {
        plan(direction, bytes, 0);
        planRound();
    }

    private void planRound() {
        long bytesLeft = Memory.alignUp(totalBytes - bufferOffset, blockSize());
        expect(requiredDirection, (int) Math.min(bytesLeft, Limits.MAX_TRANSFER));
    }

    @Override
    public boolean hasMoreRounds() {
        return !failed() && totalBytes - bufferOffset > length();
    }

    @Override
    public void nextRound() {
        bufferOffset += length();
        cursor.beginRound();
        planRound();
        if (isCancelled()) {
            abort();
        }
    }

    // What the transport needs for the data transfer and the response.

    /** Returns the byte offset, in the host's buffer, of the current round (part) of the transfer. */
    public int bufferOffset() {
        return bufferOffset;
    }

    /**
     * Returns the number of bytes in the current round (part) of the transfer. That is 0 for a failed command, because
     * its buffers may still hold another host's data.
     */
    public int roundBytes() {
        return failed() ? 0 : Math.min(totalBytes - bufferOffset, length());
    }

    /** Returns the residual in bytes: positive if the host's buffer was too short, and negative if it was too long. */
    public long residual() {
        long usable = hostBufferBytes(requiredDirection);
        return requiredBytes > usable ? requiredBytes - usable : requiredBytes - bufferBytes;
    }

    /** Returns the direction of the transfer that the {@link #residual} is about. */
    public Direction residualDirection() {
        return residual() > 0 ? requiredDirection : bufferDirection;
    }

    /** Returns the {@link ScsiStatus}. */
    public int status() {
        return status;
    }

    /** Writes the sense data of a CHECK CONDITION, and returns its length. */
    public int putSense(long address) {
        boolean descriptors = unit != null && unit.usesDescriptorSense() && !Sense.requiresFixedFormat(sense);
        return Sense.put(Memory.ALL, address, sense, senseDetail, descriptors);
    }

    // What the checks and the command implementations read.

    ScsiTask task() {
        return task;
    }

    Cdb cdb() {
        return cdb;
    }

    CommandType type() {
        return type;
    }

    NexusConnection connection() {
        return requireNonNull(connection);
    }

    Nexus nexus() {
        return connection().nexus();
    }

    int lun() {
        return lun;
    }

    /** Returns whether the host sees a logical unit under the command's LUN. */
    boolean hasUnit() {
        return unit != null;
    }

    LogicalUnit unit() {
        return requireNonNull(unit);
    }

    BlockCursor cursor() {
        return cursor;
    }

    int blockSize() {
        return 1 << channel().blockShift();
    }

    /**
     * Returns the address of the command's first data buffer, which holds all of a parameter list or COMPARE AND WRITE
     * data.
     */
    long dataAddress() {
        return requireNonNull(data()).address();
    }

    /** Returns the first half of a COMPARE AND WRITE's data, as a buffer chain of one segment. */
    Segment firstHalf() {
        return firstHalf.set(dataAddress(), length() / 2, null);
    }

    /** Returns the second half of a COMPARE AND WRITE's data, as a buffer chain of one segment. */
    Segment secondHalf() {
        return secondHalf.set(dataAddress() + length() / 2, length() / 2, null);
    }

    // Failures. These methods only set the status; they do not complete the command.

    /** Sets CHECK CONDITION with that {@link Sense} code. */
    void fail(int senseCode) {
        fail(senseCode, Sense.NO_DETAIL);
    }

    /** Sets CHECK CONDITION. {@code detail} is the index of the invalid CDB byte, or the offset of a miscompare. */
    void fail(int senseCode, int detail) {
        failWithStatus(ScsiStatus.CHECK_CONDITION);
        sense = senseCode;
        senseDetail = detail;
    }

    /**
     * Fails the command before it executes, because some of its data was lost or damaged. The host will send the
     * command again.
     */
    public void failForLostData() {
        fail(Sense.PROTOCOL_SERVICE_CRC_ERROR);
    }

    void failWithStatus(int failureStatus) {
        status = failureStatus;
        requiredBytes = 0;
    }

    /**
     * Fails the command because the host's buffer does not suit a transfer of {@code bytes}. The response's residual
     * count shows the difference.
     */
    void failForBufferLength(Direction direction, long bytes) {
        fail(Sense.INVALID_FIELD_IN_INFORMATION_UNIT);
        requiredDirection = direction;
        requiredBytes = bytes;
    }

    @Override
    public void abort() {
        failWithStatus(ScsiStatus.TASK_ABORTED);
    }

    @Override
    public boolean failed() {
        return status != ScsiStatus.GOOD;
    }

    // What the limits on commands in flight, and the statistics, need to know.

    @Override
    public boolean isControl() {
        return type.runsOnConductor();
    }

    /**
     * Returns the limit on bytes in flight that applies to the command, or null if the command has no volume or runs on
     * the conductor (control-plane) thread. TEST UNIT READY is exempt too, because hosts test their paths with it, and
     * a stalled disk must not delay that test.
     */
    @Override
    public @Nullable InflightLimit inflightLimit() {
        if (!hasChannel() || isControl() || type == CommandType.TEST_UNIT_READY) {
            return null;
        }
        return type == CommandType.EXTENDED_COPY
                ? connection().copyInflightLimit()
                : channel().inflightLimit();
    }

    @Override
    public @Nullable RateLimit rateLimit() {
        return inflightLimit() == null ? null : channel().volume().rateLimit();
    }

    @Override
    public @Nullable LatencyHistogram latency() {
        return inflightLimit() == null ? null : channel().latency();
    }

    @Override
    public LatencyHistogram.Kind kind() {
        return type == CommandType.READ
                ? LatencyHistogram.Kind.READ
                : type == CommandType.WRITE ? LatencyHistogram.Kind.WRITE : LatencyHistogram.Kind.OTHER;
    }

    @Override
    public long bytes() {
        return totalBytes;
    }

    @Override
    public boolean isLaterRound() {
        return bufferOffset > 0;
    }

    // Execution, on the poller.

    @Override
    public void execute() {
        if (isControl() || type == CommandType.EXTENDED_COPY) {
            connection().controlQueueFor(type).submit(controlEntry());
        } else {
            BlockCommands.execute(this);
        }
    }

    @Override
    protected void onOutcome(Outcome outcome) {
        if (copyJob != null) {
            copyJob.onOutcome(this, outcome);
        } else {
            BlockCommands.onOutcome(this, outcome);
        }
    }

    /**
     * Ends the execution of the command, or of the current round (part) of a long transfer. A cancelled command is
     * aborted here if it has more rounds.
     */
    void complete() {
        if (isCancelled() && hasMoreRounds()) {
            abort();
        }
        done();
    }

    @Override
    public void cancel() {
        markCancelled();
        if (connection().controlQueueFor(type).withdraw(controlEntry())) {
            abort();
            done();
        } else {
            io().cancel();
        }
    }

    @Override
    protected Executor conductor() {
        return nexus().service().conductor();
    }

    @Override
    protected Executor poller() {
        return connection().handle().pollerExecutor();
    }

    @Override
    protected void resumeOnPoller() {
        controlEntry().finish();
        if (copyJob != null) {
            copyJob.advance(this);
        } else {
            done();
        }
    }

    // Execution, on the conductor (control-plane) thread. Each reply method returns the command to its poller.

    @Override
    protected void executeOnConductor() {
        ControlCommands.execute(this);
    }

    /** Returns a copy of the parameter list that the host has sent. */
    MemorySegment parameterList() {
        MemorySegment list = StructFields.zeroed(totalBytes);
        if (totalBytes > 0) {
            requireNonNull(data()).copyTo(list);
        }
        return list;
    }

    /** Gives an EXTENDED COPY the job that its poller runs after {@link #reply()}. */
    void attachCopyJob(CopyJob job) {
        copyJob = job;
    }

    /** Replies with parameter data, of which the host gets no more than the CDB's allocation length. */
    void reply(MemorySegment data) {
        requiredBytes = Math.min(requiredBytes, data.byteSize());
        totalBytes = (int) Math.min(totalBytes, requiredBytes);
        if (length() > 0) {
            requireNonNull(data()).fillFrom(data);
        }
        reply();
    }

    /** Replies with the status that the command has now. */
    void reply() {
        returnToPoller();
    }

    void replyError(int senseCode) {
        fail(senseCode);
        reply();
    }

    /** Replies with INVALID FIELD IN CDB, and points at the CDB byte with that index. */
    void replyInvalidField(int index) {
        fail(Sense.INVALID_FIELD_IN_CDB, index);
        reply();
    }
}
