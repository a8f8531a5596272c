package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.transport.request.Request;
import io.blockwire.wire.iscsi.Bhs;
import java.util.ArrayList;
import java.util.List;

/**
 * An iSCSI task that arrived over TCP, with its slot of pool memory and the state of its Data-Out and Data-In PDUs. The
 * slot holds a header, and pages for unsolicited data. The connection's poller owns it, and writes that state.
 */
final class IscsiTcpRequest extends Request<IscsiTcpRequest> implements IscsiTask.Owner {
    /** A Target Transfer Tag has the request's index in this many low bits. The bits above expose a stale tag. */
    static final int INDEX_BITS = 16;

    final IscsiTask task;
    final int index;

    /** Whether an R2T is outstanding, and its Target Transfer Tag. */
    boolean solicited;

    int transferTag;

    /** The buffer offset at which the host's current burst ends, and the DataSN of that burst's next PDU. */
    int burstEnd;

    int dataSn;

    /** How many bytes of this round's data have been put into the outbox. */
    int sent;

    private final IscsiTcpConnection connection;

    private IscsiTcpRequest(IscsiTcpConnection connection, IscsiSession session, int index) {
        this.connection = connection;
        this.index = index;
        task = new IscsiTask(session, this);
    }

    static int memoryFor(int count) {
        return count * (Limits.FIRST_BURST + Bhs.LENGTH);
    }

    /** Creates requests in {@link #memoryFor} bytes. All pages come before all headers, so that the pages are aligned. */
    static List<IscsiTcpRequest> inSlots(
            IscsiTcpConnection connection, IscsiSession session, long memory, int firstIndex, int count) {
        List<IscsiTcpRequest> requests = new ArrayList<>();
        for (long i = 0; i < count; i++) {
            IscsiTcpRequest request = new IscsiTcpRequest(connection, session, firstIndex + (int) i);
            request.task.setBuffers(
                    memory + (long) count * Limits.FIRST_BURST + i * Bhs.LENGTH, memory + i * Limits.FIRST_BURST);
            requests.add(request);
        }
        return requests;
    }

    @Override
    public Command command() {
        return task.command();
    }

    @Override
    protected IscsiTcpRequest self() {
        return this;
    }

    @Override
    public void admit() {
        connection.admit(this);
    }

    @Override
    public boolean supportsZeroCopy() {
        return true;
    }
}
