package io.blockwire.fabric.testing;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.SendQueueShape;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Two connected {@link RdmaPeer}s, a client and a server, on one provider. The test's thread drives both. */
public final class RdmaPeerPair implements Resource {
    public final RdmaProvider provider;
    public final ConnectionManager manager;
    public final ConnectionManager.Listener listener;
    /** The side that accepted the connection. It plays the target, so its QP is created without memory windows. */
    public final RdmaPeer server;

    public final RdmaPeer client;
    public final ConnectParameters request;

    private final Closer resources = new Closer();
    private final List<CmEndpoint> requests = new ArrayList<>();

    public RdmaPeerPair(RdmaProviderFixture fixture, SendQueueShape serverShape) {
        provider = fixture.opener().get();
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        manager = resources.add(provider.openManager());
        List<ConnectParameters> parameters = new ArrayList<>();
        listener = resources.add(manager.listen(SocketAddresses.resolve(fixture.address()), (endpoint, peer) -> {
            requests.add(endpoint);
            parameters.add(peer);
        }));
        client = resources.add(
                connectClient(new ConnectParameters(MemorySegment.ofArray(new byte[] {1, 2, 3}), 0, 8, 7)));
        request = parameters.getFirst();
        server = resources.add(new RdmaPeer(takeRequest(), serverShape, 64, false));
        server.endpoint.accept(new ConnectParameters(MemorySegment.ofArray(new byte[] {4, 5}), 4, 0, 7));
        until(() -> !client.events.isEmpty() && !server.events.isEmpty());
    }

    /** Connects a new client, and returns it once its connection request has reached the listener. */
    public RdmaPeer connectClient(ConnectParameters parameters) {
        RdmaPeer peer =
                new RdmaPeer(RdmaPeer.resolve(manager, listener.address()), new SendQueueShape(64, 2, 64), 64, true);
        peer.endpoint.connect(parameters);
        RdmaProviderFixture.until(() -> !requests.isEmpty(), manager::dispatch);
        return peer;
    }

    public CmEndpoint takeRequest() {
        return requests.removeFirst();
    }

    /** Dispatches events and polls both peers until the condition holds. */
    public void until(BooleanSupplier condition) {
        RdmaProviderFixture.until(condition, () -> {
            manager.dispatch();
            client.poll();
            server.poll();
        });
    }

    /** Posts the WRs that {@code from} has built, and waits for that peer's next completion. */
    public RdmaPeer.Completion flushAndAwait(RdmaPeer from) {
        from.sends.flush();
        return nextCompletion(from);
    }

    public RdmaPeer.Completion nextCompletion(RdmaPeer peer) {
        until(() -> !peer.completions.isEmpty());
        return peer.completions.removeFirst();
    }

    @Override
    public void close() {
        resources.close();
    }
}
