package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.ibv_qp_attr;
import io.blockwire.bindings.rdma.rdma_addr;
import io.blockwire.bindings.rdma.rdma_cm_id;
import io.blockwire.bindings.rdma.rdma_conn_param;
import io.blockwire.bindings.rdma.rdma_h;
import io.blockwire.bindings.rdma.rdma_route;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.SendQueueShape;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An {@code rdma_cm_id}: a connection's endpoint, or a listener's. It belongs to the thread that uses its connection
 * manager.
 */
final class VerbsCmEndpoint implements CmEndpoint {
    /** How many times the adapter retransmits an unacknowledged packet. 7 is the maximum of this 3-bit field. */
    private static final int TRANSPORT_RETRIES = 7;

    final long id;
    private final MemorySegment fields;
    private final Runnable onClose;
    private @Nullable VerbsDevice device;
    private Consumer<Event> listener = _ -> {};

    VerbsCmEndpoint(long id, Runnable onClose) {
        this.id = id;
        this.onClose = onClose;
        fields = Memory.view(id, rdma_cm_id.sizeof());
    }

    @Override
    public void onEvent(Consumer<Event> newListener) {
        listener = newListener;
    }

    void report(Event event) {
        listener.accept(event);
    }

    void onDeviceRemoved() {
        Optional.ofNullable(device).ifPresent(VerbsDevice::markGone);
    }

    boolean hasDevice() {
        return rdma_cm_id.verbs(fields).address() != 0;
    }

    @Override
    public VerbsDevice device() {
        if (!hasDevice()) {
            throw new FabricException("no RDMA device has that address", Errno.ENODEV);
        }
        if (device == null) {
            device = VerbsDeviceRegistry.acquire(rdma_cm_id.verbs(fields).address());
        }
        return device;
    }

    @Override
    public InetSocketAddress localAddress() {
        return SocketAddresses.decode(rdma_addr.src_storage(rdma_route.addr(rdma_cm_id.route(fields))));
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return SocketAddresses.decode(rdma_addr.dst_storage(rdma_route.addr(rdma_cm_id.route(fields))));
    }

    @Override
    public QueuePair createQueuePair(QueuePairSpec spec, SendQueueShape shape) {
        VerbsDevice owner = device();
        checkNotAbandoned();
        return new VerbsQueuePair(owner, id, spec, shape);
    }

    /**
     * Throws if the peer has given up its connect request. librdmacm would find that out only after it had created the
     * QP, and report the same EINVAL as for a QP that is too large.
     */
    private void checkNotAbandoned() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_qp_attr.allocate(arena);
            ibv_qp_attr.qp_state(attributes, rdma_h.IBV_QPS_INIT());
            long mask = arena.allocate(ValueLayout.JAVA_INT).address();
            NativeFunction.Result result = Librdmacm.INIT_QP_ATTR.call(id, attributes.address(), mask);
            if (result.value() != 0 && result.errno() == Errno.EINVAL) {
                throw new FabricException("the peer has given up its connect request", Errno.ECANCELED);
            }
        }
    }

    @Override
    public void connect(ConnectParameters parameters) {
        negotiate(Librdmacm.CONNECT, parameters);
    }

    @Override
    public void accept(ConnectParameters parameters) {
        negotiate(Librdmacm.ACCEPT, parameters);
    }

    private void negotiate(NativeFunction call, ConnectParameters parameters) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = rdma_conn_param.allocate(arena);
            rdma_conn_param.private_data(request, nativeCopy(parameters.privateData(), arena));
            rdma_conn_param.private_data_len(
                    request, (byte) parameters.privateData().byteSize());
            rdma_conn_param.initiator_depth(request, (byte) parameters.outboundReadDepth());
            rdma_conn_param.responder_resources(request, (byte) parameters.inboundReadDepth());
            rdma_conn_param.flow_control(request, (byte) 1);
            rdma_conn_param.retry_count(request, (byte) TRANSPORT_RETRIES);
            rdma_conn_param.rnr_retry_count(request, (byte) parameters.rnrRetries());
            call.checked(id, request.address());
        }
    }

    /**
     * Rejects the connection request. A failure is ignored, because {@code rdma_reject} fails only if the peer has
     * already gone.
     */
    @Override
    public void reject(MemorySegment privateData) {
        try (Arena arena = Arena.ofConfined()) {
            Librdmacm.REJECT.call(id, nativeCopy(privateData, arena).address(), privateData.byteSize());
        }
    }

    /**
     * Sets the RNR timer, which rdma_cm leaves at its maximum, 655 ms. A failure is ignored, because the long timer
     * only adds latency.
     */
    @Override
    public void setRnrTimer(int code) {
        if (!device().info().iwarp()) {
            modifyQp(rdma_h.IBV_QP_MIN_RNR_TIMER(), request -> ibv_qp_attr.min_rnr_timer(request, (byte) code));
        }
    }

    /**
     * Disconnects, and moves the QP to the error state. Failures are ignored: both calls fail only if the connection
     * was never established or is already down.
     */
    @Override
    public void disconnect() {
        if (rdma_cm_id.qp(fields).address() != 0) {
            Librdmacm.DISCONNECT.call(id);
            modifyQp(rdma_h.IBV_QP_STATE(), request -> ibv_qp_attr.qp_state(request, rdma_h.IBV_QPS_ERR()));
        }
    }

    private void modifyQp(int mask, Consumer<MemorySegment> change) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = ibv_qp_attr.allocate(arena);
            change.accept(request);
            Libibverbs.MODIFY_QP.call(rdma_cm_id.qp(fields).address(), request.address(), mask);
        }
    }

    @Override
    public void close() {
        onClose.run();
        Librdmacm.DESTROY_ID.call(id);
        Optional.ofNullable(device).ifPresent(VerbsDeviceRegistry::release);
    }

    private static MemorySegment nativeCopy(MemorySegment data, Arena arena) {
        return arena.allocate(data.byteSize()).copyFrom(data);
    }
}
