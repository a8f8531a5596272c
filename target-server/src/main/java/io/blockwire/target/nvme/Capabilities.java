package io.blockwire.target.nvme;

import io.blockwire.wire.nvme.Property;

/**
 * The limits of this target's controllers that depend on its configuration. Immutable.
 *
 * @param queueDepth the most entries in one I/O queue
 * @param ioQueues the most I/O queues of one controller
 */
record Capabilities(int queueDepth, int ioQueues) {
    /** The version of NVMe that controllers report. */
    static final int VERSION = Property.VS_2_1;

    /** The longest time that a host should wait for CSTS.RDY to change (CAP.TO). */
    private static final int READY_TIMEOUT_MS = 15_000;

    /** Returns the Controller Capabilities (CAP) property. */
    long cap() {
        return Property.cap(queueDepth, READY_TIMEOUT_MS);
    }

    /** Returns the Controller Ready Timeouts (CRTO) property. */
    int crto() {
        return Property.crto(READY_TIMEOUT_MS);
    }

    /** Returns Blockwire's version, less any suffix such as "-SNAPSHOT", to fit the 8-character Firmware Revision. */
    static String firmwareRevision() {
        String version = Capabilities.class.getPackage().getImplementationVersion();
        return version == null ? "dev" : version.replaceFirst("-.*", "");
    }
}
