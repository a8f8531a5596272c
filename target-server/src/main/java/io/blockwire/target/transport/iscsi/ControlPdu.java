package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ControlQueue;
import io.blockwire.target.core.TransportCommand;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.LoginStatus;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/**
 * An iSCSI request that is not a SCSI command, with the fields of its reply: Login, Text, Logout, NOP-Out or Task
 * Management (RFC 7143, 11). It belongs to the session's poller, except while the conductor (control-plane) thread
 * handles it.
 */
final class ControlPdu extends TransportCommand {
    /** The value of {@link #opcode} for a request that gets no reply. */
    static final int NO_REPLY = -1;

    /** The Target Transfer Tag of the target's pings. Any value but the reserved one asks the host to answer. */
    private static final int PING_TAG = 1;

    final IscsiTask task;

    // Created once, so that the poller allocates nothing to pass a request to the conductor thread and back.
    final ControlQueue.Entry controlEntry;
    final Runnable sendToConductor;
    private final Runnable backOnPoller = this::done;

    private int opcode;
    private int flags;
    private int responseCode;
    private int transferTag;
    private long data;
    private int dataLength;
    private LoginStatus loginStatus = LoginStatus.SUCCESS;
    private int tsih;
    private @Nullable SessionParameters parameters;
    private boolean endsSession;
    private boolean needsConductor;

    ControlPdu(Command.Owner owner, IscsiTask task) {
        super(owner);
        this.task = task;

        Runnable onConductor = () -> task.session().handleOnConductor(this);
        sendToConductor = () -> task.session().conductor().execute(onConductor);
        controlEntry = new ControlQueue.Entry(() -> task.session().startControlRequest(this));
    }

    /** Resets the reply to one with that opcode, the Final bit and no data. */
    void begin(int replyOpcode) {
        opcode = replyOpcode;
        flags = Bhs.FINAL;
        responseCode = 0;
        transferTag = 0;
        dataLength = 0;
        loginStatus = LoginStatus.SUCCESS;
        tsih = 0;
        parameters = null;
        endsSession = false;
        needsConductor = false;
    }

    /**
     * Resets the reply's fields, and marks the request for the conductor (control-plane) thread, which will handle the
     * request and fill in the reply.
     */
    void beginForConductor(int requestOpcode) {
        begin(Bhs.RESPONSE + requestOpcode);
        needsConductor = true;
    }

    /** Makes the reply a Reject, whose data is the request's header. */
    void reject(int reason) {
        begin(Bhs.REJECT);
        responseCode = reason;
        data = task.header();
        dataLength = Bhs.LENGTH;
    }

    /**
     * Answers a NOP-Out with a NOP-In that echoes up to {@code maxBytes} of its data. A NOP-Out without a task tag gets
     * no reply.
     */
    void echo(int maxBytes) {
        begin(task.tag() == Bhs.NO_TAG ? NO_REPLY : Bhs.RESPONSE + Bhs.NOP_OUT);
        transferTag = Bhs.NO_TAG;
        data = task.page();
        dataLength = Math.min(task.received(), maxBytes);
    }

    /** Makes the reply a NOP-In that asks the host for a NOP-Out. */
    void ping() {
        begin(Bhs.RESPONSE + Bhs.NOP_OUT);
        transferTag = PING_TAG;
    }

    void setResponseCode(int code) {
        responseCode = code;
    }

    /** Sets the T bit and the stages of a Login Response. */
    void setLoginFlags(int value) {
        flags = value;
    }

    void refuseLogin(LoginStatus status) {
        loginStatus = status;
        flags = 0;
        dataLength = 0;
    }

    /** Makes the reply the final Login Response. The negotiated parameters apply once that response has been sent. */
    void acceptLogin(int newTsih, SessionParameters negotiated) {
        tsih = newTsih;
        parameters = negotiated;
    }

    /** Completes a Text Response. The negotiated parameters apply once that response has been sent. */
    void completeTextResponse(int textFlags, int targetTransferTag, SessionParameters negotiated) {
        flags = textFlags;
        transferTag = targetTransferTag;
        parameters = negotiated;
    }

    /** Makes this reply the session's last. Later PDUs are dropped. */
    void endSession() {
        endsSession = true;
    }

    /** Returns a copy of the request's data segment. The conductor (control-plane) thread calls this. */
    byte[] requestData() {
        return Memory.view(task.page(), task.received()).toArray(ValueLayout.JAVA_BYTE);
    }

    /**
     * Copies as much of {@code text} as fits into the reply's data segment, and returns the bytes copied. At least
     * {@link IscsiSession#TEXT_BYTES} fit. The text goes in the session's only text buffer, which is why control
     * requests run one at a time. The conductor (control-plane) thread calls this.
     */
    int setText(byte[] text) {
        dataLength = task.session().textBuffer.resize(text.length);
        data = task.session().textBuffer.address();
        Memory.view(data, dataLength).copyFrom(MemorySegment.ofArray(text).asSlice(0, dataLength));
        return dataLength;
    }

    /** Hands the request back from the conductor (control-plane) thread to its poller, which sends the reply. */
    void finish() {
        task.session().connection.pollerExecutor().execute(backOnPoller);
    }

    /** Returns the opcode of the reply, or {@link #NO_REPLY}. */
    int opcode() {
        return opcode;
    }

    int flags() {
        return flags;
    }

    /** Returns the reply's Response field, or the reason of a Reject. */
    int responseCode() {
        return responseCode;
    }

    int transferTag() {
        return transferTag;
    }

    /** Returns the address of the reply's data segment. */
    long replyData() {
        return data;
    }

    int dataLength() {
        return dataLength;
    }

    LoginStatus loginStatus() {
        return loginStatus;
    }

    int tsih() {
        return tsih;
    }

    /** Returns the parameters that apply after the reply, or null if they do not change. */
    @Nullable
    SessionParameters parameters() {
        return parameters;
    }

    boolean endsSession() {
        return endsSession;
    }

    @Override
    public void execute() {
        if (needsConductor) {
            task.session().controlRequests.submit(controlEntry);
        } else {
            done();
        }
    }
}
