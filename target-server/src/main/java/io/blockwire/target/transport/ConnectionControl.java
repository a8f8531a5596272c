package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.admission.HostLimits;
import io.blockwire.target.admission.HostQuota;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.ConnectionTrace;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.transport.request.Connection;
import io.blockwire.wire.auth.TlsPsk;
import io.blockwire.wire.text.Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The conductor (control-plane) thread's side of one connection, on any transport: its counters, its trace, its
 * timeouts and its closing. It exists from the accept until the poller has released the connection's last request. The
 * poller's side is a {@link Connection}. The conductor owns it.
 */
public abstract class ConnectionControl implements ConnectionHandle {
    private final TrustDomainPoller domainPoller;
    final RemainingTargetCapacity capacity;
    /** Completes when the poller has released everything. */
    final CompletableFuture<Void> finished = new CompletableFuture<>();

    private final CounterRow counters;
    private final ConnectionRegistry registry;
    private final Port port;
    private final Address local;
    private final Address remote;
    private final InetAddress peer;
    private final Map<String, String> labels = new HashMap<>();

    private final long acceptedNs;
    private final CompletableFuture<Void> drained = new CompletableFuture<>();

    /** Keeps the memory pools of the listener's {@link TrustDomain} allocated while this connection uses them. */
    private final Resource domainReference;

    private final ConnectionTrace trace;
    private final StallWatch stallWatch;

    /** The host's limits, or null until the host has attached an export. A discovery connection never has any. */
    private @Nullable HostLimits hostLimits;

    private Listener listener = () -> {};
    private @Nullable TlsPsk tls;

    /** Whether an NVMe Connect or a login has succeeded. */
    private boolean connected;

    private boolean carriesIo;
    private boolean closing;

    /** Whether the host has shut down its controller or logged out. */
    private boolean orderlyClose;

    /** The number of I/O queues that the host was granted on this admin queue and has not connected yet. */
    private int reservedQueues;

    @SuppressWarnings("this-escape") // nothing calls it before the conductor's next pass
    protected ConnectionControl(
            ConnectionRegistry registry,
            TrustDomainPoller domainPoller,
            String device,
            Port port,
            InetSocketAddress localSocket,
            InetSocketAddress remoteSocket) {
        this.port = port;
        this.registry = registry;
        this.domainPoller = domainPoller;
        capacity = new RemainingTargetCapacity(this, registry, domainPoller.pool());
        local = SocketAddresses.numeric(port.address().scheme(), localSocket);
        remote = SocketAddresses.numeric(port.address().scheme(), remoteSocket);
        peer = remoteSocket.getAddress();
        acceptedNs = registry.conductor().nowNs();
        stallWatch = new StallWatch(this, acceptedNs);
        trace = new ConnectionTrace(registry.trace, registry.conductor()::nowNs);
        labels.putAll(Map.of(
                CounterSubject.DEVICE_LABEL,
                device,
                CounterSubject.DOMAIN_LABEL,
                port.domain(),
                "address",
                local.toString(),
                "peer",
                remote.toString(),
                "host",
                "",
                "subsystem",
                "",
                "export",
                "",
                "controller",
                "",
                "tls",
                "",
                "tls_key",
                ""));
        counters = registry.table.add(CounterSubject.CONNECTION, labels);
        counters.set(Counter.POLLER, domainPoller.poller().index());

        domainReference = domainPoller.domain().retain();
        registry.add(this);
        domainPoller.pollGroup.countConnections(1);
    }

    /**
     * Disconnects the socket or QP, stops the {@link Connection}, and eventually calls {@link #finish}. {@code byFault}
     * is true if the connection has timed out or misbehaved.
     */
    protected abstract void tearDown(boolean byFault);

    /** Returns the poller's side of this connection. */
    protected abstract Connection<?> connection();

    /** Returns the counters, buffers and callbacks from which the poller's {@link Connection} is built. */
    public final Connection.Context connectionContext(CounterRow traffic) {
        PollGroup group = domainPoller.pollGroup;
        return new Connection.Context(
                group.poller(),
                counters,
                traffic,
                domainPoller.buffers,
                group.rateLimitQueue,
                group.slowCommands,
                trace,
                acceptedNs,
                this::closeFromPoller);
    }

    /** Continues the teardown. It is called ten times a second, from {@link #tearDown} until {@link #finish}. */
    protected void whileClosing() {}

    /**
     * Returns how many transfers of data or of a response have started so far. A host that stalls keeps them from
     * ending.
     */
    protected abstract long transfersStarted();

