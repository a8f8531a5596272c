package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_context_ops;
import io.blockwire.bindings.rdma.ibv_qp;
import io.blockwire.bindings.rdma.ibv_qp_cap;
import io.blockwire.bindings.rdma.ibv_qp_init_attr_ex;
import io.blockwire.bindings.rdma.rdma_cm_id;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.MemlockLimit;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.SendQueueShape;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A reliable-connection {@code ibv_qp} that belongs to an {@code rdma_cm_id}. One thread posts to it. */
final class VerbsQueuePair implements QueuePair {
    private static final long DATA_OPERATIONS = rdma_h.IBV_QP_EX_WITH_SEND()
            | rdma_h.IBV_QP_EX_WITH_SEND_WITH_INV()
            | rdma_h.IBV_QP_EX_WITH_RDMA_WRITE()
            | rdma_h.IBV_QP_EX_WITH_RDMA_READ();
    private static final long WINDOW_OPERATIONS = rdma_h.IBV_QP_EX_WITH_BIND_MW() | rdma_h.IBV_QP_EX_WITH_LOCAL_INV();

    private final VerbsDevice device;
    private final QueuePairSpec spec;
    private final long qpField;
    private final long qp;
    private final int number;
    private final SendQueueShape granted;
    private final MemorySegment postSend;
    private final MemorySegment postReceive;
    private final MemorySegment badWr = Arena.ofAuto().allocate(ValueLayout.ADDRESS);

    VerbsQueuePair(VerbsDevice device, long id, QueuePairSpec spec, SendQueueShape shape) {
        this.device = device;
        this.spec = spec;
        granted = create(id, spec, shape);
        qpField = id + rdma_cm_id.qp$offset();
        qp = Memory.getLong(qpField);
        number = Memory.getInt(qp + ibv_qp.qp_num$offset());
        postSend = DataPathVerbs.pointer(device.context, ibv_context_ops.post_send$offset());
        postReceive = DataPathVerbs.pointer(device.context, ibv_context_ops.post_recv$offset());
        device.queuePairs.put(qp, this);
    }

    private static SendQueueShape create(long id, QueuePairSpec spec, SendQueueShape shape) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = ibv_qp_init_attr_ex.allocate(arena);
            MemorySegment cap = ibv_qp_init_attr_ex.cap(request);
            MemorySegment cq = MemorySegment.ofAddress(((VerbsCompletionQueue) spec.cq()).cq);
            ibv_qp_init_attr_ex.qp_type(request, rdma_h.IBV_QPT_RC());
            ibv_qp_init_attr_ex.pd(request, MemorySegment.ofAddress(((VerbsProtectionDomain) spec.pd()).pd));
            ibv_qp_init_attr_ex.send_cq(request, cq);
            ibv_qp_init_attr_ex.recv_cq(request, cq);
            ibv_qp_cap.max_send_wr(cap, shape.depth());
            ibv_qp_cap.max_send_sge(cap, shape.sges());
            ibv_qp_cap.max_inline_data(cap, shape.inline());
            if (spec.srq() instanceof VerbsProtectionDomain.Srq shared) {
                ibv_qp_init_attr_ex.srq(request, MemorySegment.ofAddress(shared.srq()));
            } else {
                ibv_qp_cap.max_recv_wr(cap, spec.receiveDepth());
                ibv_qp_cap.max_recv_sge(cap, spec.receiveSges());
            }
            // Declaring only the operations in use shrinks each of a ConnectX's send slots by 160 bytes.
            ibv_qp_init_attr_ex.send_ops_flags(request, DATA_OPERATIONS | (spec.windows() ? WINDOW_OPERATIONS : 0));
            ibv_qp_init_attr_ex.comp_mask(
                    request, rdma_h.IBV_QP_INIT_ATTR_PD() | rdma_h.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS());
            NativeFunction.Result result = Librdmacm.CREATE_QP_EX.call(id, request.address());
            if (result.value() != 0 && (result.errno() == Errno.EOPNOTSUPP || result.errno() == Errno.ENOSYS)) {
                ibv_qp_init_attr_ex.comp_mask(request, rdma_h.IBV_QP_INIT_ATTR_PD());
                result = Librdmacm.CREATE_QP_EX.call(id, request.address());
            }
            if (result.value() != 0) {
                throw MemlockLimit.failure("create a QP", result.errno());
            }
            return new SendQueueShape(
                    ibv_qp_cap.max_send_wr(cap), ibv_qp_cap.max_send_sge(cap), ibv_qp_cap.max_inline_data(cap));
        }
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public SendQueueShape granted() {
        return granted;
    }

    @Override
    public int postSend(long first) {
        Memory.putLong(badWr.address(), first); // a driver that fails before the first WR may not set it
        return DataPathVerbs.post(postSend, qp, first, badWr.address());
    }

    @Override
    public long refusedSend() {
        return Memory.getLong(badWr.address());
    }

    @Override
    public int postReceive(long first) {
        return DataPathVerbs.post(postReceive, qp, first, badWr.address());
    }

    void report(Event event) {
        spec.listener().accept(event);
    }

    boolean uses(long cqOrSrq) {
        return ((VerbsCompletionQueue) spec.cq()).cq == cqOrSrq
                || (spec.srq() instanceof VerbsProtectionDomain.Srq shared && shared.srq() == cqOrSrq);
    }

    /**
     * Destroys the QP with {@code ibv_destroy_qp}, because {@code rdma_destroy_qp} hides a failure. A failure must be
     * reported, since the caller is about to reuse memory that the QP could still access.
     */
    @Override
    public void close() {
        device.queuePairs.remove(qp);
        Libibverbs.destroy(Libibverbs.DESTROY_QP, qp);
        Memory.putLong(qpField, 0);
    }
}
