package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.wire.StructFields;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The connection manager for in-process connections between the users of one {@link InProcessProvider}. Its addresses
 * and ports exist only within that provider, and it opens no socket. One thread at a time uses it, and the fabric's
 * lock guards the table of listeners that all managers share.
 */
final class InProcessConnectionManager implements ConnectionManager {
    /** The first port to try for a listener on port 0: the start of Linux's ephemeral range. */
    private static final int FIRST_FREE_PORT = 32768;

    final EventQueue events = new EventQueue();
    private final InProcessProvider provider;
    private final InProcessFabric fabric;

    InProcessConnectionManager(InProcessProvider provider, InProcessFabric fabric) {
        this.provider = provider;
        this.fabric = fabric;
    }

    @Override
    public Listener listen(InetSocketAddress address, BiConsumer<CmEndpoint, ConnectParameters> onRequest) {
        if (!address.getAddress().isAnyLocalAddress()
                && provider.deviceFor(address.getAddress()).isGone()) {
            throw Errno.failure("rdma_bind_addr", Errno.ENODEV);
        }
        synchronized (fabric) {
            int port = address.getPort() != 0 ? address.getPort() : FIRST_FREE_PORT;
            while (isTaken(new InetSocketAddress(address.getAddress(), port))) {
                if (address.getPort() != 0) {
                    throw Errno.failure("rdma_bind_addr", Errno.EADDRINUSE);
                }
                port++;
            }
            InProcessListener listener =
                    new InProcessListener(new InetSocketAddress(address.getAddress(), port), onRequest);
            fabric.listeners.put(listener.address, listener);
            return listener;
        }
    }

    private boolean isTaken(InetSocketAddress address) {
        return fabric.listeners.keySet().stream().anyMatch(bound -> serves(bound, address) || serves(address, bound));
    }

    private static boolean serves(InetSocketAddress bound, InetSocketAddress asked) {
        return bound.equals(asked)
                || (bound.getPort() == asked.getPort() && bound.getAddress().isAnyLocalAddress());
    }

    Optional<InProcessListener> listenerFor(InetSocketAddress address) {
        return fabric.listeners.values().stream()
                .filter(listener -> serves(listener.address, address))
                .findFirst();
    }

    @Override
    public CmEndpoint resolve(InetSocketAddress remote, int timeoutMs) {
        InetSocketAddress local = new InetSocketAddress(remote.getAddress(), 0);
        InProcessCmEndpoint endpoint =
                new InProcessCmEndpoint(this, provider.deviceFor(remote.getAddress()), local, remote);
        endpoint.report(
                endpoint.device().isGone()
                        ? new CmEndpoint.Closed("no route", StructFields.zeroed(0))
                        : new CmEndpoint.Resolved());
        return endpoint;
    }

    @Override
    public int fd() {
        return events.fd();
    }

    @Override
    public int dispatch() {
        return events.dispatch();
    }

    @Override
    public void close() {
        events.close();
    }

    /** A listening address, which queues each connect request as an event of its connection manager. */
    final class InProcessListener implements Listener {
        private final InetSocketAddress address;
        private final BiConsumer<CmEndpoint, ConnectParameters> onRequest;
        private final Set<InProcessCmEndpoint> undelivered = new LinkedHashSet<>();
        private final @Nullable SoftDevice device;

        private InProcessListener(InetSocketAddress address, BiConsumer<CmEndpoint, ConnectParameters> onRequest) {
            this.address = address;
            this.onRequest = onRequest;
            device = address.getAddress().isAnyLocalAddress() ? null : provider.deviceFor(address.getAddress());
        }

        /** Creates the passive end of a connection, and queues the connect request for the listener's callback. */
        InProcessCmEndpoint request(InProcessCmEndpoint from, ConnectParameters parameters) {
            InProcessCmEndpoint endpoint = new InProcessCmEndpoint(
                    InProcessConnectionManager.this, from.device(), from.remoteAddress(), from.localAddress());
            undelivered.add(endpoint);
            events.add(() -> {
                synchronized (fabric) {
                    if (!undelivered.remove(endpoint)) {
                        return;
                    }
                }
                onRequest.accept(endpoint, parameters);
            });
            return endpoint;
        }

        @Override
        public InetSocketAddress address() {
            return address;
        }

        @Override
        public @Nullable RdmaDevice device() {
            return device;
        }

        @Override
        public Optional<String> failureReason() {
            return device != null && device.isGone() ? Optional.of("its device was lost") : Optional.empty();
        }

        @Override
        public void close() {
            synchronized (fabric) {
                fabric.listeners.remove(address);
                undelivered.forEach(InProcessCmEndpoint::close);
                undelivered.clear();
            }
        }
    }
}