    /** Whether the first {@code count} of the {@link #transfersStarted started transfers} have all ended. */
    protected abstract boolean haveTransfersEnded(long count);

    /** Whether the target itself is holding up the host's transfers. That time does not count towards a timeout. */
    protected boolean isDelayingHost() {
        return false;
    }

    @Override
    public final void setListener(Listener core) {
        listener = core;
    }

    @Override
    public final Executor pollerExecutor() {
        return domainPoller.poller();
    }

    @Override
    public final int pollerIndex() {
        return domainPoller.poller().index();
    }

    public final TrustDomainPoller domainPoller() {
        return domainPoller;
    }

    protected final CounterRow counters() {
        return counters;
    }

    public final ConnectionRegistry registry() {
        return registry;
    }

    protected final boolean isClosing() {
        return closing;
    }

    /** Sets whether this connection counts as an I/O queue in its poller's load. */
    protected final void setCarriesIo(boolean io) {
        domainPoller.pollGroup.countIoQueues(peer, Boolean.compare(io, carriesIo));
        carriesIo = io;
    }

    final long ageNs() {
        return registry.conductor().nowNs() - acceptedNs;
    }

    /** Whether the connection takes a file descriptor, for its socket. */
    protected abstract boolean usesDescriptor();

    /**
     * Returns how many more I/O queues of full depth, on this transport, fit in the memory pools of the listener's
     * {@link TrustDomain}.
     */
    protected abstract long queuesThatFit();

    /** Returns about how much pool memory one I/O queue of full depth takes on this transport. */
    protected long queueBytes() {
        return (long) Limits.IN_CAPSULE_DATA * domainPoller.pool().fullDepth(registry.queueDepth()) * 5 / 4;
    }

    /**
     * Returns how many more I/O queues of full depth fit in the memory for RDMA send queues, if the transport has any.
     */
    protected long sendQueuesThatFit() {
        return Long.MAX_VALUE;
    }

    /** Returns the fraction of the memory for RDMA send queues that is free, or 1 on a transport that has none. */
    protected double sendQueueFreeFraction() {
        return 1;
    }

    /** Whether less than a quarter of the capacity for connections like this one is free and unreserved. */
    public final boolean isUnderPressure() {
        return capacity.isUnderPressure();
    }

    /** Whether {@code bytes} of pool memory can be taken, and every I/O queue that has been granted still fits. */
    public final boolean hasSpareMemory(long bytes) {
        return registry.queueReservations.spareQueuesInMemory(this) >= Math.ceilDiv(bytes, queueBytes());
    }

    @Override
    public final boolean isLowOnCapacity() {
        return capacity.isLow();
    }

    @Override
    public final long spareQueues() {
        return registry.queueReservations.spareQueues(this);
    }

    @Override
    public final boolean wouldUseReservedCapacity() {
        return registry.queueReservations.total() > 0 && spareQueues() < 1;
    }

    @Override
    public String capacityAdvice() {
        return capacity.advice();
    }

    @Override
    public final void reserveQueues(int count) {
        if (hostLimits != null && !closing) {
            registry.hostRegistry.addReservedQueues(trace.host(), count - reservedQueues);
            registry.queueReservations.update(this, reservedQueues, count);
            reservedQueues = count;
        }
    }

    @Override
    public final void onOrderlyClose() {
        orderlyClose = true;
    }

    @Override
    public final String describe() {
        return controllerName() + " from " + remote;
    }

    @Override
    public final Address localAddress() {
        return local;
    }

    @Override
    public final Address remoteAddress() {
        return remote;
    }

    @Override
    public final InetAddress peerAddress() {
        return peer;
    }

    @Override
    public final @Nullable TlsPsk tls() {
        return tls;
    }

    /** Records the result of the connection's TLS handshake. */
    public final void setTls(TlsPsk psk) {
        tls = psk;
        labels.putAll(Map.of(
                "tls", psk.identity().suite().name(), "tls_key", psk.key().fingerprint()));
    }

    @Override
    public long lastCommandNs() {
        return connection().lastCommandNs();
    }

    @Override
    public final Port port() {
        return port;
    }

    @Override
    public final void abort(Predicate<Command> which, Consumer<Boolean> then) {
        domainPoller.poller().execute(() -> {
            boolean ended = connection().abort(which);
            // Report at the end of this poller loop iteration, so that the aborted command's response is sent first.
            domainPoller.poller().atEndOfPass(new Poller.EndOfPassTask() {
                @Override
                protected void run() {
                    registry.conductor().execute(() -> then.accept(ended));
                }
            });
        });
    }

