package io.blockwire.fabric.rdma;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;

/**
 * Creates a QP whose send queue is as close to the requested shape (depth, SGE count and inline size) as the device
 * accepts. An adapter reveals its true limits only by refusing, so creation is retried with ever smaller shapes.
 * Stateless.
 */
public final class QueuePairFactory {
    private static final int MIN_DEPTH = 8;

    private QueuePairFactory() {}

    /**
     * Creates a QP, and retries with a smaller send queue while the device refuses. The SGE count is reduced first,
     * down to {@code minSges}. Then the depth is halved, and the SGE counts are tried again. Inline data is given up
     * last. On ENOMEM the depth is halved at once, because fewer SGEs would hardly help.
     */
    public static QueuePair create(CmEndpoint endpoint, QueuePairSpec spec, SendQueueShape requested, int minSges) {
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
