package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.Endpoint;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairFactory;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.Port;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.DomainPoller;
import io.blockwire.target.transport.NodePool;
import io.blockwire.target.transport.request.Connection;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An RDMA connection on the conductor: its QP's birth and death.
 *
 * <p>Closing relies on no completion, since devices differ in which they deliver. It breaks the QP; waits until that
 * takes no more receives; has the poller empty the CQ, because a ConnectX discards a destroyed QP's completions and
 * the receives in them; destroys the QP; and only then has the poller free the buffers.
 */
final class RdmaConnectionControl extends ConnectionControl {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaConnectionControl.class);
    /** How long to wait for a device that may never say that a QP has drained. */
    private static final long LINGER_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final int ADMIN_SGES = 4;

    private final Parts parts;
    private final RdmaTuning tuning;
    private final UpperProtocol multiQueue;
    private final RdmaConnection<?> connection;
    private final Conductor conductor;
    private final Poller poller;
    private long closedAtNs;
    private boolean drained;
    private boolean destroying;

    /**
     * What all connections of the RDMA engine share.
     *
     * @param multiQueue the protocol for whose hosts I/O queues are reserved; capacity is counted in its queues
     */
    record Engine(
            ConnectionRegistry registry,
            SendQueueBudget sendQueueBudget,
            RdmaTuning tuning,
            UpperProtocol multiQueue) {}

    /** A host's request to connect, and the listener that it came through. */
    record ConnectRequest(Endpoint endpoint, Port port, UpperProtocol protocol, ConnectParameters host) {}

    /** What has been reserved for the connection. */
    private record Parts(
            DeviceContext deviceContext,
            SendQueueBudget sendQueueBudget,
            CqGroupCredits credits,
            Endpoint endpoint,
            QueuePair qp,
            ConnectDecision.Accept accept,
            @Nullable Extent memory) {}

    /** Lets the QP's events, which any thread may dispatch, reach a session that is made after the QP. */
    private static final class Relay {
        @Nullable
        RdmaConnectionControl control;
    }

    /** Reserves all that the queue can need, and then accepts it. Throws, with nothing held, if something is short. */
    static void open(
            Engine engine, DeviceContext deviceContext, ConnectRequest request, ConnectDecision.Accept accept) {
        ConnectionRegistry registry = engine.registry;
        int depth = accept.depth();
        DomainPoller domainPoller = deviceContext.pollerFor(request.protocol, depth);
        SendQueueShape asked = accept.qid() == 0
                ? new SendQueueShape(RdmaTuning.depthFor(Math.max(depth, Limits.ADMIN_QUEUE_DEPTH)), ADMIN_SGES, 0)
                : engine.tuning.ioShape(depth);
        Relay relay = new Relay();
        try (Closer undo = new Closer()) {
            if (deviceContext.onSockets) {
                if (!registry.descriptors().take(1, 0)) {
                    throw new TargetException(
                            ErrorCode.EXHAUSTED,
                            "there is no descriptor for another connection; " + ConnectionRegistry.MORE_DESCRIPTORS);
                }
                undo.defer(() -> registry.descriptors().give(1));
            }
            CqGroupCredits credits = deviceContext.reserve(domainPoller, request.protocol, depth);
            undo.defer(() -> deviceContext.release(credits, depth, registry.conductor()));
            Extent memory = accept.ownBytes() == 0 ? null : ownMemory(domainPoller.pool(), accept.ownBytes(), undo);
            QueuePairSpec spec = new QueuePairSpec(
                    deviceContext.pd,
                    credits.cqGroup.cq,
                    credits.cqGroup.srq,
                    depth + 1,
                    ReceiveSlots.SGES,
                    false,
                    event -> registry.conductor().execute(() -> {
                        if (relay.control != null) {
                            relay.control.onEvent(event);
                        }
                    }));
            QueuePair qp = undo.add(deviceContext.onNodeOf(
                    domainPoller, () -> QueuePairFactory.create(request.endpoint, spec, asked, 1)));
            engine.sendQueueBudget.take(qp.granted());
            if (accept.qid() != 0
                    && (deviceContext.largestShape == null
                            || SendQueueBudget.estimate(qp.granted())
                                    > SendQueueBudget.estimate(deviceContext.largestShape))) {
                deviceContext.largestShape = qp.granted();
            }
            Closer _ = undo.transfer();
            Parts parts =
                    new Parts(deviceContext, engine.sendQueueBudget, credits, request.endpoint, qp, accept, memory);
            relay.control = new RdmaConnectionControl(engine, request, parts, asked);
        }
    }

    private static Extent ownMemory(NodePool pool, int bytes, Closer undo) {
        Extent memory = pool.reserve(bytes);
        if (memory == null) {
            throw DeviceContext.poolSpent(pool);
        }
        undo.defer(() -> pool.release(memory));
        return memory;
    }

    private RdmaConnectionControl(Engine engine, ConnectRequest request, Parts parts, SendQueueShape asked) {
        super(
                engine.registry,
                parts.credits.domainPoller,
                parts.deviceContext.device.info().name(),
                request.port,
                parts.endpoint.localAddress(),
                parts.endpoint.remoteAddress());
        this.parts = parts;
        tuning = engine.tuning;
        multiQueue = engine.multiQueue;
        conductor = engine.registry.conductor();
        poller = domainPoller().poller();
        DeviceInfo device = parts.deviceContext.device.info();
        CqGroup cqGroup = parts.credits.cqGroup;
        int reads =
                Math.min(Math.min(request.host.inboundReadDepth(), device.maxOutboundReadDepth()), tuning.readDepth());
        SendQueue.Budget budget = SendQueue.Budget.of(
                parts.qp,
                asked,
                device,
                reads,
                CqGroupCredits.cqEntriesFor(parts.accept.depth()),
                cqGroup.spareCqEntries);
        connection = cqGroup.connectionFactory.newConnection(new QpResources(
                this,
                parts.deviceContext,
                cqGroup,
                parts.qp,
                budget,
                request.host,
                parts.accept.depth(),
                parts.memory == null ? 0 : parts.memory.address()));
        parts.deviceContext.sessions.add(this);
        publish(asked, reads);
        setCarriesIo(parts.accept.qid() != 0);
        parts.endpoint.onEvent(this::onEvent);
        poller.execute(() -> {
            connection.attach();
            conductor.execute(() -> accept(reads));
        });
    }

    private void publish(SendQueueShape asked, int reads) {
        SendQueueShape granted = parts.qp.granted();
        counters().set(Counter.QID, parts.accept.qid());
        counters().set(Counter.DEPTH, parts.accept.depth());
        counters().set(Counter.ASKED_DEPTH, asked.depth());
        counters().set(Counter.ASKED_SGES, asked.sges());
        counters().set(Counter.ASKED_INLINE, asked.inline());
        counters().set(Counter.GRANTED_DEPTH, granted.depth());
        counters().set(Counter.GRANTED_SGES, granted.sges());
        counters().set(Counter.GRANTED_INLINE, granted.inline());
        counters().set(Counter.READ_DEPTH, reads);
        parts.deviceContext.counters.add(Counter.QPS, 1);
    }

    private void accept(int reads) {
        if (isClosing()) {
            return;
        }
        try {
            parts.endpoint.accept(new ConnectParameters(parts.accept.privateData(), reads, 0, tuning.rnrRetries()));
            parts.endpoint.setRnrTimer(tuning.rnrTimer());
        } catch (FabricException e) {
            close(e.getMessage());
        }
    }

    private void onEvent(Endpoint.Event event) {
        if (event instanceof Endpoint.Closed closed) {
            if (closed.reason().equals(Endpoint.Closed.DISCONNECTED)) {
                end("the host disconnected");
            } else {
                close(closed.reason());
            }
        }
    }

    private void onEvent(QueuePair.Event event) {
        drained |= event == QueuePair.Event.DRAINED;
        close(
                event != QueuePair.Event.FAILED
                        ? null
                        : parts.deviceContext.device.isGone() ? "its device was lost" : "its QP failed");
        whileClosing();
    }

    @Override
    protected String describeLink() {
        return ", on QP " + parts.qp.number() + " of "
                + parts.deviceContext.device.info().name();
    }

    @Override
    protected Connection<?> connection() {
        return connection;
    }

    @Override
    protected double freeShare() {
        return Math.min(super.freeShare(), parts.sendQueueBudget.freeShare());
    }

    @Override
    protected boolean usesDescriptor() {
        return parts.deviceContext.onSockets;
    }

    /** It leaves one queue's worth over, for admin queues. */
    @Override
    protected long queuesThatFit() {
        return port().hasAdminQueues()
                ? parts.deviceContext.queuesThatFit(multiQueue, fullDepth()) - 1
                : Long.MAX_VALUE;
    }

    private int fullDepth() {
        return domainPoller().pool().fullDepth(registry().queueDepth());
    }

    /** Until the device has made a QP for I/O, it is expected to round the depth up to twice what is asked. */
    @Override
    protected long sendQueuesThatFit() {
        SendQueueShape asked = tuning.ioShape(fullDepth());
        return parts.sendQueueBudget.fits(Objects.requireNonNullElse(
                        parts.deviceContext.largestShape,
                        new SendQueueShape(2 * asked.depth(), asked.sges(), asked.inline())))
                - 1;
    }

    @Override
    public String remedy() {
        return sendQueuesThatFit() < parts.deviceContext.queuesThatFit(multiQueue, fullDepth())
                ? SendQueueBudget.REMEDY
                : super.remedy();
    }

    @Override
    protected long transfersStarted() {
        return counters().get(Counter.WORK_REQUESTS);
    }

    @Override
    protected boolean haveTransfersEnded(long count) {
        return counters().get(Counter.WORK_REQUESTS_DONE) >= count;
    }

    @Override
    protected void tearDown() {
        poller.execute(connection::stop);
        parts.endpoint.disconnect();
        closedAtNs = conductor.nowNs();
        whileClosing();
    }

    @Override
    protected void whileClosing() {
        CqGroup cqGroup = parts.credits.cqGroup;
        boolean quiet = drained
                || cqGroup.srq == null
                || registry().isShuttingDown()
                || conductor.nowNs() - closedAtNs >= LINGER_NS;
        if (quiet && !destroying) {
            destroying = true;
            traceQueue("destroys QP " + parts.qp.number()
                    + (drained ? ", which has drained" : ", which has not said that it has drained"));
            poller.execute(() -> {
                cqGroup.drain();
                cqGroup.flushReceives(); // some may be for this QP itself
                conductor.execute(this::destroy);
            });
        }
    }

    private void destroy() {
        try {
            parts.qp.close();
            parts.deviceContext.counters.add(Counter.QPS, -1);
        } catch (FabricException e) {
            LOG.error("leak: a QP could not be destroyed ({}); it is broken, and touches no memory", e.getMessage());
        }
        parts.endpoint.close();
        poller.execute(() -> connection.abandon(lost -> conductor.execute(() -> release(lost))));
    }

    private void release(int lostReceives) {
        parts.credits.setLost(lostReceives);
        parts.deviceContext.release(parts.credits, parts.accept.depth(), conductor);
        if (parts.memory != null) {
            domainPoller().pool().release(parts.memory);
        }
        parts.sendQueueBudget.giveBack(parts.qp.granted());
        parts.deviceContext.sessions.remove(this);
        registry().descriptors().give(usesDescriptor() ? 1 : 0);
        finish();
    }
}
