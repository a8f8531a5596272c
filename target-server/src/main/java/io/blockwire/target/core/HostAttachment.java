package io.blockwire.target.core;

import io.blockwire.wire.text.Address;

/**
 * An NVMe controller or iSCSI session by which a host is attached to an export. It is immutable.
 *
 * @param nqn the export's NQN, also for an iSCSI session
 * @param listener the configured address of the listener that the host connected to
 * @param session the controller or session number and the host's address, as text for the operator
 */
public record HostAttachment(String host, String nqn, Address listener, boolean authenticated, String session) {
    @Override
    public String toString() {
        return session + " (" + host + " at " + nqn + ")";
    }
}
