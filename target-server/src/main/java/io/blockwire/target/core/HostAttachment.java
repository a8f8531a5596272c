package io.blockwire.target.core;

import io.blockwire.wire.text.Address;
import java.net.InetAddress;

/**
 * An NVMe controller or SCSI session by which a host is attached to an export. It is immutable.
 *
 * @param nqn the export's NQN, also for a SCSI session
 * @param listener the configured address of the listener that the host connected to
 * @param encrypted whether the host uses TLS
 * @param session the controller or session number and the host's address, as text for the operator
 */
public record HostAttachment(
        String host,
        String nqn,
        Address listener,
        InetAddress peer,
        boolean authenticated,
        boolean encrypted,
        String session) {
    /** Describes the attachment whose admin queue or session is on {@code connection}. */
    public HostAttachment(String host, String nqn, ConnectionHandle connection, boolean authenticated) {
        this(
                host,
                nqn,
                connection.port().configured(),
                connection.peerAddress(),
                authenticated,
                connection.tls() != null,
                connection.describe());
    }

    @Override
    public String toString() {
        return session + " (" + host + " at " + nqn + ")";
    }
}
