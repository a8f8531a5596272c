package io.blockwire.initiator.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.text.EnumNames;
import java.net.InetSocketAddress;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/**
 * The NVMe/RDMA association with one controller. It connects the controller's queues through one RDMA connection
 * manager. It is thread-safe: its lock guards the manager and the endpoints, and is never held while waiting.
 */
final class RdmaAssociation implements Association {
    private static final int RESOLVE_TIMEOUT_MS = 3000;

    /**
     * The longest wait on the connection manager's file descriptor. It is short, because another thread may take the
     * awaited event, which would leave this thread asleep.
     */
    private static final int WAIT_MS = 20;

    /**
     * The cap on RDMA Reads that the target may have in flight. It fits rdma_cm's one-byte field, and every adapter
     * accepts it.
     */
    private static final int MAX_RESPONDER_RESOURCES = 128;

    private final RdmaHostTransport transport;
    private final InetSocketAddress remote;
    private final ConnectionManager manager;

    RdmaAssociation(RdmaHostTransport transport, InetSocketAddress remote, ConnectionManager manager) {
        this.transport = transport;
        this.remote = remote;
        this.manager = manager;
    }

    @Override
    public QueueConnection open(QueueConnection.Spec spec) {
        Queue<CmEndpoint.Event> events = new ConcurrentLinkedQueue<>();
        long deadline = transport.clock.nowNs() + TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
        try (Closer undo = new Closer()) {
            CmEndpoint endpoint;
            synchronized (this) {
                endpoint = manager.resolve(remote, RESOLVE_TIMEOUT_MS);
                endpoint.onEvent(events::add);
            }
            Closer afterConnection = undo.add(new Closer());
            afterConnection.defer(() -> locked(endpoint::close));
            awaitEvent(
                    events,
                    deadline,
                    "no local RDMA device has a route to the target; check `rdma link` and `ip route`");
            RdmaQueueConnection connection = undo.add(new RdmaQueueConnection(
                    endpoint, transport.acquirePd(endpoint.device(), afterConnection), spec, this));
            RdmaConnect request = new RdmaConnect(0, spec.qid(), spec.depth(), spec.depth() - 1, spec.cntlid());
            int reads =
                    Math.min(MAX_RESPONDER_RESOURCES, endpoint.device().info().maxInboundReadDepth());
            locked(() -> {
                endpoint.onEvent(event -> {
                    events.add(event);
                    if (event instanceof CmEndpoint.Closed closed) {
                        connection.onClosed(closed.reason());
                    }
                });
                endpoint.connect(
                        new ConnectParameters(request.encode(), 0, reads, ConnectParameters.INFINITE_RNR_RETRIES));
            });
            awaitEvent(events, deadline, "check that a target listens there");
            connection.closeAfterwards(afterConnection);
            Closer _ = undo.transfer();
            return connection;
        }
    }

    /** Waits for the endpoint's next connection event. Throws, with {@code remedy} as advice, if connecting fails. */
    private void awaitEvent(Queue<CmEndpoint.Event> events, long deadline, String remedy) {
        FdWaiter readiness = new FdWaiter();
        for (dispatchEvents(); events.isEmpty(); dispatchEvents()) {
            if (transport.clock.nowNs() - deadline > 0) {
                throw new FabricException("no answer; " + remedy);
            }
            readiness.awaitReadable(manager.fd(), transport.clock.allowedWaitMs(WAIT_MS));
        }
        if (events.poll() instanceof CmEndpoint.Closed closed) {
            throw RdmaConnect.RejectStatus.decode(closed.privateData())
                    .map(rejection -> new FabricException("the target refused the queue: " + EnumNames.name(rejection)))
                    .orElseGet(() -> new FabricException(closed.reason() + "; " + remedy, Errno.ECONNREFUSED));
        }
    }

    /** Returns the interrupt vector for a new queue's CQ. The queues of all the host's controllers take turns. */
    int nextVector() {
        return transport.vectors.getAndIncrement();
    }

    synchronized void locked(Runnable action) {
        action.run();
    }

    @Override
    public synchronized void dispatchEvents() {
        manager.dispatch();
    }

    @Override
    public synchronized void close() {
        manager.close();
    }
}
