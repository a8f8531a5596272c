package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.target.transport.tcp.TcpConnectionControl;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;
import org.jspecify.annotations.Nullable;

/**
 * Splits a TCP stream into iSCSI PDUs, and checks their digests (RFC 7143, "iSCSI PDU Formats"). It skips Additional
 * Header Segments, because no supported command needs one. The connection's poller owns it.
 */
final class IscsiReader extends FrameReader {
    private static final int LONGEST_HEADER = Bhs.LENGTH + Bhs.MAX_AHS + Integer.BYTES;

    /** The bytes that a reader needs: for a copy of the last BHS, and for the longest header with its digest. */
    static final int MEMORY = Bhs.LENGTH + memoryFor(LONGEST_HEADER);

    /** The address of a copy of the last PDU's Basic Header Segment. */
    final long header;

    private final IscsiTcpConnection connection;

    IscsiReader(TcpConnectionControl control, long memory, IscsiTcpConnection connection) {
        super(
                control.socket(),
                memory + Bhs.LENGTH,
                LONGEST_HEADER,
                control.domainPoller().inputBuffer(),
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
            // Nothing in the header can be trusted, not even the PDU's length, so the stream cannot be resumed.
            connection.onEnd("the host sent a PDU with a wrong header digest");
            return false;
        }
        Memory.copy(at, header, Bhs.LENGTH);
        if (!connection.isReadyForPdu()) {
            pause();
            return false;
        }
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
    protected boolean mayPause() {
        return connection.mayPause();
    }

    @Override
    protected boolean expectsLargeData() {
        return connection.expectsLargeData();
    }
}
