package io.blockwire.fabric.soft;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One end of an in-process RDMA connection, the counterpart of an {@code rdma_cm_id}. The lock of the
 * {@link InProcessFabric} guards its connection state.
 */
final class InProcessCmEndpoint implements CmEndpoint {
    /**
     * The bytes of private data in an InfiniBand connect request. InfiniBand pads shorter data to this size, so a
     * receiver cannot rely on the length.
     */
    private static final int REQUEST_PRIVATE_DATA_BYTES = 56;

    /** The bytes of private data in an InfiniBand accept, to which shorter data is padded. */
    private static final int REPLY_PRIVATE_DATA_BYTES = 196;

    private final InProcessConnectionManager manager;
    private final InProcessDevice device;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private Consumer<Event> listener = _ -> {};
    private @Nullable InProcessQueuePair qp;
    private @Nullable InProcessCmEndpoint peer;
    /** This end's connection parameters, in the form in which the peer receives them. */
    private @Nullable ConnectParameters offered;

    private volatile boolean closed;

    InProcessCmEndpoint(
            InProcessConnectionManager manager,
            InProcessDevice device,
            InetSocketAddress local,
            InetSocketAddress remote) {
        this.manager = manager;
        this.device = device;
        this.local = local;
        this.remote = remote;
    }

    @Override
    public void onEvent(Consumer<Event> newListener) {
        listener = newListener;
    }

    void report(Event event) {
        manager.events.add(() -> {
            if (!closed) {
                listener.accept(event);
            }
        });
    }

    @Override
    public InProcessDevice device() {
        return device;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public QueuePair createQueuePair(QueuePairSpec spec, SendQueueShape shape) {
        qp = new InProcessQueuePair(device, spec, shape);
        return qp;
    }

    @Override
    public void connect(ConnectParameters parameters) {
        synchronized (device.fabric) {
            offered = asReceived(parameters, REQUEST_PRIVATE_DATA_BYTES);
            Optional<InProcessConnectionManager.InProcessListener> target = manager.listenerFor(remote);
            if (target.isEmpty()) {
                report(new Closed("the connection was refused", StructFields.zeroed(0)));
                return;
            }
            peer = target.get().request(this, offered);
            peer.peer = this;
        }
    }

    @Override
    public void accept(ConnectParameters parameters) {
        synchronized (device.fabric) {
            offered = asReceived(parameters, REPLY_PRIVATE_DATA_BYTES);
            if (peer == null
                    || offered.outboundReadDepth()
                            > requireNonNull(peer.offered).inboundReadDepth()) {
                throw Errno.failure("rdma_accept", Errno.EINVAL);
            }
            establish(peer);
            peer.establish(this);
        }
    }

    private void establish(InProcessCmEndpoint other) {
        ConnectParameters peerParameters = requireNonNull(other.offered);
        int readDepth = Math.min(requireNonNull(offered).outboundReadDepth(), peerParameters.inboundReadDepth());
        boolean rnrRetry = !device.profile.isIwarp() && peerParameters.rnrRetries() > 0;
        requireNonNull(qp).connect(other.qp, readDepth, rnrRetry);
        report(new Established(peerParameters));
    }

    /**
     * Returns connection parameters as the peer receives them: the private data is padded, unless the device is iWARP.
     * Throws if the parameters exceed the device's limits.
     */
    private ConnectParameters asReceived(ConnectParameters sent, int maxPrivateData) {
        DeviceInfo info = device.info();
        long length = sent.privateData().byteSize();
        if (length > maxPrivateData
                || sent.outboundReadDepth() > info.maxOutboundReadDepth()
                || sent.inboundReadDepth() > info.maxInboundReadDepth()) {
            throw Errno.failure("rdma_connect", Errno.EINVAL);
        }
        MemorySegment data = StructFields.zeroed(info.iwarp() ? (int) length : maxPrivateData)
                .copyFrom(sent.privateData());
        return new ConnectParameters(data, sent.outboundReadDepth(), sent.inboundReadDepth(), sent.rnrRetries());
    }

    @Override
    public void reject(MemorySegment privateData) {
        unlinkPeer(new Closed("the connection was refused", privateData));
    }

    /** Does nothing: an in-process SEND is retried when a receive WR is posted, and not after a delay. */
    @Override
    public void setRnrTimer(int code) {}

    @Override
    public void disconnect() {
        synchronized (device.fabric) {
            if (qp != null) {
                qp.enterErrorState();
            }
            unlinkPeer(new Closed(Closed.DISCONNECTED, StructFields.zeroed(0)));
        }
    }

    /** Delivers {@code event} to the peer, and unlinks the two endpoints. */
    private void unlinkPeer(Closed event) {
        synchronized (device.fabric) {
            if (peer != null) {
                peer.report(event);
                peer.peer = null;
                peer = null;
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        disconnect();
    }
}
