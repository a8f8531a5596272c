package io.blockwire.target.transport;

import io.blockwire.target.admission.PollerBuffers;
import io.blockwire.target.config.Limits;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * Measures how long a connection's oldest transfer of data or of a response has been waiting for the host. It samples
 * the transport's counts at each timer tick, so the poller keeps no time for it. The conductor (control-plane) thread
 * owns it.
 */
final class StallWatch {
    private final ConnectionControl connection;

    /** The number of transfers that had started at {@link #watchedSinceNs}. */
    private long watchedTransfers;

    private long watchedSinceNs;
    private long lastTickNs;

    StallWatch(ConnectionControl connection, long nowNs) {
        this.connection = connection;
        watchedSinceNs = nowNs;
        lastTickNs = nowNs;
    }

    /**
     * Returns why the connection must be closed, or nothing if its host keeps up. The timeout is much shorter while
     * other connections wait for buffers. {@code attached} is whether the host has been admitted to an export.
     */
    Optional<String> tick(long nowNs, boolean attached) {
        long sinceLastTickNs = nowNs - lastTickNs;
        lastTickNs = nowNs;
        long stalledNs = nowNs - watchedSinceNs;
        PollerBuffers buffers = connection.domainPoller().buffers;
        if (connection.haveTransfersEnded(watchedTransfers)) {
            watchedTransfers = connection.transfersStarted();
            watchedSinceNs = nowNs;
        } else if (connection.isDelayingHost()) {
            watchedSinceNs += sinceLastTickNs;
        } else if (stalledNs > Limits.STALL_TIMEOUT_NS) {
            return Optional.of("the host did not complete a data transfer within "
                    + TimeUnit.NANOSECONDS.toSeconds(Limits.STALL_TIMEOUT_NS) + " s");
        } else if (attached
                ? stalledNs > Limits.BUFFER_SHORTAGE_STALL_TIMEOUT_NS && buffers.isExhausted()
                : stalledNs > Limits.UNATTACHED_TIMEOUT_NS && buffers.isUnattachedQuotaExhausted()) {
            return Optional.of("the host stalled a data transfer while other connections were waiting for buffers");
        }
        return Optional.empty();
    }
}
