package io.blockwire.target.transport;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.admission.HostLimits;
import io.blockwire.target.admission.HostQuota;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ResourceBudget;
import io.blockwire.target.core.Command;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.ConnectionTrace;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.target.transport.request.Connection;
import io.blockwire.wire.text.Address;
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

/** A connection as the conductor sees it, from its acceptance until its poller has let go of the last request. */
public abstract class ConnectionControl implements ConnectionHandle {
    final DomainPoller domainPoller;
    final Counters counters;

    private final ConnectionRegistry registry;
    private final Port port;
    private final Address local;
    private final Address remote;
    private final Map<String, String> labels = new HashMap<>();

    private final long acceptedNs;
    private final CompletableFuture<Void> drained = new CompletableFuture<>();
    private final Resource domainUse;
    private final ConnectionTrace trace;
    private @Nullable HostLimits hostLimits;
    private Listener listener = () -> {};

    private boolean connected;
    private boolean carriesIo;
    private boolean closing;
    private boolean leaving;
    private int reservedQueues;
    /** What had been asked of the host at {@code markedNs}. */
    private long mark;

    private long markedNs;

    @SuppressWarnings("this-escape") // nothing calls it before the conductor's next pass
    protected ConnectionControl(
            ConnectionRegistry registry,
            DomainPoller domainPoller,
            String device,
            Port port,
            InetSocketAddress here,
            InetSocketAddress there) {
        this.port = port;
        this.registry = registry;
        this.domainPoller = domainPoller;
        local = SocketAddresses.numeric(port.address().scheme(), here);
        remote = SocketAddresses.numeric(port.address().scheme(), there);
        acceptedNs = registry.conductor().nowNs();
        markedNs = acceptedNs;
        trace = new ConnectionTrace(registry.trace, registry.conductor()::nowNs);
        labels.putAll(Map.of(
                Subject.DEVICE_LABEL,
                device,
                Subject.DOMAIN_LABEL,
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
                ""));
        counters = registry.table.add(Subject.CONNECTION, labels);
        counters.set(Counter.POLLER, domainPoller.poller().index());

        domainUse = domainPoller.domain().use();
        registry.add(this);
        domainPoller.poller().counters().set(Counter.CONNECTIONS, ++domainPoller.pollGroup.connections);
    }

    /** Breaks the link, stops the {@link Connection}, and in the end calls {@link #finish}. */
    protected abstract void tearDown();

    protected abstract Connection<?> connection();

    /** Returns what the poller's side of this connection is built from. */
    public final Connection.Context connectionContext(Counters traffic) {
        PollGroup group = domainPoller.pollGroup;
        return new Connection.Context(
                group.poller(),
                counters,
                traffic,
                domainPoller.buffers,
                group.rateLimitQueue,
                group.slowCommands,
                trace,
                this::closeFromPoller);
    }

    /** Called on each tick while the link is being torn down. */
    protected void whileClosing() {}

    /** A running count of the things that the host has been asked to take or deliver. */
    protected abstract long transfersStarted();

    /** Whether the host has done the first {@code count} of them. */
    protected abstract boolean haveTransfersEnded(long count);

    @Override
    public final void setListener(Listener core) {
        listener = core;
    }

    @Override
    public final Executor pollerExecutor() {
        return domainPoller.poller();
    }

    @Override
    public final int poller() {
        return domainPoller.poller().index();
    }

    public final DomainPoller domainPoller() {
        return domainPoller;
    }

    protected final Counters counters() {
        return counters;
    }

    public final ConnectionRegistry registry() {
        return registry;
    }

    protected final boolean isClosing() {
        return closing;
    }

    /** Whether the queue counts towards its poller's load. */
    protected final void setCarriesIo(boolean io) {
        domainPoller.pollGroup.ioQueues += Boolean.compare(io, carriesIo);
        carriesIo = io;
    }

    final long ageNs() {
        return registry.conductor().nowNs() - acceptedNs;
    }

    /** Whether it has a socket. */
    protected abstract boolean usesDescriptor();

    /** How many more I/O queues of full depth the pool of its trust domain takes on its transport. */
    protected abstract long queuesThatFit();

    /** The same for the memory of RDMA send queues, if its transport has them. */
    protected long sendQueuesThatFit() {
        return Long.MAX_VALUE;
    }

    final long queuesThatFitHeap() {
        return domainPoller.pool().queuesThatFitHeap(domainPoller.pool().fullDepth(registry.queueDepth()));
    }

    /** It leaves some over for connections that are not admitted yet. */
    final long connectionsThatFit() {
        ResourceBudget descriptors = registry.descriptors();
        long sockets = descriptors.free() - Math.min(Limits.UNATTACHED_UNDER_PRESSURE, descriptors.total() / 16);
        return Math.min(
                registry.connectionsLeft() - Limits.UNATTACHED_UNDER_PRESSURE,
                usesDescriptor() ? sockets : Long.MAX_VALUE);
    }

    /** The part that is left of the scarcest thing that such a connection needs. */
    protected double freeShare() {
        return Math.min(
                Math.min(registry.freeShare(), domainPoller.pool().freeShare()),
                usesDescriptor() ? registry.descriptors().freeShare() : 1);
    }

    /** The {@link #freeShare}, less the room that is held for I/O queues that hosts were offered. */
    private double unreservedShare() {
        int held = registry.queueReservations.total();
        double spare = held == 0 ? 1 : Math.max(0, spareQueues());
        return freeShare() * spare / (spare + held);
    }

    final boolean isUnderPressure() {
        return unreservedShare() < 1.0 / 4;
    }

