package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.librdmacm_h;
import io.blockwire.fabric.linux.NativeFunction;

/** The functions of librdmacm. Initialising this class loads the library. Stateless. */
final class Librdmacm {
    static final NativeFunction GET_DEVICES = NativeFunction.of(
            "rdma_get_devices", librdmacm_h.rdma_get_devices$address(), librdmacm_h.rdma_get_devices$descriptor());
    static final NativeFunction FREE_DEVICES = NativeFunction.of(
            "rdma_free_devices", librdmacm_h.rdma_free_devices$address(), librdmacm_h.rdma_free_devices$descriptor());
    static final NativeFunction CREATE_EVENT_CHANNEL = NativeFunction.of(
            "rdma_create_event_channel",
            librdmacm_h.rdma_create_event_channel$address(),
            librdmacm_h.rdma_create_event_channel$descriptor());
    static final NativeFunction DESTROY_EVENT_CHANNEL = NativeFunction.of(
            "rdma_destroy_event_channel",
            librdmacm_h.rdma_destroy_event_channel$address(),
            librdmacm_h.rdma_destroy_event_channel$descriptor());
    static final NativeFunction GET_CM_EVENT = NativeFunction.of(
            "rdma_get_cm_event", librdmacm_h.rdma_get_cm_event$address(), librdmacm_h.rdma_get_cm_event$descriptor());
    static final NativeFunction ACK_CM_EVENT = NativeFunction.of(
            "rdma_ack_cm_event", librdmacm_h.rdma_ack_cm_event$address(), librdmacm_h.rdma_ack_cm_event$descriptor());
    static final NativeFunction CREATE_ID = NativeFunction.of(
            "rdma_create_id", librdmacm_h.rdma_create_id$address(), librdmacm_h.rdma_create_id$descriptor());
    static final NativeFunction DESTROY_ID = NativeFunction.of(
            "rdma_destroy_id", librdmacm_h.rdma_destroy_id$address(), librdmacm_h.rdma_destroy_id$descriptor());
    static final NativeFunction BIND_ADDR = NativeFunction.of(
            "rdma_bind_addr", librdmacm_h.rdma_bind_addr$address(), librdmacm_h.rdma_bind_addr$descriptor());
    static final NativeFunction LISTEN =
            NativeFunction.of("rdma_listen", librdmacm_h.rdma_listen$address(), librdmacm_h.rdma_listen$descriptor());
    static final NativeFunction RESOLVE_ADDR = NativeFunction.of(
            "rdma_resolve_addr", librdmacm_h.rdma_resolve_addr$address(), librdmacm_h.rdma_resolve_addr$descriptor());
    static final NativeFunction RESOLVE_ROUTE = NativeFunction.of(
            "rdma_resolve_route",
            librdmacm_h.rdma_resolve_route$address(),
            librdmacm_h.rdma_resolve_route$descriptor());
    static final NativeFunction SET_OPTION = NativeFunction.of(
            "rdma_set_option", librdmacm_h.rdma_set_option$address(), librdmacm_h.rdma_set_option$descriptor());
    static final NativeFunction INIT_QP_ATTR = NativeFunction.of(
            "rdma_init_qp_attr", librdmacm_h.rdma_init_qp_attr$address(), librdmacm_h.rdma_init_qp_attr$descriptor());
    static final NativeFunction CREATE_QP_EX = NativeFunction.of(
            "rdma_create_qp_ex", librdmacm_h.rdma_create_qp_ex$address(), librdmacm_h.rdma_create_qp_ex$descriptor());
    static final NativeFunction CONNECT = NativeFunction.of(
            "rdma_connect", librdmacm_h.rdma_connect$address(), librdmacm_h.rdma_connect$descriptor());
    static final NativeFunction ACCEPT =
            NativeFunction.of("rdma_accept", librdmacm_h.rdma_accept$address(), librdmacm_h.rdma_accept$descriptor());
    static final NativeFunction REJECT =
            NativeFunction.of("rdma_reject", librdmacm_h.rdma_reject$address(), librdmacm_h.rdma_reject$descriptor());
    static final NativeFunction DISCONNECT = NativeFunction.of(
            "rdma_disconnect", librdmacm_h.rdma_disconnect$address(), librdmacm_h.rdma_disconnect$descriptor());

    private Librdmacm() {}
}
