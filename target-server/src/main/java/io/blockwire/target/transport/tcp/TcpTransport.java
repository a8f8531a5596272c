package io.blockwire.target.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.net.Acceptor;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.command.Port;
import io.blockwire.target.config.Limits;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.transport.Sessions;
import io.blockwire.target.transport.Transport;
import io.blockwire.target.transport.Worker;
import io.blockwire.target.transport.Workers;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** The NVMe/TCP and iSCSI listeners, on the conductor. */
public final class TcpTransport implements Transport {
    /** Stands where the counters of an RDMA connection name its device. */
    static final String DEVICE = "tcp";

    private final Workers workers;
    private final Sessions sessions;
    private final Map<Worker, Counters> traffic = new HashMap<>();
    private final Set<Acceptor> acceptors = new HashSet<>();

    public TcpTransport(Workers workers, Sessions sessions, CounterTable table) {
        this.workers = workers;
        this.sessions = sessions;
        workers.all().forEach(worker -> traffic.put(worker, worker.addTraffic(table, DEVICE)));
        long queueMemory = workers.all().getFirst().pool().memory().all().length() / 2;
        int maxSilent = (int) Math.min(Limits.CONNECTIONS, queueMemory / TcpConnection.MEMORY) / 4;
        sessions.conductor().onTick(() -> {
            sessions.thinOutSilent(maxSilent);
            acceptors.forEach(Acceptor::resume);
        });
    }

    @Override
    public Transport.Binding listen(Address address, Function<InetSocketAddress, Port> portFor) {
        Acceptor acceptor;
        try {
            acceptor = new Acceptor(
                    SocketAddresses.resolve(address), sessions.conductor().epoll());
        } catch (FabricException e) {
            throw SocketAddresses.listenFailure(address, e);
        }
        Port port = portFor.apply(acceptor.address());
        acceptor.start(socket -> accept(socket, port), sessions.log()::warn);
        acceptors.add(acceptor);
        return new Transport.Binding(port, () -> {
            acceptors.remove(acceptor);
            acceptor.close();
        });
    }

    /** Neither protocol has a way to refuse this early, other than to close. */
    private void accept(TcpSocket socket, Port port) {
        Worker worker = Workers.leastBusy(workers.all());
        Extent memory = sessions.hasRoom() ? worker.pool().reserve(TcpConnection.MEMORY) : null;
        if (memory != null) {
            new TcpSession(sessions, worker, requireNonNull(traffic.get(worker)), socket, port, memory).start();
            return;
        }
        sessions.log()
                .warn("refused " + SocketAddresses.numeric(port.address().scheme(), socket.remoteAddress())
                        + ": there is no room for another connection; raise --pool-size");
        socket.close();
    }

    /** Its listeners are their owner's to close. */
    @Override
    public void close() {}
}
