package io.blockwire.target.transport.tcp;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.net.Acceptor;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.core.Port;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.ListenerFactory;
import io.blockwire.target.transport.PollGroups;
import io.blockwire.target.transport.TrustDomain;
import io.blockwire.target.transport.TrustDomainPoller;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;

/**
 * The TCP listeners, for NVMe/TCP and iSCSI. It accepts sockets, and gives each a poller and its first
 * pool memory. The conductor (control-plane) thread owns it.
 */
public final class TcpTransport {
    /**
     * A protocol that runs on TCP. It creates the poller's side of each accepted socket, and is called on the conductor
     * (control-plane) thread.
     */
    public interface Protocol {
        TcpConnection<?> newConnection(TcpConnectionControl control);

        /** Passes a new connection's socket to its poller, or first to a handshake. */
        default void start(TcpConnectionControl control) {
            control.returnSocket(null);
        }
    }

    /** The value of the device label in a TCP connection's counters. An RDMA connection has its device's name there. */
    static final String DEVICE = "tcp";

    private final ConnectionRegistry registry;
    private final CounterTable table;
    private final IntUnaryOperator ioQueueBytes;
    private final Set<Acceptor> acceptors = new HashSet<>();

    /**
     * {@code ioQueueBytes} maps a queue depth to the bytes of pool memory that an NVMe I/O queue takes when it
     * connects.
     */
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

    /**
     * Binds a listening socket. The binding never reports a failure, because such a socket survives the loss of its IP
     * address and is reachable again when the address is back.
     */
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
        boolean _ = registry.descriptors().tryReserve(1, Long.MIN_VALUE);
        acceptors.add(acceptor);
        return new ListenerFactory.Binding(
                port,
                () -> {
                    acceptors.remove(acceptor);
                    acceptor.close();
                    registry.descriptors().release(1);
                },
                Optional::empty);
    }

    private void onAccepted(TcpSocket socket, Port port, TrustDomain domain, Protocol protocol) {
        boolean _ = registry.descriptors().tryReserve(1, Long.MIN_VALUE);
        if (registry.descriptors().free() < 0) {
            refuse(socket, port, "the target is out of file descriptors; " + ProcessLimits.DESCRIPTOR_ADVICE);
        } else {
            registry.queueForAccept(
                    port,
                    socket.remoteAddress(),
                    () -> accept(socket, port, domain, protocol),
                    () -> refuse(socket, port, "too many hosts are connecting at once"));
        }
    }

    private void accept(TcpSocket socket, Port port, TrustDomain domain, Protocol protocol) {
        TrustDomainPoller domainPoller = PollGroups.leastBusy(
                domain.domainPollers(), socket.remoteAddress().getAddress());
        Extent memory = registry.canAddConnection() ? domainPoller.pool().reserve(TcpConnection.MEMORY) : null;
        if (memory == null) {
            refuse(
                    socket,
                    port,
                    "the target has no capacity for another connection; "
                            + (registry.canAddConnection()
                                    ? domainPoller.pool().capacityAdvice()
                                    : ConnectionRegistry.LIMIT_ADVICE));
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
                    .start(protocol);
        }
    }

    /**
     * Logs the refusal and closes the socket. Neither NVMe/TCP nor iSCSI has a message for refusing a connection this
     * early.
     */
    private void refuse(TcpSocket socket, Port port, String why) {
        registry.log()
                .warn("refused " + SocketAddresses.numeric(port.address().scheme(), socket.remoteAddress()) + ": "
                        + why);
        socket.close();
        registry.descriptors().release(1);
    }
}
