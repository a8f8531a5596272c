package io.blockwire.fabric.soft;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.iwarp.MpaFrame;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One end of an iWARP connection during its set-up: it exchanges the MPA Request and Reply frames (RFC 5044, 7.1; RFC
 * 6581, 5), and then hands the socket to an {@link IwarpStream} for its QP. The endpoint belongs to the thread that
 * uses the connection manager. Only {@link #report} is called from other threads.
 */
final class IwarpCmEndpoint implements CmEndpoint {
    /**
     * The number of RDMA Reads that a peer is assumed to serve at once (IRD) if its MPA frame gives none, as in MPA
     * revision 1. Only one Read at a time is safe then.
     */
    private static final int DEFAULT_PEER_IRD = 1;

    /**
     * The Ready to Receive (RTR) messages that a connect request offers. Offering any selects the peer-to-peer model,
     * without which Intel's adapters refuse MPA revision 2. Chelsio's choose a Read whatever is offered.
     */
    private static final int OFFERED_RTR = MpaFrame.RTR_WRITE | MpaFrame.RTR_READ;

    private final IwarpConnectionManager manager;
    private final InetSocketAddress remote;
    private final MemorySegment frame = Arena.ofAuto().allocate(MpaFrame.HEADER_LENGTH + MpaFrame.MAX_PRIVATE_DATA);
    private int received;
    private Consumer<Event> listener = _ -> {};
    private @Nullable TcpSocket socket;
    private @Nullable SoftQueuePair qp;
    /** The peer's MPA Request. It is set only on the accepting side. */
    private @Nullable MpaFrame request;

    private boolean watched;
    private volatile boolean closed;

    IwarpCmEndpoint(IwarpConnectionManager manager, InetSocketAddress remote) {
        this.manager = manager;
        this.remote = remote;
    }

    /**
     * Starts reading the peer's MPA Request, and calls {@code onRequest} when the request is complete. Until then no
     * caller has the endpoint, so on an error the endpoint closes itself.
     */
    void awaitRequest(TcpSocket accepted, Consumer<ConnectParameters> onRequest) {
        socket = accepted;
        SocketTos.apply(manager.path, accepted);
        listener = _ -> close();
        watch(() -> {
            request = readFrame(false);
            if (request != null && request.markers()) {
                reject(StructFields.zeroed(0));
                close();
            } else if (request != null) {
                listener = _ -> {};
                onRequest.accept(parametersOf(request));
            }
        });
    }

    @Override
    public void connect(ConnectParameters parameters) {
        TcpSocket connecting = TcpSocket.connect(remote);
        socket = connecting;
        SocketTos.apply(manager.path, connecting);
        watch(() -> {
            int error = connecting.error();
            if (error != 0) {
                fail(Errno.text(error));
            } else if (write(new MpaFrame(
                    false,
                    false,
                    false,
                    true,
                    parameters.inboundReadDepth(),
                    parameters.outboundReadDepth(),
                    OFFERED_RTR,
                    parameters.privateData()))) {
                unwatch();
                watch(() -> onReply(readFrame(true), parameters));
            }
        });
        manager.epoll.watchOutput(connecting.fd(), true);
    }

    private void onReply(@Nullable MpaFrame reply, ConnectParameters own) {
        if (reply == null) {
            return;
        }
        ConnectParameters peer = parametersOf(reply);
        if (reply.rejects()) {
            report(new Closed("the connection was refused", reply.privateData()));
        } else if (reply.markers() || peer.outboundReadDepth() > own.inboundReadDepth()) {
            fail("the peer requires MPA markers, or more outstanding RDMA Reads than were offered");
        } else if (reply.rtr() == MpaFrame.RTR_SEND) {
            fail("the peer requires a Send as the Ready to Receive message, which was not offered");
        } else {
            establish(own, peer, own.inboundReadDepth(), reply);
        }
    }

    @Override
    public void accept(ConnectParameters own) {
        MpaFrame peerRequest = requireNonNull(request);
        // Choose the Ready to Receive (RTR) message. A zero-length Write is the cheapest, and a Send would consume a
        // receive WR. A Read is chosen only if the peer offers a Read but no Write.
        int rtr = peerRequest.rtr() == 0
                ? 0
                : peerRequest.rtr() == MpaFrame.RTR_READ ? MpaFrame.RTR_READ : MpaFrame.RTR_WRITE;
        int served = Math.max(own.inboundReadDepth(), rtr == MpaFrame.RTR_READ ? 1 : 0);
        if (write(new MpaFrame(
                true, false, false, peerRequest.enhanced(), served, own.outboundReadDepth(), rtr, own.privateData()))) {
            establish(own, parametersOf(peerRequest), served, null);
        }
    }

    @Override
    public void reject(MemorySegment privateData) {
        write(new MpaFrame(true, true, false, requireNonNull(request).enhanced(), 0, 0, 0, privateData));
    }

    /** Hands the socket to a stream. {@code reply} is the peer's MPA Reply, or null on the accepting side. */
    private void establish(ConnectParameters own, ConnectParameters peer, int readsServed, @Nullable MpaFrame reply) {
        SoftQueuePair connected = requireNonNull(qp);
        // Hold the QP's lock, so that the IwarpStream cannot report Closed before this method has reported Established.
        synchronized (connected) {
            try {
                IwarpStream stream = new IwarpStream(
                        requireNonNull(socket), connected, readsServed, reply == null, this::reportClosed);
                connected.connectIwarp(stream, Math.min(own.outboundReadDepth(), peer.inboundReadDepth()));
                report(new Established(peer));
                if (reply != null && reply.rtr() != 0) {
                    stream.sendReadyToReceive(reply.rtr() == MpaFrame.RTR_READ);
                }
            } catch (FabricException e) {
                reportClosed(String.valueOf(e.getMessage()));
            }
        }
    }

    private void reportClosed(String reason) {
        report(new Closed(reason, StructFields.zeroed(0)));
    }

    private static ConnectParameters parametersOf(MpaFrame peer) {
        return new ConnectParameters(
                peer.privateData(), peer.ord(), peer.enhanced() ? peer.ird() : DEFAULT_PEER_IRD, 0);
    }

    /**
     * Reads the peer's MPA frame and no further, because the bytes after it are FPDUs for the {@link IwarpStream} to
     * read. Returns null if the frame is still incomplete, or on an error.
     */
    private @Nullable MpaFrame readFrame(boolean reply) {
        while (true) {
            int length = received < MpaFrame.HEADER_LENGTH ? MpaFrame.HEADER_LENGTH : MpaFrame.length(frame, reply);
            if (length < 0) {
                fail("the peer does not speak iWARP");
                return null;
            } else if (received == length) {
                unwatch();
                return MpaFrame.decode(frame.asSlice(0, length), reply);
            }
            long result = requireNonNull(socket).read(frame.address() + received, length - received);
            if (result <= 0) {
                failOn(result);
                return null;
            }
            received += (int) result;
        }
    }

    /**
     * Writes an MPA frame, and returns whether it was written. A new socket accepts the whole frame, or none of it if
     * the socket is still connecting.
     */
    private boolean write(MpaFrame out) {
        MemorySegment bytes = out.encode();
        try (Arena arena = Arena.ofConfined()) {
            long result = requireNonNull(socket)
                    .write(arena.allocate(bytes.byteSize()).copyFrom(bytes).address(), bytes.byteSize());
            failOn(result);
            return result == bytes.byteSize();
        }
    }

    private void failOn(long result) {
        if (result < 0) {
            fail(TcpSocket.describe(result));
        }
    }

    private void fail(String reason) {
        unwatch();
        reportClosed(reason);
    }

    private void watch(Runnable handler) {
        manager.epoll.add(requireNonNull(socket).fd(), handler);
        watched = true;
    }

    private void unwatch() {
        if (watched) {
            watched = false;
            manager.epoll.remove(requireNonNull(socket).fd());
        }
    }

    /** Queues an event for this endpoint's listener. Any thread may call this method. */
    void report(Event event) {
        manager.events.add(() -> {
            if (!closed) {
                listener.accept(event);
            }
        });
    }

    @Override
    public void onEvent(Consumer<Event> newListener) {
        listener = newListener;
    }

    @Override
    public RdmaDevice device() {
        return manager.device;
    }

    @Override
    public InetSocketAddress localAddress() {
        return requireNonNull(socket).localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public QueuePair createQueuePair(QueuePairSpec spec, SendQueueShape shape) {
        qp = new SoftQueuePair(manager.device, spec, shape);
        return qp;
    }

    /** Test hook: returns the connection's socket. */
    TcpSocket socket() {
        return requireNonNull(socket);
    }

    /** Does nothing: iWARP has no RNR timer. */
    @Override
    public void setRnrTimer(int code) {}

    @Override
    public void disconnect() {
        unwatch();
        SoftQueuePair own = qp;
        if (own != null) {
            synchronized (own) {
                own.enterErrorState();
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        disconnect();
        manager.onEndpointClosed(this);
        if (socket != null) {
            socket.close();
        }
    }
}