    @Override
    public final boolean isLowOnCapacity() {
        // Strangers may have taken one slack, and a new host is admitted only if another is free.
        return unreservedShare() < 1.0 / 8 + 2 * domainPoller.pool().slackShare();
    }

    @Override
    public final long spareQueues() {
        return registry.queueReservations.spare(this);
    }

    @Override
    public final boolean wouldUseReservedCapacity() {
        return registry.queueReservations.total() > 0 && spareQueues() < 1;
    }

    @Override
    public String remedy() {
        if (connectionsThatFit() > registry.queueReservations.total()) {
            return domainPoller.pool().remedy();
        }
        return usesDescriptor() && registry.descriptors().free() < registry.connectionsLeft()
                ? ConnectionRegistry.MORE_DESCRIPTORS
                : "a target takes " + Limits.CONNECTIONS + " connections";
    }

    @Override
    public final void reserveQueues(int count) {
        if (hostLimits != null && !closing) {
            registry.hostRegistry.reserve(trace.host(), count - reservedQueues);
            registry.queueReservations.change(this, reservedQueues, count);
            reservedQueues = count;
        }
    }

    @Override
    public final void onOrderlyClose() {
        leaving = true;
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
    public final Port port() {
        return port;
    }

    @Override
    public final void abort(Predicate<Command> which, Consumer<Boolean> then) {
        domainPoller.poller().execute(() -> {
            boolean ended = connection().abort(which);
            // At the end of the pass, so that the aborted command's response has gone first.
            domainPoller.poller().atEndOfPass(new Poller.PassEnd() {
                @Override
                protected void run() {
                    registry.conductor().execute(() -> then.accept(ended));
                }
            });
        });
    }

    /** Lets no more I/O start, and completes when what has started is answered. */
    final CompletableFuture<?> drain() {
        if (connected && carriesIo && !closing) {
            domainPoller.poller().execute(() -> connection().drain(() -> drained.complete(null)));
            return drained;
        }
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public final void onConnected(Identity identity) {
        connected = true;
        labels.putAll(Map.of(
                "host",
                identity.host(),
                "subsystem",
                identity.target(),
                "export",
                registry.exportOf(identity.target()),
                "controller",
                Integer.toString(identity.controller())));
        registry.table.relabel(counters, labels);
        counters.set(Counter.QID, identity.qid());
        counters.set(Counter.DEPTH, identity.depth());
        setCarriesIo(identity.qid() != 0);
        if (!identity.isDiscovery() && !closing) {
            HostLimits host = registry.hostRegistry.join(identity.host());
            List<HostQuota> quotas = domainPoller.buffers.quotasOf(host);
            trace.onAttached(
                    identity.host(),
                    registry.exportOf(identity.target()),
                    controllerName(),
                    controllerName() + (port.hasAdminQueues() ? " queue " + identity.qid() : ""));
            traceQueue("connected from " + remote + " to " + local + describeLink());
            hostLimits = host;
            registry.unattached.remove(this);
            domainPoller.poller().execute(() -> connection().setHost(host, quotas));
        } else {
            domainPoller.poller().execute(() -> connection().setHost(null, domainPoller.buffers.discoveryQuotas()));
        }
    }

    /** What else the trace says of it when it connects. */
    protected String describeLink() {
        return "";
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
        end(fault != null ? fault : "its controller or session is over");
    }

    @Override
    public final void end(String cause) {
        if (closing) {
            return;
        }
        reserveQueues(0);
        closing = true;
        traceQueue("is closing: " + cause);
        if (hostLimits != null && !leaving && (!port.hasAdminQueues() || counters.get(Counter.QID) == 0)) {
            registry.lostPaths.count(Map.of("host", trace.host(), "export", labels.getOrDefault("export", "")));
        }
        registry.unattached.remove(this);
        if (hostLimits != null) {
            registry.hostRegistry.leave(trace.host());
        }
        drained.complete(null);
        // First, so that the poller has stopped the connection before the core's commands come back to it.
        tearDown();
        listener.onClosing();
    }

    /** As {@link #close}, from any thread. */
    private void closeFromPoller(@Nullable String fault) {
        registry.conductor().execute(fault == null ? () -> end("the host disconnected") : () -> close(fault));
    }

    final void tick() {
        long now = registry.conductor().nowNs();
        if (!closing) {
            listener.onTick(now);
        }
        if (closing) {
            whileClosing();
        } else if (!connected && ageNs() >= Limits.CONNECT_TIMEOUT_NS) {
            close("it did not finish connecting in " + TimeUnit.NANOSECONDS.toSeconds(Limits.CONNECT_TIMEOUT_NS)
                    + " s");
        } else if (haveTransfersEnded(mark)) {
            mark = transfersStarted();
            markedNs = now;
        } else if (now - markedNs > Limits.STALL_TIMEOUT_NS) {
            close("it left a transfer waiting for " + TimeUnit.NANOSECONDS.toSeconds(Limits.STALL_TIMEOUT_NS) + " s");
        } else if (hostLimits == null
                ? now - markedNs > Limits.CROWDED_CONNECT_TIMEOUT_NS
                        && domainPoller.buffers.isUnattachedQuotaExhausted()
                : now - markedNs > Limits.STARVED_STALL_TIMEOUT_NS && domainPoller.buffers.isExhausted()) {
            close("it left a transfer waiting while others needed the buffers");
        }
    }

    /** The last step: the poller no longer knows the connection. */
    protected final void finish() {
        listener.onClosed();
        traceQueue("has let go of all that it held");
        registry.table.remove(counters);
        registry.remove(this);
        domainUse.close();
        domainPoller.poller().counters().set(Counter.CONNECTIONS, --domainPoller.pollGroup.connections);
        setCarriesIo(false);
    }
}
