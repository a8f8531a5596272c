package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.libibverbs_h;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.rdma.DestroyResult;

/** The control-plane functions of libibverbs. Initialising this class loads the library. Stateless. */
final class Libibverbs {
    static final NativeFunction QUERY_DEVICE = NativeFunction.of(
            "ibv_query_device", libibverbs_h.ibv_query_device$address(), libibverbs_h.ibv_query_device$descriptor());
    static final NativeFunction GET_ASYNC_EVENT = NativeFunction.of(
            "ibv_get_async_event",
            libibverbs_h.ibv_get_async_event$address(),
            libibverbs_h.ibv_get_async_event$descriptor());
    static final NativeFunction ACK_ASYNC_EVENT = NativeFunction.of(
            "ibv_ack_async_event",
            libibverbs_h.ibv_ack_async_event$address(),
            libibverbs_h.ibv_ack_async_event$descriptor());
    static final NativeFunction ALLOC_PD = NativeFunction.of(
            "ibv_alloc_pd", libibverbs_h.ibv_alloc_pd$address(), libibverbs_h.ibv_alloc_pd$descriptor());
    static final NativeFunction DEALLOC_PD = NativeFunction.of(
            "ibv_dealloc_pd", libibverbs_h.ibv_dealloc_pd$address(), libibverbs_h.ibv_dealloc_pd$descriptor());
    static final NativeFunction REG_MR =
            NativeFunction.of("ibv_reg_mr", libibverbs_h.ibv_reg_mr$address(), libibverbs_h.ibv_reg_mr$descriptor());
    static final NativeFunction DEREG_MR = NativeFunction.of(
            "ibv_dereg_mr", libibverbs_h.ibv_dereg_mr$address(), libibverbs_h.ibv_dereg_mr$descriptor());
    static final NativeFunction CREATE_COMP_CHANNEL = NativeFunction.of(
            "ibv_create_comp_channel",
            libibverbs_h.ibv_create_comp_channel$address(),
            libibverbs_h.ibv_create_comp_channel$descriptor());
    static final NativeFunction DESTROY_COMP_CHANNEL = NativeFunction.of(
            "ibv_destroy_comp_channel",
            libibverbs_h.ibv_destroy_comp_channel$address(),
            libibverbs_h.ibv_destroy_comp_channel$descriptor());
    static final NativeFunction CREATE_CQ = NativeFunction.of(
            "ibv_create_cq", libibverbs_h.ibv_create_cq$address(), libibverbs_h.ibv_create_cq$descriptor());
    static final NativeFunction DESTROY_CQ = NativeFunction.of(
            "ibv_destroy_cq", libibverbs_h.ibv_destroy_cq$address(), libibverbs_h.ibv_destroy_cq$descriptor());
    static final NativeFunction CREATE_SRQ = NativeFunction.of(
            "ibv_create_srq", libibverbs_h.ibv_create_srq$address(), libibverbs_h.ibv_create_srq$descriptor());
    static final NativeFunction DESTROY_SRQ = NativeFunction.of(
            "ibv_destroy_srq", libibverbs_h.ibv_destroy_srq$address(), libibverbs_h.ibv_destroy_srq$descriptor());
    static final NativeFunction MODIFY_QP = NativeFunction.of(
            "ibv_modify_qp", libibverbs_h.ibv_modify_qp$address(), libibverbs_h.ibv_modify_qp$descriptor());
    static final NativeFunction DESTROY_QP = NativeFunction.of(
            "ibv_destroy_qp", libibverbs_h.ibv_destroy_qp$address(), libibverbs_h.ibv_destroy_qp$descriptor());

    private Libibverbs() {}

    /** Calls a verb that destroys {@code object}, and throws unless the object is gone afterwards. */
    static void destroy(NativeFunction verb, long object) {
        try {
            verb.status(object);
        } catch (FabricException e) {
            DestroyResult.check(verb.name(), e.errno());
        }
    }
}
