package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_context;
import io.blockwire.bindings.rdma.ibv_context_ops;
import io.blockwire.bindings.rdma.libibverbs_h;
import io.blockwire.fabric.linux.Downcalls;
import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The verbs that the data path calls, without allocation. Most are inline functions in C and have no symbol, so they
 * are called through the function pointers in {@code ibv_context.ops}. A libibverbs driver may enter the kernel, so
 * none is linked with {@code Linker.Option.critical}, which is only for calls that never block. Stateless.
 */
final class DataPathVerbs {
    private static final long OPS = ibv_context.ops$offset();

    /** The handle for post_send, post_recv and post_srq_recv, which have the same signature. */
    private static final MethodHandle POST = Downcalls.unbound(ibv_context_ops.post_send.descriptor());

    private static final MethodHandle POLL_CQ = Downcalls.unbound(ibv_context_ops.poll_cq.descriptor());
    private static final MethodHandle NOTIFY_CQ = Downcalls.unbound(ibv_context_ops.req_notify_cq.descriptor());
    private static final MethodHandle GET_CQ_EVENT =
            Downcalls.plain(libibverbs_h.ibv_get_cq_event$address(), libibverbs_h.ibv_get_cq_event$descriptor());
    private static final MethodHandle ACK_CQ_EVENTS =
            Downcalls.plain(libibverbs_h.ibv_ack_cq_events$address(), libibverbs_h.ibv_ack_cq_events$descriptor());

    private DataPathVerbs() {}

    /** Returns the function pointer at {@code offset} in a device's {@code ibv_context_ops}. */
    static long operation(long context, long offset) {
        return Memory.getLong(context + OPS + offset);
    }

    static MemorySegment pointer(long context, long offset) {
        return MemorySegment.ofAddress(operation(context, offset));
    }

    static int post(MemorySegment function, long queue, long first, long badWrOut) {
        try {
            return (int) POST.invokeExact(function, queue, first, badWrOut);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }

    static int pollCq(MemorySegment function, long cq, int max, long completions) {
        try {
            return (int) POLL_CQ.invokeExact(function, cq, max, completions);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }

    static void notifyCq(MemorySegment function, long cq) {
        try {
            int _ = (int) NOTIFY_CQ.invokeExact(function, cq, 0);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }

    /**
     * Reads and acknowledges one event from a non-blocking completion channel, if there is an event. {@code scratch} is
     * the address of space for two pointers.
     */
    static void takeCqEvent(long channel, long cq, long scratch) {
        try {
            if ((int) GET_CQ_EVENT.invokeExact(channel, scratch, scratch + Long.BYTES) == 0) {
                ACK_CQ_EVENTS.invokeExact(cq, 1);
            }
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }
}
