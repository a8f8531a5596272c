package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.transport.iscsi.IscsiSession;
import io.blockwire.target.transport.iscsi.IscsiTask;
import io.blockwire.wire.Be;
import io.blockwire.wire.Le;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;

/** An iSCSI task that came over RDMA. Its header and its immediate data stay in their receive. */
final class IserRequest extends IscsiTask {
    static final int RESPONSE_BYTES = Iser.HEADERS + Iser.SMALL_RECEIVE;

    final RdmaTransfer transfer = new RdmaTransfer();
    /** Its registered memory. */
    final long response;

    /** Whether it is iSER's own Hello, and no PDU. */
    boolean hello;

    IserRequest(IscsiSession session, long response) {
        super(session);
        this.response = response;
    }

    long iserHeader() {
        return header - Iser.LENGTH;
    }

    boolean has(int keyValid) {
        return (Le.get8(Memory.ALL, iserHeader()) & keyValid) != 0;
    }

    int key(int field) {
        return Be.get32(Memory.ALL, iserHeader() + field);
    }

    @Override
    protected boolean canMove(int flags, long expected) {
        return ((flags & Bhs.READS) == 0 || expected == 0 || has(Iser.READ_KEY_VALID))
                && ((flags & Bhs.WRITES) == 0 || expected <= received || has(Iser.WRITE_KEY_VALID));
    }

    /** Aims its transfer at this round's data, past the first {@code skipped} bytes of it. */
    void prepare(int keyField, long hostOffset, int skipped, int length) {
        if (length > 0) {
            long address = Be.get64(Memory.ALL, iserHeader() + keyField + Iser.ADDRESS);
            transfer.host.point(address + hostOffset, key(keyField), length);
        }
        transfer.prepare(scsi.data(), skipped, length);
    }
}
