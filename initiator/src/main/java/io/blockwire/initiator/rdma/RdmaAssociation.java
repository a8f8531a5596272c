package io.blockwire.initiator.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.Endpoint;
import io.blockwire.initiator.link.Association;
import io.blockwire.initiator.link.Link;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.text.Choices;
import java.net.InetSocketAddress;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/** One controller's connection manager. Its lock guards that and the endpoints, and is never held while waiting. */
final class RdmaAssociation implements Association {
    private static final int RESOLVE_TIMEOUT_MS = 3000;
    /** Another thread may take the event that we wait for, so the wait is short. */
    private static final int WAIT_MS = 20;
    /** The most that rdma_cm's one-byte field can say and every adapter accepts. */
    private static final int MAX_READS_SERVED = 128;

    private final RdmaHostTransport transport;
    private final InetSocketAddress remote;
    private final ConnectionManager manager;

    RdmaAssociation(RdmaHostTransport transport, InetSocketAddress remote, ConnectionManager manager) {
        this.transport = transport;
        this.remote = remote;
        this.manager = manager;
    }

    @Override
    public Link open(Link.Spec spec) {
        Queue<Endpoint.Event> events = new ConcurrentLinkedQueue<>();
        long deadline = transport.timing.nowNs() + TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
        try (Closer undo = new Closer()) {
            Endpoint endpoint;
            synchronized (this) {
                endpoint = manager.resolve(remote, RESOLVE_TIMEOUT_MS);
                endpoint.onEvent(events::add);
            }
            Closer afterLink = undo.add(new Closer());
            afterLink.defer(() -> locked(endpoint::close));
            await(events, deadline, "no RDMA device here has a route to it; check `rdma link` and `ip route`");
            RdmaLink link =
                    undo.add(new RdmaLink(endpoint, transport.domain(endpoint.device(), afterLink), spec, this));
            RdmaConnect request = new RdmaConnect(0, spec.qid(), spec.depth(), spec.depth() - 1, spec.cntlid());
            int reads = Math.min(MAX_READS_SERVED, endpoint.device().info().maxReadsServed());
            locked(() -> {
                endpoint.onEvent(event -> {
                    events.add(event);
                    if (event instanceof Endpoint.Closed closed) {
                        link.onClosed(closed.reason());
                    }
                });
                endpoint.connect(new ConnectParameters(request.encode(), 0, reads, ConnectParameters.RETRY_FOR_EVER));
            });
            await(events, deadline, "check that a target listens there");
            link.adopt(afterLink);
            Closer _ = undo.transfer();
            return link;
        }
    }

    /** Waits for the next step of connecting. */
    private void await(Queue<Endpoint.Event> events, long deadline, String remedy) {
        Readiness readiness = new Readiness();
        for (dispatchEvents(); events.isEmpty(); dispatchEvents()) {
            if (transport.timing.nowNs() - deadline > 0) {
                throw new FabricException("no answer; " + remedy);
            }
            readiness.awaitReadable(manager.fd(), transport.timing.patience(WAIT_MS));
        }
        if (events.poll() instanceof Endpoint.Closed closed) {
            throw new FabricException(RdmaConnect.Rejection.decode(closed.privateData())
                    .map(rejection -> "the target refused the queue: " + Choices.name(rejection))
                    .orElse(closed.reason() + "; " + remedy));
        }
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
