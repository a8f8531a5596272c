package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Export;
import io.blockwire.target.scsi.InitiatorPort;
import io.blockwire.target.scsi.ScsiTransport;
import io.blockwire.wire.scsi.ScsiNameString;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/**
 * iSCSI's identifiers and names, as the SCSI layer needs them (RFC 7143, 4.4.2; SPC-4). iSER uses the same ones. It is
 * stateless.
 */
public final class IscsiTransport implements ScsiTransport {
    public static final IscsiTransport INSTANCE = new IscsiTransport();

    private static final int PROTOCOL_IDENTIFIER = 5;
    private static final int VERSION_DESCRIPTOR = 0x0960;

    /** The FORMAT CODE of a TransportID that names an initiator port, and not a whole initiator. */
    private static final int PORT_FORMAT = 0x40;

    private static final int TRANSPORT_ID_HEADER = 4;

    private IscsiTransport() {}

    /**
     * Returns the SCSI initiator port: an initiator's name together with the 48-bit identifier of one of its sessions.
     */
    static InitiatorPort initiatorPort(String initiator, long isid) {
        return new InitiatorPort(
                INSTANCE, initiator, initiator + ",i,0x" + HexFormat.of().toHexDigits(isid, 12));
    }

    @Override
    public String name() {
        return "iscsi";
    }

    @Override
    public int protocolIdentifier() {
        return PROTOCOL_IDENTIFIER;
    }

    @Override
    public int versionDescriptor() {
        return VERSION_DESCRIPTOR;
    }

    @Override
    public boolean hasTargetReset() {
        return true;
    }

    @Override
    public String newNexusAdvice() {
        return "log the host out and in again";
    }

    @Override
    public String targetName(Export export) {
        return export.iqn();
    }

    @Override
    public byte[] transportId(String initiatorPortName) {
        byte[] name = ScsiNameString.encode(initiatorPortName);
        return ByteBuffer.allocate(TRANSPORT_ID_HEADER + name.length)
                .put((byte) (PORT_FORMAT | PROTOCOL_IDENTIFIER))
                .put((byte) 0)
                .putShort((short) name.length)
                .put(name)
                .array();
    }
}
