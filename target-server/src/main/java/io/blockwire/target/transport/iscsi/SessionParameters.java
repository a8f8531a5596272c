package io.blockwire.target.transport.iscsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.scsi.Nexus;
import org.jspecify.annotations.Nullable;

/**
 * What a login has settled.
 *
 * @param nexus null until the login has ended, and for a discovery session
 * @param window the commands that the host may have outstanding; 0 until the login has ended
 * @param hostSegment the most data that the host takes in one PDU
 * @param keyCoversUnsolicited whether an iSER host's write address is that of the immediate data, and not of the rest
 */
record SessionParameters(
        @Nullable Nexus nexus,
        int window,
        boolean headerDigest,
        boolean dataDigest,
        boolean initialR2t,
        boolean immediateData,
        int firstBurst,
        int maxBurst,
        int hostSegment,
        boolean keyCoversUnsolicited) {
    static final SessionParameters LOGIN =
            new SessionParameters(null, 0, false, false, true, false, 0, 0, Limits.FIRST_BURST, false);

    SessionParameters withHostSegment(int bytes) {
        return new SessionParameters(
                nexus,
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
