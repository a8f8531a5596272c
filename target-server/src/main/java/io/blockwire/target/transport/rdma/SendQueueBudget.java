package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.Sge;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import org.agrona.BitUtil;

/** The budget for what devices allocate for send queues, which no pool accounts for: 16 MiB each on Soft-RoCE. */
final class SendQueueBudget {
    static final String REMEDY = "--rdma-preset many-hosts needs far less";

    /** The most that any driver keeps in a send slot beside its SGEs or inline data. */
    private static final int SLOT_OVERHEAD = 256;

    /** What a QP takes whatever its shape. The most is the soft provider's stream buffers. */
    private static final int QP_OVERHEAD = 512 << 10;

    private final long total;
    private long free;

    SendQueueBudget(long bytes) {
        total = bytes;
        free = bytes;
    }

    double freeShare() {
        return (double) free / total;
    }

    /** Drivers round both a slot and their count up to a power of two. */
    static long estimate(SendQueueShape granted) {
        long slot = SLOT_OVERHEAD + Math.max(granted.sges() * Sge.SIZE, granted.inline());
        return QP_OVERHEAD
                + BitUtil.findNextPositivePowerOfTwo(slot) * BitUtil.findNextPositivePowerOfTwo(granted.depth());
    }

    long fits(SendQueueShape shape) {
        return free / estimate(shape);
    }

    void take(SendQueueShape granted) {
        if (estimate(granted) > free) {
            throw new TargetException(ErrorCode.EXHAUSTED, "the memory for send queues is spent; " + REMEDY);
        }
        free -= estimate(granted);
    }

    void giveBack(SendQueueShape granted) {
        free += estimate(granted);
    }
}
