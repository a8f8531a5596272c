package io.blockwire.target.transport.tcp;

import io.blockwire.target.config.Limits;
import io.blockwire.target.transport.iscsi.IscsiSession;
import io.blockwire.target.transport.iscsi.IscsiTask;
import io.blockwire.wire.iscsi.Bhs;
import java.util.ArrayList;
import java.util.List;

/** An iSCSI task that came over TCP, with its slot: a header, and pages for the data that comes unasked. */
final class IscsiTcpRequest extends IscsiTask {
    /** A transfer tag has the task's index in its low bits, and above them a count that tells a stale one. */
    static final int INDEX_BITS = 16;

    final int index;
    /** Of the R2T that is open, or {@link Bhs#NO_TAG}. */
    int transferTag = Bhs.NO_TAG;
    /** Where the data that the host is sending ends, and the DataSN of its next PDU. */
    int burstEnd;

    int dataSn;
    /** How much of this round's data has gone into the outbox. */
    int sent;

    private IscsiTcpRequest(IscsiSession session, int index) {
        super(session);
        this.index = index;
    }

    static int memoryFor(int count) {
        return count * (Limits.FIRST_BURST + Bhs.LENGTH);
    }

    /** The pages come first, so that they are aligned. */
    static List<IscsiTcpRequest> inSlots(IscsiSession session, long memory, int firstIndex, int count) {
        List<IscsiTcpRequest> tasks = new ArrayList<>();
        for (long i = 0; i < count; i++) {
            IscsiTcpRequest task = new IscsiTcpRequest(session, firstIndex + (int) i);
            task.page = memory + i * Limits.FIRST_BURST;
            task.header = memory + (long) count * Limits.FIRST_BURST + i * Bhs.LENGTH;
            tasks.add(task);
        }
        return tasks;
    }

    @Override
    public boolean supportsZeroCopy() {
        return true;
    }
}
