package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.net.Acceptor;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaDevice;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * The connection manager for iWARP over TCP. It holds the listening sockets, and the accepted connections whose MPA
 * Request has not arrived yet. One thread at a time uses it.
 */
final class IwarpConnectionManager implements ConnectionManager {
    private static final long HANDSHAKE_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(10);
    /**
     * The most connections that may be waiting for their MPA Request. At the limit the oldest is closed, so that silent
     * peers cannot keep other peers from connecting.
     */
    private static final int MAX_PENDING_HANDSHAKES = 512;

    final SoftDevice device;
    final PathSettings path;
    final Epoll epoll = new Epoll();
    final EventQueue events = new EventQueue();

    private final LongSupplier clock;
    private final Set<Acceptor> acceptors = new HashSet<>();
    /** The accepted connections whose MPA Request has not arrived yet, oldest first. */
    private final LinkedHashMap<IwarpCmEndpoint, Handshake> pendingHandshakes = new LinkedHashMap<>();

    /** The listener that accepted a connection, and the time of acceptance. */
    private record Handshake(Acceptor listener, long acceptedAtNs) {}

    IwarpConnectionManager(SoftDevice device, LongSupplier clock, PathSettings path) {
        this.path = path;
        this.device = device;
        this.clock = clock;
        epoll.add(events.fd(), events::dispatch);
    }

    @Override
    public Listener listen(InetSocketAddress address, BiConsumer<CmEndpoint, ConnectParameters> onRequest) {
        Acceptor acceptor = new Acceptor(address, epoll);
        acceptors.add(acceptor);
        Consumer<TcpSocket> onAccept = socket -> onAccepted(socket, acceptor, onRequest);
        acceptor.start(onAccept, _ -> {});
        return new Listener() {
            @Override
            public void onAcceptError(Consumer<String> listener) {
                acceptor.start(onAccept, listener);
            }

            @Override
            public InetSocketAddress address() {
                return acceptor.address();
            }

            @Override
            public RdmaDevice device() {
                return device;
            }

            @Override
            public void close() {
                acceptors.remove(acceptor);
                acceptor.close();
                closeHandshakes(handshake -> handshake.listener.equals(acceptor));
            }
        };
    }

    private void onAccepted(TcpSocket socket, Acceptor listener, BiConsumer<CmEndpoint, ConnectParameters> onRequest) {
        if (pendingHandshakes.size() == MAX_PENDING_HANDSHAKES) {
            pendingHandshakes.firstEntry().getKey().close();
        }
        IwarpCmEndpoint endpoint = new IwarpCmEndpoint(this, socket.remoteAddress());
        pendingHandshakes.put(endpoint, new Handshake(listener, clock.getAsLong()));
        endpoint.awaitRequest(socket, peer -> {
            pendingHandshakes.remove(endpoint);
            onRequest.accept(endpoint, peer);
        });
    }

    /** Stops tracking the handshake of an endpoint that has closed. */
    void onEndpointClosed(IwarpCmEndpoint endpoint) {
        pendingHandshakes.remove(endpoint);
    }

    private void closeHandshakes(Predicate<Handshake> which) {
        pendingHandshakes.entrySet().stream()
                .filter(entry -> which.test(entry.getValue()))
                .map(Map.Entry::getKey)
                .toList()
                .forEach(IwarpCmEndpoint::close);
    }

    @Override
    public CmEndpoint resolve(InetSocketAddress remote, int timeoutMs) {
        IwarpCmEndpoint endpoint = new IwarpCmEndpoint(this, remote);
        endpoint.report(new CmEndpoint.Resolved());
        return endpoint;
    }

    @Override
    public int fd() {
        return epoll.fd();
    }

    @Override
    public int dispatch() {
        long now = clock.getAsLong();
        if (!pendingHandshakes.isEmpty()
                && now - pendingHandshakes.firstEntry().getValue().acceptedAtNs > HANDSHAKE_TIMEOUT_NS) {
            closeHandshakes(handshake -> now - handshake.acceptedAtNs > HANDSHAKE_TIMEOUT_NS);
        }
        acceptors.forEach(Acceptor::resume);
        return epoll.poll(0);
    }

    @Override
    public void close() {
        events.close();
        epoll.close();
    }
}
