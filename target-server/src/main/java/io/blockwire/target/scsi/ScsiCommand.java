package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.admission.RateLimit;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ControlQueue;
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
 * One SCSI command, from its CDB to its status.
 *
 * <p>Its chain is not the measure of what crosses the wire. The chain may be longer, as room to work in, or shorter,
 * and the command then takes several rounds. In each, {@link #transfer} bytes move, which lie at {@link #offset} in the
 * host's buffer and at the start of the chain.
 */
public final class ScsiCommand extends VolumeCommand {
    final Cdb cdb = new Cdb();
    final ScsiTask task;
    /** Views of the two halves of a COMPARE AND WRITE's data. */
    final Segment firstHalf = new Segment();

    final Segment secondHalf = new Segment();

    CommandKind kind = CommandKind.TEST_UNIT_READY;
    int lun;

    @Nullable
    LogicalUnit unit;

    /** Of a command with several steps: the next byte of the volume, the bytes after that, and the steps done. */
    long position;

    long remaining;
    int steps;

    @Nullable
    CopyJob copy;

    private @Nullable Nexus nexus;
    private int status;
    private int sense;
    private int detail;
    /** The size of the host's buffer, and which way that is meant for. */
    private long expected;

    private Direction offered = Direction.NONE;
    /** The bytes that the CDB calls for, and which way. */
    private long wanted;

    private Direction needed = Direction.NONE;
    /** The bytes that cross the wire in all rounds. */
    private int total;

    private int offset;

    ScsiCommand(Command.Owner owner, ScsiTask task) {
        super(owner);
        this.task = task;
    }

    /** This comes first, when it arrives. */
    void setLun(int number) {
        lun = number;
    }

    /**
     * Validates the command whose CDB is at {@code cdbAddress}.
     *
     * @param way what the host's buffer is for; null if the transport found that to be nonsense
     */
    public void prepare(Nexus on, long cdbAddress, @Nullable Direction way, long bufferBytes) {
        nexus = on;

        cdb.load(Memory.ALL, cdbAddress);
        kind = CommandKind.TEST_UNIT_READY;

        copy = null;
        reset();
        status = ScsiStatus.GOOD;
        offered = way == null ? Direction.NONE : way;
        expected = bufferBytes;
        offset = 0;
        steps = 0;
        plan(Direction.NONE, 0, 0);
        CommandChecks.prepare(this, way != null);
    }

    /** The room that the host has given for data that goes that way. */
    long room(Direction way) {
        return way == offered ? expected : 0;
    }

    /** The CDB calls for {@code bytes}, of which what the host has room for will move, through a chain of that size. */
    void plan(Direction way, long bytes, int chainBytes) {
        needed = way;
        wanted = bytes;
        total = (int) Math.min(Math.min(bytes, room(way)), Limits.SCSI_TRANSFER);
        expect(way, chainBytes);
    }

    /** As {@link #plan}, for data of which there is at most {@code most}, however much the CDB allows. */
    void planUpTo(long allowed, int most) {
        long bytes = Math.min(allowed, most);
        plan(Direction.TO_HOST, bytes, (int) Math.min(bytes, room(Direction.TO_HOST)));
    }

    /** As {@link #plan}, for whole blocks, in as many rounds as they need. */
    void planBlocks(Direction way, long bytes) {
        plan(way, bytes, 0);
        expectRound();
    }

    private void expectRound() {
        long blocks = Memory.alignUp(total - offset, 1L << channel().blockShift());
        expect(needed, (int) Math.min(blocks, Limits.MAX_TRANSFER));
    }

    @Override
    public boolean hasMoreRounds() {
        return !failed() && total - offset > length();
    }

    @Override
    public void nextRound() {
        offset += length();
        steps = 0;
        expectRound();
        if (isCancelled()) {
            abort();
        }
    }

    public int offset() {
        return offset;
    }

    /** A failed command's data never goes to the host: the chain may hold anyone's bytes. */
    public int transfer() {
        return failed() ? 0 : Math.min(total - offset, length());
    }

    /** What the host's buffer lacked, or, negated, what it had to spare. */
    public long residual() {
        return wanted > room(needed) ? wanted - room(needed) : wanted - expected;
    }

    public int status() {
        return status;
    }

    /** Writes the sense data of a CHECK CONDITION, and returns its length. */
    public int putSense(long address) {
        boolean descriptors = unit != null && unit.descriptorSense && !Sense.requiresFixedFormat(sense);
        return Sense.put(Memory.ALL, address, sense, detail, descriptors);
    }

    Nexus nexus() {
        return requireNonNull(nexus);
    }

    LogicalUnit unit() {
        return requireNonNull(unit);
    }

    /** Its chain's first segment, which has all of any parameter list. */
    long address() {
        return requireNonNull(data()).address();
    }

    void fail(int code) {
        fail(code, Sense.NO_DETAIL);
    }

    void fail(int code, int where) {
        failWith(ScsiStatus.CHECK_CONDITION);
        sense = code;
        detail = where;
    }

    /** Fails it before it is executed: some of its data was lost on the way. The host sends it again. */
    public void failData() {
        fail(Sense.PROTOCOL_SERVICE_CRC_ERROR);
    }

    void failWith(int badStatus) {
        status = badStatus;
        wanted = 0;
    }

    /** The host's buffer cannot serve for those bytes. The residual tells it by how much. */
    void failBuffer(Direction way, long bytes) {
        fail(Sense.INVALID_FIELD_IN_INFORMATION_UNIT);
        needed = way;
        wanted = bytes;
    }

    @Override
    public boolean failed() {
        return status != ScsiStatus.GOOD;
    }

    @Override
    public boolean isControl() {
        return kind.place != CommandKind.Place.POLLER;
    }

    /** A host tests a path with TEST UNIT READY, which a stalled disk must not hold up. */
    @Override
    public @Nullable InflightLimit inflightLimit() {
        if (!hasChannel() || isControl() || kind == CommandKind.TEST_UNIT_READY) {
            return null;
        }
        return kind == CommandKind.EXTENDED_COPY
                ? nexus().copyBacklog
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
        return kind == CommandKind.READ
                ? LatencyHistogram.Kind.READ
                : kind == CommandKind.WRITE ? LatencyHistogram.Kind.WRITE : LatencyHistogram.Kind.OTHER;
    }

    @Override
    public long bytes() {
        return total;
    }

    @Override
    public boolean isLaterRound() {
        return offset > 0;
    }

    @Override
    public void execute() {
        if (isControl() || kind == CommandKind.EXTENDED_COPY) {
            controlQueue().submit(controlEntry());
        } else {
            BlockCommands.execute(this);
        }
    }

    /** Ends it, or its round, on its poller. */
    void complete() {
        if (isCancelled() && hasMoreRounds()) {
            abort();
        }
        done();
    }

    @Override
    public void abort() {
        failWith(ScsiStatus.TASK_ABORTED);
    }

    @Override
    public void cancel() {
        markCancelled();
        if (controlQueue().withdraw(controlEntry())) {
            abort();
            done();
        } else {
            io().cancel();
        }
    }

    private ControlQueue controlQueue() {
        return kind.changesReservations() ? nexus().reservationCommands : nexus().controlCommands;
    }

    @Override
    protected void onOutcome(Outcome outcome) {
        BlockCommands.onOutcome(this, outcome);
    }

    @Override
    protected Executor conductor() {
        return nexus().service.conductor;
    }

    @Override
    protected Executor poller() {
        return nexus().connection.pollerExecutor();
    }

    @Override
    protected void resumeOnPoller() {
        controlEntry().finish();
        if (copy != null) {
            copy.advance(this);
        } else {
            done();
        }
    }

    // The rest is for the control plane. Each reply hands the command back to its poller.

    @Override
    protected void executeOnConductor() {
        ControlCommands.execute(this);
    }

    /** A copy of what the host has sent. */
    MemorySegment parameters() {
        MemorySegment list = StructFields.zeroed(total);
        if (total > 0) {
            requireNonNull(data()).copyTo(list);
        }
        return list;
    }

    /** The data is cut to the CDB's allocation length. */
    void reply(MemorySegment data) {
        wanted = Math.min(wanted, data.byteSize());
        total = (int) Math.min(total, wanted);
        if (length() > 0) {
            requireNonNull(data()).fillFrom(data);
        }
        reply();
    }

    void reply() {
        returnToPoller();
    }

    void replyError(int code) {
        fail(code);
        reply();
    }

    void replyInvalidField(int index) {
        fail(Sense.INVALID_FIELD_IN_CDB, index);
        reply();
    }
}
