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

    /** The inline size to try before none. It holds an NVMe command or response, and every adapter allows it. */
    private static final int SMALL_INLINE = 64;

    private QueuePairFactory() {}

    /**
     * Creates a QP, and retries with a smaller send queue while the device refuses. The SGE count is reduced first,
     * down to {@code minSges}. Then the depth is halved, and the SGE counts are tried again. Inline data is reduced
     * last. On ENOMEM the depth is halved at once, because fewer SGEs would hardly help. Every error counts as a
     * refusal except those of a lost device or peer, because Broadcom's driver refuses without setting errno.
     */
    public static QueuePair create(CmEndpoint endpoint, QueuePairSpec spec, SendQueueShape requested, int minSges) {
        DeviceInfo device = endpoint.device().info();
        int maxDepth = Math.min(requested.depth(), device.maxQueueDepth());
        int maxSges = Math.max(minSges, Math.min(requested.sges(), device.maxSges()));
        int depth = maxDepth;
        int sges = maxSges;
        int inline = requested.inline();
        while (true) {
            try {
                return endpoint.createQueuePair(spec, new SendQueueShape(depth, sges, inline));
            } catch (FabricException e) {
                if (e.errno() == Errno.ENODEV || e.errno() == Errno.EIO || e.errno() == Errno.ECANCELED) {
                    throw e;
                } else if (sges > minSges && e.errno() != Errno.ENOMEM) {
                    sges--;
                } else if (depth / 2 >= MIN_DEPTH) {
                    depth /= 2;
                    sges = maxSges;
                } else if (inline > 0) {
                    inline = inline > SMALL_INLINE ? SMALL_INLINE : 0;
                    depth = maxDepth;
                    sges = maxSges;
                } else {
                    throw e;
                }
            }
        }
    }
}
