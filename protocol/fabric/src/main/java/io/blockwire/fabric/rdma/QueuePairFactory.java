package io.blockwire.fabric.rdma;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;

/**
 * Creates a QP with the send queue closest to the requested shape that the device accepts. An adapter reveals its true
 * limits only by refusing, so creation is retried with ever smaller shapes. Stateless.
 */
public final class QueuePairFactory {
    private static final int MIN_DEPTH = 8;

    private QueuePairFactory() {}

    /**
     * Creates a QP. On refusal it first reduces the SGE count, down to {@code minSges}, then halves the depth, and
     * gives up inline data last. On ENOMEM it halves the depth at once, because fewer SGEs would hardly help.
     */
    public static QueuePair create(Endpoint endpoint, QueuePairSpec spec, SendQueueShape requested, int minSges) {
        DeviceInfo device = endpoint.device().info();
        int depth = Math.min(requested.depth(), device.maxQueueDepth());
        int maxSges = Math.max(minSges, Math.min(requested.sges(), device.maxSges()));
        int sges = maxSges;
        while (true) {
            try {
                return endpoint.createQueuePair(spec, new SendQueueShape(depth, sges, requested.inline()));
            } catch (FabricException e) {
                if (e.errno() != Errno.EINVAL && e.errno() != Errno.ENOMEM) {
                    throw e;
                } else if (sges > minSges && e.errno() == Errno.EINVAL) {
                    sges--;
                } else if (depth / 2 >= MIN_DEPTH) {
                    depth /= 2;
                    sges = maxSges;
                } else if (requested.inline() > 0) {
                    return create(endpoint, spec, new SendQueueShape(requested.depth(), requested.sges(), 0), minSges);
                } else {
                    throw e;
                }
            }
        }
    }
}
