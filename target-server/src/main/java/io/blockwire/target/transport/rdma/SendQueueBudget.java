package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.Sge;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import org.agrona.BitUtil;

/**
 * Limits the memory that RDMA drivers allocate for send queues, which lies outside the target's memory pools. One send
 * queue of the default size takes 16 MiB on Soft-RoCE. The conductor owns it.
 */
final class SendQueueBudget {
    static final String ADVICE = "use --rdma-preset many-hosts, whose send queues are much smaller";

    /** The most bytes that any driver keeps in a send queue entry in addition to its SGEs or inline data. */
    private static final int SLOT_OVERHEAD = 256;

    /** The bytes that a QP takes whatever its size. The worst case is the software RDMA provider's stream buffers. */
    private static final int QP_OVERHEAD = 512 << 10;

    private final long total;
    private long free;

    SendQueueBudget(long bytes) {
        total = bytes;
        free = bytes;
    }

    double freeFraction() {
        return (double) free / total;
    }

    /**
     * Estimates the bytes of driver memory that a QP takes. Drivers round both the size and the number of send queue
     * entries up to a power of two.
     */
    static long estimateBytes(SendQueueShape granted) {
        long slot = SLOT_OVERHEAD + Math.max(granted.sges() * Sge.SIZE, granted.inline());
        return QP_OVERHEAD
                + BitUtil.findNextPositivePowerOfTwo(slot) * BitUtil.findNextPositivePowerOfTwo(granted.depth());
    }

    /** Returns how many more QPs of this size fit in the budget. */
    long countThatFit(SendQueueShape shape) {
        return free / estimateBytes(shape);
    }

    /** Charges a QP to the budget, or throws if it does not fit. */
    void reserve(SendQueueShape granted) {
        if (estimateBytes(granted) > free) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED, "the target is out of memory for RDMA send queues; " + ADVICE);
        }
        free -= estimateBytes(granted);
    }

    void release(SendQueueShape granted) {
        free += estimateBytes(granted);
    }
}
