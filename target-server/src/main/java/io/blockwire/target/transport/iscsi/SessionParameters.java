package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.scsi.NexusConnection;
import org.jspecify.annotations.Nullable;

/**
 * The parameters that a login has negotiated (RFC 7143, 13). It is immutable.
 *
 * @param nexusConnection the I_T nexus; null until the login has ended, and for a discovery session
 * @param window how many commands the host may have outstanding; 0 until the login has ended
 * @param firstBurst FirstBurstLength, in bytes
 * @param maxBurst MaxBurstLength, in bytes
 * @param hostMaxRecvSegment the most bytes of data that the host can receive in one PDU
 * @param keyCoversUnsolicited whether the buffer address that an iSER host gives for a write points at the start of the
 *     immediate data, and not past its end
 */
record SessionParameters(
        @Nullable NexusConnection nexusConnection,
        int window,
        boolean headerDigest,
        boolean dataDigest,
        boolean initialR2t,
        boolean immediateData,
        int firstBurst,
        int maxBurst,
        int hostMaxRecvSegment,
        boolean keyCoversUnsolicited) {
    /** The parameters that apply until the final Login Response. */
    static final SessionParameters DURING_LOGIN =
            new SessionParameters(null, 0, false, false, true, false, 0, 0, Limits.FIRST_BURST, false);

    SessionParameters withHostMaxRecvSegment(int bytes) {
        return new SessionParameters(
                nexusConnection,
                window,
                headerDigest,
                dataDigest,
                initialR2t,
                immediateData,
                firstBurst,
                maxBurst,
                bytes,
                keyCoversUnsolicited);
    }
}
