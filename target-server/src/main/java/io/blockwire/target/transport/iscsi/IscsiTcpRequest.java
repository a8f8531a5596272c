package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.transport.tcp.SharedRequestMemory;
import io.blockwire.target.transport.tcp.TcpRequest;
import io.blockwire.wire.iscsi.Bhs;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An iSCSI task that arrived over TCP, with its slot of pool memory and the state of its Data-Out and Data-In PDUs. The
 * slot holds a header, and pages for unsolicited data. The connection's poller owns it.
 */
final class IscsiTcpRequest extends TcpRequest<IscsiTcpRequest> implements IscsiTask.Owner {
    /** Eight shared requests are guaranteed for each session, because a command that finds none must be sent again. */
    static final SharedRequestMemory.Kind<IscsiTcpRequest> SHARED =
            new SharedRequestMemory.Kind<>(memoryFor(1), 8, IscsiTcpRequest::inSlots);

    /**
     * The number of low bits of a Target Transfer Tag that hold the request's tag. The higher bits hold the R2T's
     * serial number, so that a stale tag does not match.
     */
    static final int INDEX_BITS = 16;

    final IscsiTask task = new IscsiTask(this);

    private @Nullable IscsiTcpConnection connection;

    /** Whether an R2T is outstanding, and that R2T's Target Transfer Tag. */
    private boolean solicited;

    private int transferTag;

    /** The buffer offset at which the host's current burst of Data-Out PDUs ends. */
    private int burstEnd;

    /** The DataSN that the next Data-Out PDU of the burst must have. */
    private int dataSn;

    private int sent;

    private IscsiTcpRequest() {}

    /** Makes the request one of this connection's, until it is released. */
    void assignTo(IscsiTcpConnection user, IscsiSession session) {
        connection = user;
        task.assignTo(session);
    }

    static int memoryFor(int count) {
        return count * (Limits.FIRST_BURST + Bhs.LENGTH);
    }

    /**
     * Creates {@code count} requests in the {@link #memoryFor} bytes at {@code memory}. All data buffers come before
     * all headers, so that the data buffers are page-aligned.
     */
    static List<IscsiTcpRequest> inSlots(long memory, int count) {
        List<IscsiTcpRequest> requests = new ArrayList<>();
        for (long i = 0; i < count; i++) {
            IscsiTcpRequest request = new IscsiTcpRequest();
            request.task.setBuffers(
                    memory + (long) count * Limits.FIRST_BURST + i * Bhs.LENGTH, memory + i * Limits.FIRST_BURST);
            requests.add(request);
        }
        return requests;
    }

    /** Expects a burst of Data-Out PDUs that ends at buffer offset {@code end}. */
    void beginBurst(int end) {
        burstEnd = end;
        dataSn = 0;
    }

    /**
     * Expects {@code length} more bytes in answer to the connection's R2T number {@code r2tNumber}. Returns the Target
     * Transfer Tag for that R2T.
     */
    int beginR2t(int r2tNumber, int length) {
        solicited = true;
        transferTag = (r2tNumber << INDEX_BITS | tag()) & Integer.MAX_VALUE;
        beginBurst(task.received() + length);
        return transferTag;
    }

    void endR2t() {
        solicited = false;
    }

    /** Whether the request has an R2T outstanding with this Target Transfer Tag. */
    boolean hasR2t(int targetTransferTag) {
        return solicited && transferTag == targetTransferTag;
    }

    int burstBytesLeft() {
        return burstEnd - task.received();
    }

    /**
     * Counts a Data-Out PDU of the current burst. After a wrong DataSN the command fails, but only once the burst has
     * ended (RFC 7143, 7.9).
     */
    void onDataOut(int bytes, int pduDataSn, boolean endsBurst) {
        task.onDataOut(bytes, pduDataSn == dataSn++);
        burstEnd = endsBurst ? task.received() : burstEnd;
    }

    /** Resets the count of bytes sent, before the response or the next part (round) of a long read. */
    void beginResponse() {
        sent = 0;
    }

    /** Returns how many bytes of read data have been queued for the socket since {@link #beginResponse}. */
    int sent() {
        return sent;
    }

    void onDataIn(int bytes) {
        sent += bytes;
    }

    @Override
    public Command command() {
        return task.command();
    }

    @Override
    protected void forgetConnection() {
        connection = null;
        task.forgetSession();
    }

    @Override
    protected IscsiTcpRequest self() {
        return this;
    }

    @Override
    public void admit() {
        requireNonNull(connection).admit(this);
    }
}