    /** Stops new I/O from starting. The result completes when the I/O that has started has been answered. */
    final CompletableFuture<?> drain() {
        if (connected && carriesIo && !closing) {
            domainPoller.poller().execute(() -> connection().drain(() -> drained.complete(null)));
            return drained;
        }
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public final void onConnected(ConnectInfo info) {
        connected = true;
        labels.putAll(Map.of(
                "host",
                info.host(),
                "subsystem",
                info.target(),
                "export",
                registry.exportNameOf(info.target()),
                "controller",
                Integer.toString(info.controller())));
        registry.table.relabel(counters, labels);
        counters.set(Counter.QID, info.qid());
        counters.set(Counter.DEPTH, info.depth());
        setCarriesIo(info.qid() != 0);
        if (!info.isDiscovery() && !closing) {
            HostLimits host = registry.hostRegistry.addConnection(info.host());
            List<HostQuota> quotas = domainPoller.buffers.quotasOf(host);
            trace.onAttached(
                    info.host(),
                    registry.exportNameOf(info.target()),
                    controllerName(),
                    controllerName() + port.queueSuffix(info.qid()));
            traceQueue("connected from " + remote + " to " + local + describeTransport());
            hostLimits = host;
            registry.onAttached(this);
            domainPoller.poller().execute(() -> connection().setHost(host, quotas));
        } else {
            domainPoller.poller().execute(() -> connection().setHost(null, domainPoller.buffers.discoveryQuotas()));
        }
    }

    /** Returns the transport's details, to be appended to the trace event for the connect. */
    protected String describeTransport() {
        return "";
    }

    /** Returns the name of the export that the host has attached, or an empty string. */
    final String exportName() {
        return labels.getOrDefault("export", "");
    }

    private String controllerName() {
        return (port.hasAdminQueues() ? "controller " : "session ") + labels.get("controller");
    }

    protected final void traceQueue(String text) {
        trace.queueEvent(text);
    }

    @Override
    public final void traceController(String text) {
        trace.controllerEvent(text);
    }

    @Override
    public final void close(@Nullable String fault) {
        if (fault != null && !closing) {
            registry.log()
                    .warn("closing the connection from " + remote
                            + (connected ? " (" + labels.get("host") + " at " + labels.get("subsystem") + ")" : "")
                            + ": " + fault);
        }
        end(fault != null ? fault : "its controller or session was closed", fault != null);
    }

    @Override
    public final void end(String cause) {
        end(cause, false);
    }

    protected final void onHostDisconnected() {
        if (!closing) {
            listener.onHostDisconnected();
            end("the host disconnected");
        }
    }

    private void end(String cause, boolean byFault) {
        if (closing) {
            return;
        }
        reserveQueues(0);
        closing = true;
        traceQueue("is closing: " + cause);
        if (hostLimits != null && !orderlyClose && (!port.hasAdminQueues() || counters.get(Counter.QID) == 0)) {
            registry.lostPaths.count(Map.of("host", trace.host(), "export", exportName()));
        }
        registry.onClosing(this);
        if (hostLimits != null) {
            registry.hostRegistry.removeConnection(trace.host());
        }
        drained.complete(null);
        // Tear down first, so that the poller stops the connection before the NVMe or SCSI layer hands back the
        // commands that it holds.
        tearDown(byFault);
        listener.onClosing();
    }

    /**
     * Asks the conductor (control-plane) thread to close the connection. A null {@code fault} means that the host has
     * disconnected.
     */
    private void closeFromPoller(@Nullable String fault) {
        registry.conductor().execute(fault == null ? this::onHostDisconnected : () -> close(fault));
    }

    /** Runs the connection's timeouts: for connecting, and for a stalled transfer. */
    final void tick() {
        long now = registry.conductor().nowNs();

        if (!closing) {
            listener.onTick(now);
        }
        if (closing) {
            whileClosing();
        } else if (!connected && ageNs() >= Limits.CONNECT_TIMEOUT_NS) {
            close("the host did not finish connecting within "
                    + TimeUnit.NANOSECONDS.toSeconds(Limits.CONNECT_TIMEOUT_NS) + " s");
        } else {
            stallWatch.tick(now, hostLimits != null).ifPresent(this::close);
        }
    }

    /**
     * Frees the connection's counters and its place in the registry. Call it once the poller has released everything.
     */
    protected final void finish() {
        listener.onClosed();
        traceQueue("has released all of its resources");
        registry.table.remove(counters);
        registry.remove(this);
        domainReference.close();
        domainPoller.pollGroup.countConnections(-1);
        setCarriesIo(false);
        finished.complete(null);
    }
}
