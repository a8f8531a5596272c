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
import io.blockwire.target.transport.ListenerFactory;
import io.blockwire.target.transport.PollGroups;
import io.blockwire.target.transport.TrustDomain;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;

/** The NVMe/TCP and iSCSI listeners, on the conductor. */
public final class TcpTransport {
    /** A protocol that runs on TCP. It creates the poller's side of each accepted socket, on the conductor. */
    public interface Protocol {
        TcpConnection<?> newConnection(TcpConnectionControl control);
    }

    /** Stands where the counters of an RDMA connection name its device. */
    static final String DEVICE = "tcp";

    private final ConnectionRegistry registry;
    private final CounterTable table;
    private final IntUnaryOperator ioQueueBytes;
    private final Set<Acceptor> acceptors = new HashSet<>();

    /** {@code ioQueueBytes} gives the pool memory that a reserved I/O queue of some depth will take. */
    public TcpTransport(ConnectionRegistry registry, CounterTable table, IntUnaryOperator ioQueueBytes) {
        this.ioQueueBytes = ioQueueBytes;
        this.registry = registry;
        this.table = table;
        registry.conductor().onTick(() -> acceptors.forEach(Acceptor::resume));
    }

    /** Returns the factory for listeners that speak {@code protocol}. */
    public ListenerFactory listenersFor(Protocol protocol) {
        return (address, domain, portFor) -> listen(protocol, address, domain, portFor);
    }

    /** A listening socket survives the loss of its address, and is reachable again when the address is back. */
    private ListenerFactory.Binding listen(
            Protocol protocol, Address address, TrustDomain domain, Function<InetSocketAddress, Port> portFor) {
        Acceptor acceptor;
        try {
            acceptor = new Acceptor(
                    SocketAddresses.resolve(address), registry.conductor().epoll());
        } catch (FabricException e) {
            throw SocketAddresses.listenFailure(address, e);
        }
        Port port = portFor.apply(acceptor.address());
        acceptor.start(socket -> onAccepted(socket, port, domain, protocol), registry.log()::warn);
        boolean _ = registry.descriptors().take(1, Long.MIN_VALUE);
        acceptors.add(acceptor);
        return new ListenerFactory.Binding(
                port,
                () -> {
                    acceptors.remove(acceptor);
                    acceptor.close();
                    registry.descriptors().give(1);
                },
                Optional::empty);
    }

    private void onAccepted(TcpSocket socket, Port port, TrustDomain domain, Protocol protocol) {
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
                    () -> accept(socket, port, domain, protocol),
                    () -> refuse(socket, port, "too many are connecting at once"));
        }
    }

    private void accept(TcpSocket socket, Port port, TrustDomain domain, Protocol protocol) {
        DomainPoller domainPoller = PollGroups.leastBusy(domain.domainPollers());
        Extent memory = registry.hasRoom() ? domainPoller.pool().reserve(TcpConnection.MEMORY) : null;
        if (memory == null) {
            refuse(
                    socket,
                    port,
                    "there is no room for another connection; "
                            + domainPoller.pool().remedy());
        } else {
            new TcpConnectionControl(
                            registry,
                            domainPoller,
                            domainPoller.traffic(table, DEVICE),
                            socket,
                            port,
                            memory,
                            protocol,
                            ioQueueBytes)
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
}
