package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.net.Acceptor;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.DomainPoller;
import io.blockwire.target.transport.PollGroups;
import io.blockwire.target.transport.Transport;
import io.blockwire.target.transport.TrustDomain;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The NVMe/TCP and iSCSI listeners, on the conductor. */
public final class TcpTransport implements Transport {
    /** Stands where the counters of an RDMA connection name its device. */
    static final String DEVICE = "tcp";

    private final ConnectionRegistry registry;
    private final CounterTable table;
    private final Set<Acceptor> acceptors = new HashSet<>();

    public TcpTransport(ConnectionRegistry registry, CounterTable table) {
        this.registry = registry;
        this.table = table;
        registry.conductor().onTick(() -> acceptors.forEach(Acceptor::resume));
    }

    /** A socket outlasts the loss of its address, and is reached again when that is back. */
    @Override
    public Transport.Binding listen(Address address, TrustDomain domain, Function<InetSocketAddress, Port> portFor) {
        Acceptor acceptor;
        try {
            acceptor = new Acceptor(
                    SocketAddresses.resolve(address), registry.conductor().epoll());
        } catch (FabricException e) {
            throw SocketAddresses.listenFailure(address, e);
        }
        Port port = portFor.apply(acceptor.address());
        acceptor.start(socket -> onAccepted(socket, port, domain), registry.log()::warn);
        boolean _ = registry.descriptors().take(1, Long.MIN_VALUE);
        acceptors.add(acceptor);
        return new Transport.Binding(
                port,
                () -> {
                    acceptors.remove(acceptor);
                    acceptor.close();
                    registry.descriptors().give(1);
                },
                Optional::empty);
    }

    private void onAccepted(TcpSocket socket, Port port, TrustDomain domain) {
        boolean _ = registry.descriptors().take(1, Long.MIN_VALUE);
        if (registry.descriptors().free() < 0) {
            refuse(
                    socket,
                    port,
                    "there is no descriptor for another connection; " + ConnectionRegistry.MORE_DESCRIPTORS);
        } else {
            registry.onArrival(
                    port,
                    socket.remoteAddress(),
                    () -> accept(socket, port, domain),
                    () -> refuse(socket, port, "too many are connecting at once"));
        }
    }

    private void accept(TcpSocket socket, Port port, TrustDomain domain) {
        DomainPoller domainPoller = PollGroups.leastBusy(domain.domainPollers());
        Extent memory = registry.hasRoom() ? domainPoller.pool().reserve(TcpConnection.MEMORY) : null;
        if (memory == null) {
            refuse(
                    socket,
                    port,
                    "there is no room for another connection; "
                            + domainPoller.pool().remedy());
        } else {
            new TcpConnectionControl(registry, domainPoller, domainPoller.traffic(table, DEVICE), socket, port, memory)
                    .start();
        }
    }

    /** Neither protocol has a way to refuse this early, other than to close. */
    private void refuse(TcpSocket socket, Port port, String why) {
        registry.log()
                .warn("refused " + SocketAddresses.numeric(port.address().scheme(), socket.remoteAddress()) + ": "
                        + why);
        socket.close();
        registry.descriptors().give(1);
    }

    /** Its listeners are their owner's to close. */
    @Override
    public void close() {}
}
