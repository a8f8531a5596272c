package io.blockwire.target.transport.srp;

import io.blockwire.target.config.Export;
import io.blockwire.target.scsi.InitiatorPort;
import io.blockwire.target.scsi.ScsiTransport;
import io.blockwire.wire.srp.SrpLogin;
import io.blockwire.wire.srp.SrpPortId;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** SRP's identifiers and names, as the SCSI layer needs them (SPC-4). It is stateless. */
public final class SrpTransport implements ScsiTransport {
    public static final SrpTransport INSTANCE = new SrpTransport();
    private static final int PROTOCOL_IDENTIFIER = 4;
    private static final int VERSION_DESCRIPTOR = 0x0940;
    private static final int TRANSPORT_ID_LENGTH = 24;
    private static final int PORT_ID_OFFSET = 8;
    private static final String EXTENSION = ",id_ext=";

    private SrpTransport() {}

    /**
     * Returns the SCSI initiator port of a login. The target accepts any identifier extension in the target port id.
     * The extension is part of the name, so that a host has a separate I_T nexus for each one that it uses. The hosts
     * whose port id is {@link SrpPortId#ZERO} are told apart by their addresses, or they would end each other's
     * sessions.
     */
    static InitiatorPort initiatorPort(SrpLogin login, InetAddress peer) {
        String name = login.initiator()
                + EXTENSION
                + HexFormat.of().toHexDigits(login.target().extension());
        return new InitiatorPort(
                INSTANCE,
                login.initiator(),
                login.initiator().equals(SrpPortId.ZERO) ? name + ",from=" + peer.getHostAddress() : name);
    }

    @Override
    public String name() {
        return "srp";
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
        return false;
    }

    @Override
    public String newNexusAdvice() {
        return "log the host out, and in again with another id_ext";
    }

    @Override
    public String targetName(Export export) {
        return export.srpName();
    }

    @Override
    public byte[] transportId(String initiatorPortName) {
        return ByteBuffer.allocate(TRANSPORT_ID_LENGTH)
                .put((byte) PROTOCOL_IDENTIFIER)
                .put(
                        PORT_ID_OFFSET,
                        SrpPortId.bytesOf(initiatorPortName.substring(0, initiatorPortName.indexOf(EXTENSION))))
                .array();
    }
}
