package io.blockwire.target.scsi;

import io.blockwire.target.config.Export;

/**
 * What the transport-independent SCSI code needs to know about a SCSI transport protocol (SAM-5): its identifiers, and
 * how it names targets and initiator ports. An implementation is stateless.
 */
public interface ScsiTransport {
    /** Returns a short name for the protocol. Saved reservations contain it, so it must never change. */
    String name();

    /** Returns the PROTOCOL IDENTIFIER of SPC-4, which appears in designators and TransportIDs. */
    int protocolIdentifier();

    /** Returns the version descriptor that the standard INQUIRY data lists for the protocol. */
    int versionDescriptor();

    /** Returns whether the protocol has the target resets of SAM-2 among its task management functions. */
    boolean hasTargetReset();

    /** Returns what an operator does on a host so that it begins a new I_T nexus, and does not resume its old one. */
    String newNexusAdvice();

    /** Returns the name of an export's SCSI target device. */
    String targetName(Export export);

    /**
     * Encodes the TransportID (SPC-4) of the initiator port with that name, without padding it to the minimum length.
     */
    byte[] transportId(String initiatorPortName);
}
