package io.blockwire.target.scsi;

import java.util.Optional;

/**
 * A SCSI initiator port (SAM-5): the host's end of an I_T nexus. It is immutable.
 *
 * @param host the host's name, as the configuration has it
 * @param name the port's own name, which differs between the sessions of one host
 */
public record InitiatorPort(ScsiTransport transport, String host, String name) {
    private static final String VIA = " via ";

    /**
     * Returns the string that identifies the I_T nexus in reservations: {@code TRANSPORT:NAME via TARGET_PORT}. It is
     * saved in the state folder and in Ceph, so its form must never change.
     */
    String registrant(String targetPort) {
        return transport.name() + ":" + name + VIA + targetPort;
    }

    /**
     * Returns the initiator port's name in a {@link #registrant} string, or empty if the string belongs to another
     * transport.
     */
    static Optional<String> nameIn(String registrant, ScsiTransport transport) {
        String prefix = transport.name() + ":";
        return registrant.startsWith(prefix)
                ? Optional.of(registrant.substring(prefix.length(), registrant.lastIndexOf(VIA)))
                : Optional.empty();
    }

    /** Returns whether a {@link #registrant} string names that target port. */
    static boolean hasTargetPort(String registrant, String targetPort) {
        return registrant.endsWith(VIA + targetPort);
    }
}
