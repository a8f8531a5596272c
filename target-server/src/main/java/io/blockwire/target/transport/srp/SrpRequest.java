package io.blockwire.target.transport.srp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.scsi.ScsiCommand;
import io.blockwire.target.scsi.ScsiTask;
import io.blockwire.target.transport.rdma.RdmaTransfer;
import io.blockwire.target.transport.rdma.RemoteBuffer;
import io.blockwire.target.transport.request.Request;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;
import io.blockwire.wire.srp.SrpDataBuffer;
import io.blockwire.wire.srp.SrpIu;
import org.jspecify.annotations.Nullable;

/**
 * One exchange on an SRP channel: a SCSI command, or a {@link ControlIu}. The host's information unit (IU), with its
 * descriptors or immediate data, stays in the receive buffer that it arrived in. The channel's poller owns it.
 */
final class SrpRequest extends Request<SrpRequest> implements ScsiTask.TransportCallbacks, RemoteBuffer.DescriptorList {
    static final int RESPONSE_BYTES = SrpIu.RESPONSE_LENGTH + Sense.MAX_LENGTH;

    final ScsiTask task = new ScsiTask(this, this);
    final ControlIu controlIu;
    final RdmaTransfer transfer = new RdmaTransfer();

    /** The address of the response buffer: {@link #RESPONSE_BYTES} bytes of registered memory. */
    final long response;

    private final SrpConnection channel;
    private final ScsiCommand scsi = task.command();
    private final SrpDataBuffer buffer = new SrpDataBuffer(Memory.ALL);
    private final Segment immediateData = new Segment();

    // The addresses of the two pieces of the receive buffer.
    private long head;
    private long page;

    private long arrival;
    private boolean isScsi;
    private int nextDescriptor;

    SrpRequest(SrpConnection channel, long response) {
        this.channel = channel;
        this.response = response;
        controlIu = new ControlIu(this, channel);
    }

    @Override
    public Command command() {
        return isScsi ? scsi : controlIu;
    }

    @Override
    protected SrpRequest self() {
        return this;
    }

    /** Begins a new IU. {@code number} is its position in the channel's order of arrival. */
    void onArrival(long headAddress, long pageAddress, long number) {
        head = headAddress;
        page = pageAddress;
        arrival = number;
    }

    long head() {
        return head;
    }

    long arrival() {
        return arrival;
    }

    int lun() {
        return Lun.decode(BigEndian.get64(Memory.ALL, head + SrpIu.LUN));
    }

    private long tag() {
        return BigEndian.get64(Memory.ALL, head + SrpIu.TAG);
    }

    boolean is(ControlIu.Reply reply) {
        return !isScsi && controlIu.reply() == reply;
    }

    void startControl(ControlIu.Reply reply) {
        isScsi = false;
        controlIu.begin(reply);
        channel.admit(this);
    }

    /** Returns what is wrong with an SRP_CMD, or null. It moves any immediate data to the start of the page. */
    @Nullable
    String parseCommand(int length) {
        String fault = buffer.parse(head, page, length, channel.immediateOffset);
        if (fault == null && buffer.isImmediate() && channel.immediateOffset > SrpDataBuffer.HEAD_LENGTH) {
            Memory.copy(page + channel.immediateOffset - SrpDataBuffer.HEAD_LENGTH, page, buffer.bytes());
        }
        return fault;
    }

    void addToTaskSet() {
        isScsi = true;
        channel.taskSet.add(task, lun(), tag(), arrival, SrpIu.isOrdered(Memory.ALL, head));
    }

    @Override
    public boolean awaitsData() {
        return false;
    }

    /**
     * Validates the SCSI command, and passes it to the channel. No command is bidirectional, so one with both buffers
     * fails. A write with immediate data executes from the receive buffer, and needs no pool buffers.
     */
    @Override
    public void start(boolean aborted) {
        Command.Direction withoutDataIn = buffer.isDataOut() ? Command.Direction.FROM_HOST : Command.Direction.NONE;
        Command.Direction withDataIn = buffer.isDataOut() ? null : Command.Direction.TO_HOST;
        Command.Direction direction = buffer.isDataIn() ? withDataIn : withoutDataIn;
        scsi.prepare(
                channel.control.nexusConnection(), head + SrpIu.CDB, direction, direction == null ? 0 : buffer.bytes());
        if (aborted && !scsi.failed()) {
            scsi.abort();
        }
        if (buffer.isImmediate() && scsi.isFromHost() && scsi.length() <= Limits.SRP_IMMEDIATE_DATA) {
            scsi.attach(immediateData.set(page, scsi.length(), null));
        }
        nextDescriptor = 0;
        transfer.host().setList(this, buffer.descriptors());
        channel.admit(this);
    }

    @Override
    public void drop() {
        startControl(ControlIu.Reply.NONE);
    }

    /** No transfer is as long as 2 GiB, so a longer descriptor can be cut to that. */
    @Override
    public void loadNext(RemoteBuffer host) {
        int index = nextDescriptor++;
        host.load(buffer.address(index), buffer.key(index), (int) Math.min(buffer.length(index), Integer.MAX_VALUE));
    }

    /**
     * Copies immediate data to the command's buffers, or prepares to read the data. Returns whether RDMA Reads follow.
     */
    boolean prepareFetch() {
        if (buffer.isImmediate()) {
            Memory.copy(page, requireNonNull(scsi.data()).address(), scsi.roundBytes());
            return false;
        }
        transfer.prepare(scsi.data(), 0, scsi.roundBytes());
        return scsi.roundBytes() > 0;
    }

    /** Prepares the RDMA Writes of any data for the host. Returns false if the host gets no response. */
    boolean prepareResponse() {
        transfer.prepare(command().data(), 0, isScsi && scsi.isToHost() ? scsi.roundBytes() : 0);
        return !task.isAborted() && !is(ControlIu.Reply.NONE);
    }

    /** Builds the IU for the host at {@link #response}, and returns its length. */
    int putResponse(int credits) {
        if (is(ControlIu.Reply.CREDIT_REQUEST)) {
            SrpIu.putCommon(Memory.ALL, response, SrpIu.CRED_REQ, credits, 0);
            return SrpIu.COMMON_LENGTH;
        }
        SrpIu.putCommon(Memory.ALL, response, SrpIu.RSP, credits, tag());
        if (!isScsi) {
            return SrpIu.putResponseCode(Memory.ALL, response, controlIu.responseCode());
        }
        int senseLength =
                scsi.status() == ScsiStatus.CHECK_CONDITION ? scsi.putSense(response + SrpIu.RESPONSE_LENGTH) : 0;
        boolean dataOut = scsi.residualDirection() == Command.Direction.FROM_HOST;
        return SrpIu.putStatus(Memory.ALL, response, scsi.status(), senseLength, scsi.residual(), dataOut);
    }
}
