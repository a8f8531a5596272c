package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.Sge;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import org.agrona.BitUtil;

/**
 * Limits the memory that RDMA drivers allocate for send queues, which lies outside the target's memory pools. One send
 * queue of the default size takes 2 MiB on a ConnectX, and 16 MiB on Soft-RoCE. The conductor owns it.
 */
final class SendQueueBudget {
    static final String ADVICE = "use --rdma-preset many-hosts, whose send queues are much smaller";

    /** The bytes of a send queue entry in addition to its SGEs or inline data: on an adapter, and on Soft-RoCE. */
    private static final int ADAPTER_SLOT_OVERHEAD = 32;

    private static final int SOFT_ROCE_SLOT_OVERHEAD = 256;

    /** No adapter allows a deeper send queue, and Soft-RoCE allows sixteen times this. That tells the two apart. */
    private static final int DEEPEST_ON_ADAPTERS = 65_536;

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
    static long estimateBytes(SendQueueShape granted, DeviceInfo device) {
        long overhead = device.maxQueueDepth() > DEEPEST_ON_ADAPTERS ? SOFT_ROCE_SLOT_OVERHEAD : ADAPTER_SLOT_OVERHEAD;
        long slot = overhead + Math.max(granted.sges() * Sge.SIZE, granted.inline());
        return QP_OVERHEAD
                + BitUtil.findNextPositivePowerOfTwo(slot) * BitUtil.findNextPositivePowerOfTwo(granted.depth());
    }

    /** Returns how many more QPs of this size fit in the budget. */
    long countThatFit(SendQueueShape shape, DeviceInfo device) {
        return free / estimateBytes(shape, device);
    }

    /** Charges a QP to the budget, or throws if it does not fit. */
    void reserve(SendQueueShape granted, DeviceInfo device) {
        if (estimateBytes(granted, device) > free) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED, "the target is out of memory for RDMA send queues; " + ADVICE);
        }
        free -= estimateBytes(granted, device);
    }

    void release(SendQueueShape granted, DeviceInfo device) {
        free += estimateBytes(granted, device);
    }
}
