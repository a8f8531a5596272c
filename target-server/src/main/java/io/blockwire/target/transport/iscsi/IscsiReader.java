package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import org.jspecify.annotations.Nullable;

/** Cuts a stream into iSCSI PDUs, and checks their digests. No command of ours needs an AHS, so those are left out. */
final class IscsiReader extends FrameReader {
    static final int MEMORY = Bhs.LENGTH + memoryFor(Bhs.LENGTH + Bhs.MAX_AHS + Integer.BYTES);

    /** The last PDU's header. */
    final long header;

    private final IscsiTcpConnection connection;

    IscsiReader(TcpConnectionControl control, long memory, IscsiTcpConnection connection) {
        super(
                control.socket(),
                memory + Bhs.LENGTH,
                control.domainPoller().input(),
                control.domainPoller().checksum());
        this.connection = connection;
        header = memory;
    }

    @Override
    protected boolean parseHeader(long at, int available) {
        if (available < Bhs.LENGTH) {
            return false;
        }
        SessionParameters parameters = connection.parameters();
        int length = Bhs.LENGTH + Bhs.ahsLength(Memory.ALL, at);
        int digest = parameters.headerDigest() ? Integer.BYTES : 0;
        if (available < length + digest) {
            return false;
        } else if (digest != 0 && LittleEndian.get32(Memory.ALL, at + length) != checksum.of(at, length)) {
            connection.onEnd(
                    "its header did not match its digest"); // nothing in it can be trusted, not even its length
            return false;
        }
        Memory.copy(at, header, Bhs.LENGTH);
        int data = Bhs.dataLength(Memory.ALL, at);
        begin(length + digest, data, Bhs.padding(data), parameters.dataDigest());
        return true;
    }

    @Override
    protected void onHeader(int dataLength) {
        connection.onHeader(dataLength);
    }

    @Override
    protected void onFrame(boolean dataIntact) {
        connection.onPdu(dataIntact);
    }

    @Override
    protected void onEnd(@Nullable String fault) {
        connection.onEnd(fault);
    }

    @Override
    protected boolean expectsLargeData() {
        return connection.expectsLargeData();
    }
}
