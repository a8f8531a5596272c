package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.core.Command;
import io.blockwire.target.transport.rdma.RdmaTransfer;
import io.blockwire.target.transport.request.Request;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iser;

/**
 * An iSCSI task that arrived over RDMA, with its iSER header (RFC 7145, 9.2). Its headers and immediate data stay in
 * the receive buffer that they arrived in. The connection's poller owns it.
 */
final class IserRequest extends Request<IserRequest> implements IscsiTask.Owner {
    static final int RESPONSE_BYTES = Iser.HEADERS + Iser.HOST_RECEIVE_LIMIT;

    final IscsiTask task;
    final RdmaTransfer transfer = new RdmaTransfer();

    /** The address of the response buffer: {@link #RESPONSE_BYTES} bytes of registered memory. */
    final long response;

    private final IserConnection connection;
    private boolean hello;

    IserRequest(IserConnection connection, IscsiSession session, long response) {
        this.connection = connection;
        this.response = response;
        task = new IscsiTask(this);
        task.assignTo(session);
    }

    @Override
    public Command command() {
        return task.command();
    }

    @Override
    protected IserRequest self() {
        return this;
    }

    @Override
    public void admit() {
        connection.admit(this);
    }

    /** Whether the message is an iSER Hello, which carries no iSCSI PDU. */
    boolean isHello() {
        return hello;
    }

    void setHello(boolean value) {
        hello = value;
    }

    long iserHeader() {
        return task.header() - Iser.LENGTH;
    }

    /** Whether the iSER header has any of these flags. */
    boolean has(int keyValidFlags) {
        return (LittleEndian.get8(Memory.ALL, iserHeader()) & keyValidFlags) != 0;
    }

    /** Returns the STag at this offset of the iSER header. */
    int key(int field) {
        return BigEndian.get32(Memory.ALL, iserHeader() + field);
    }

    /**
     * Whether the iSER header has the STags that the command needs. The host must have advertised an STag for any data
     * that does not come with the command.
     */
    @Override
    public boolean canMove(int flags, long expected) {
        return ((flags & Bhs.READS) == 0 || expected == 0 || has(Iser.READ_KEY_VALID))
                && ((flags & Bhs.WRITES) == 0 || expected <= task.received() || has(Iser.WRITE_KEY_VALID));
    }

    /**
     * Prepares an RDMA Read or Write of {@code length} bytes, which start {@code skipped} bytes into the command's
     * buffers and {@code hostOffset} bytes into the host's. {@code keyField} is the offset of the host's STag in the
     * iSER header.
     */
    void prepareTransfer(int keyField, long hostOffset, int skipped, int length) {
        if (length > 0) {
            long address = BigEndian.get64(Memory.ALL, iserHeader() + keyField + Iser.ADDRESS);
            transfer.host().set(address + hostOffset, key(keyField), length);
        }
        transfer.prepare(task.scsi.data(), skipped, length);
    }
}
