package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.InflightLimit;
import io.blockwire.target.core.RateLimit;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.LoginStatus;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** A PDU that is no SCSI command, with the fields of its reply. */
final class ControlPdu extends Command {
    /** For one that gets no reply. */
    static final int SILENT = -1;

    final IscsiTask task;
    /** Made once, so that a trip to the control plane and back costs the poller no allocation. */
    final Runnable onControlPlane;

    private final Runnable backOnPoller = this::done;
    private final IscsiSession session;

    int opcode;
    int flags;
    /** A response code, or the reason of a Reject. */
    int code;

    int transferTag;
    long data;
    int dataLength;
    LoginStatus status = LoginStatus.SUCCESS;
    int tsih;
    /** What holds once the reply has gone, if that changes. */
    @Nullable
    SessionParameters parameters;
    /** Whether the connection takes no further PDU. */
    boolean last;
    /** Whether the control plane has a part in it. */
    boolean travels;

    ControlPdu(IscsiTask task, IscsiSession session) {
        super(task);
        this.task = task;
        this.session = session;
        onControlPlane = () -> session.sessionControl.handle(this);
    }

    /** An empty, final reply of that kind. */
    void begin(int replyOpcode) {
        opcode = replyOpcode;
        flags = Bhs.FINAL;
        code = 0;
        transferTag = 0;
        dataLength = 0;
        status = LoginStatus.SUCCESS;
        tsih = 0;
        parameters = null;
        last = false;
        travels = false;
    }

    /** A Reject quotes the header. */
    void reject(int reason) {
        begin(Bhs.REJECT);
        code = reason;
        data = task.header;
        dataLength = Bhs.LENGTH;
    }

    /** For the control plane: a copy of the request's data. */
    byte[] requestData() {
        return Memory.view(task.page, task.received).toArray(ValueLayout.JAVA_BYTE);
    }

    /**
     * For the control plane: takes as much of {@code text} as fits for the reply's data, which is all of it up to
     * {@link IscsiSession#TEXT_BYTES}, and returns that length. There is one buffer for it, so exchanges take turns.
     */
    int setText(byte[] text) {
        dataLength = session.textBuffer.resize(text.length);
        data = session.textBuffer.address();
        Memory.view(data, dataLength).copyFrom(MemorySegment.ofArray(text).asSlice(0, dataLength));
        return dataLength;
    }

    /** For the control plane: hands it back to its poller. */
    void finish() {
        session.connection.pollerExecutor().execute(backOnPoller);
    }

    @Override
    public void execute() {
        if (travels) {
            session.takeTurn(this);
        } else {
            done();
        }
    }

    @Override
    public boolean failed() {
        return false;
    }

    @Override
    public boolean isControl() {
        return true;
    }

    @Override
    public @Nullable InflightLimit inflightLimit() {
        return null;
    }

    @Override
    public @Nullable RateLimit rateLimit() {
        return null;
    }

    @Override
    public boolean awaitsAnother() {
        return false;
    }

    /** It needs no buffer, so it never waits to be executed. */
    @Override
    public void abort() {}

    /** It comes back from the control plane by itself. */
    @Override
    public void cancel() {}

    @Override
    public long zeroCopyAddress() {
        return 0;
    }

    @Override
    public void endZeroCopy() {}
}
