package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairFactory;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ProcessLimits;
import io.blockwire.target.core.Port;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.runtime.Conductor;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.ConnectionControl;
import io.blockwire.target.transport.ConnectionRegistry;
import io.blockwire.target.transport.TrustDomainPoller;
import io.blockwire.target.transport.request.Connection;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The conductor (control-plane) thread's side of one RDMA connection: it creates, accepts and destroys the QP. The
 * conductor owns it.
 *
 * <p>Closing relies on no completion, since devices differ in which completions a failed QP delivers. The steps are:
 *
 * <ol>
 *   <li>Disconnect, which puts the QP in the error state.
 *   <li>Wait until the QP takes no more receive WRs from the SRQ.
 *   <li>Let the poller empty the CQ. A ConnectX discards a destroyed QP's completions, and so loses their receive WRs.
 *   <li>Destroy the QP.
 *   <li>Only then let the poller free the buffers.
 * </ol>
 */
final class RdmaConnectionControl extends ConnectionControl {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaConnectionControl.class);

    /**
     * How long to wait for the device to report that a QP takes no more receive WRs from the SRQ. Some devices never
     * report it.
     */
    private static final long DRAIN_TIMEOUT_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** The SGEs per work request of a QP that carries no I/O. */
    private static final int ADMIN_SGES = 4;

    private final Resources reserved;
    private final RdmaTuning tuning;
    private final UpperProtocol capacityProtocol;
    private final RdmaConnection<?> connection;
    private final Conductor conductor;
    private final Poller poller;
    private final int readDepth;
    private long closedAtNs;

    /** Whether the device has reported that the QP takes no more receive WRs from the SRQ. */
    private boolean drained;

    private boolean destroying;

    /**
     * What all RDMA connections of a target share.
     *
     * @param capacityProtocol the protocol whose hosts are granted I/O queues in advance (NVMe); capacity is counted in
     *     its queues
     */
    record Engine(
            ConnectionRegistry registry,
            SendQueueBudget sendQueueBudget,
            RdmaTuning tuning,
            UpperProtocol capacityProtocol) {}

    /** A host's RDMA connect request, and the listener that received it. */
    record ConnectRequest(CmEndpoint endpoint, Port port, UpperProtocol protocol, ConnectParameters host) {}

    /** The resources that have been reserved for the connection. */
    private record Resources(
            DeviceContext deviceContext,
            SendQueueBudget sendQueueBudget,
            CqGroupCredits credits,
            CmEndpoint endpoint,
            QueuePair qp,
            ConnectDecision.Accept accept,
            @Nullable Extent memory) {}

    /**
     * Forwards the QP's events to the connection, which is created after the QP. Any thread may dispatch those events,
     * so they are passed to the conductor (control-plane) thread, which alone uses this object.
     */
    private static final class EventRelay {
        @Nullable
        RdmaConnectionControl control;
    }

    /** Carries out the protocol's answer to the connect request, unless the connection has closed meanwhile. */
    private final class Answer implements RdmaConnection.ConnectAnswer {
        @Override
        public void accept(MemorySegment privateData) {
            if (!isClosing()) {
                reserved.deviceContext.counters.add(Counter.ACCEPTED, 1);
                poller.execute(() -> {
                    connection.attach();
                    conductor.execute(() -> acceptQp(privateData));
                });
            }
        }

        @Override
        public void reject(MemorySegment privateData) {
            if (!isClosing()) {
                reserved.deviceContext.counters.add(Counter.REFUSED, 1);
                reserved.endpoint.reject(privateData);
                drained = true; // the QP was never connected
                end("the host was refused");
            }
        }
    }

    /**
     * Reserves every resource that the connection can need, and then lets the protocol answer the host. If a resource
     * is exhausted, this frees those already reserved and throws.
     */
    static void open(
            Engine engine, DeviceContext deviceContext, ConnectRequest request, ConnectDecision.Accept accept) {
        ConnectionRegistry registry = engine.registry;
        int depth = accept.depth();
        TrustDomainPoller domainPoller = deviceContext.pollerFor(
                request.protocol, depth, request.endpoint.remoteAddress().getAddress());
        SendQueueShape requested = accept.qid() == 0
                ? new SendQueueShape(RdmaTuning.depthFor(Math.max(depth, Limits.ADMIN_QUEUE_DEPTH)), ADMIN_SGES, 0)
                : engine.tuning.ioShape(depth);
        EventRelay relay = new EventRelay();
        try (Closer undo = new Closer()) {
            if (deviceContext.usesSockets) {
                if (!registry.descriptors().tryReserve(1, 0)) {
                    throw new TargetException(
                            ErrorCode.EXHAUSTED,
                            "the target is out of file descriptors; " + ProcessLimits.DESCRIPTOR_ADVICE);
                }
                undo.defer(() -> registry.descriptors().release(1));
            }
            CqGroupCredits credits = deviceContext.reserve(domainPoller, request.protocol, depth);
            undo.defer(() -> deviceContext.release(credits, depth, registry.conductor()));
            Extent memory = accept.ownBytes() == 0
                    ? null
                    : deviceContext.poolOf(domainPoller).reserve(accept.ownBytes(), undo);
            QueuePairSpec spec = new QueuePairSpec(
                    deviceContext.pd,
                    credits.cqGroup.cq,
                    credits.cqGroup.srq,
                    depth + 1,
                    credits.cqGroup.receiveSges,
                    false,
                    event -> registry.conductor().execute(() -> {
                        if (relay.control != null) {
                            relay.control.onEvent(event);
                        }
                    }));
            QueuePair qp = undo.add(deviceContext.onNodeOf(
                    domainPoller, () -> QueuePairFactory.create(request.endpoint, spec, requested, 1)));
            engine.sendQueueBudget.reserve(qp.granted(), deviceContext.device.info());
            if (accept.qid() != 0) {
                deviceContext.onIoQpCreated(qp.granted());
            }
            Closer _ = undo.transfer();
            Resources reserved =
                    new Resources(deviceContext, engine.sendQueueBudget, credits, request.endpoint, qp, accept, memory);
            RdmaConnectionControl control = new RdmaConnectionControl(engine, request, reserved, requested);
            relay.control = control;
            control.connection.answerConnect(control.new Answer());
        }
    }

    private RdmaConnectionControl(Engine engine, ConnectRequest request, Resources reserved, SendQueueShape requested) {
        super(
                engine.registry,
                reserved.credits.domainPoller,
                reserved.deviceContext.device.info().name(),
                request.port,
                reserved.endpoint.localAddress(),
                reserved.endpoint.remoteAddress());
        this.reserved = reserved;
        tuning = engine.tuning;
        capacityProtocol = engine.capacityProtocol;
        conductor = engine.registry.conductor();
        poller = domainPoller().poller();
        DeviceInfo device = reserved.deviceContext.device.info();
        CqGroup cqGroup = reserved.credits.cqGroup;
        readDepth =
                Math.min(Math.min(request.host.inboundReadDepth(), device.maxOutboundReadDepth()), tuning.readDepth());
        SendQueue.Budget budget = SendQueue.Budget.of(
                        reserved.qp,
                        requested,
                        reserved.deviceContext.device,
                        readDepth,
                        CqGroupCredits.cqEntriesFor(reserved.accept.depth()),
                        cqGroup.spareCqEntries)
                .withInlineLimit(tuning.inlineLimit());
        connection = cqGroup.connectionFactory.newConnection(new QpResources(
                this,
                reserved.deviceContext,
                cqGroup,
                reserved.qp,
                budget,
                request.host,
                reserved.accept.depth(),
                reserved.memory == null ? 0 : reserved.memory.address()));
        reserved.deviceContext.add(this);
        publishCounters(requested);
        setCarriesIo(reserved.accept.qid() != 0);
        reserved.endpoint.onEvent(this::onEvent);
    }

    /** Writes the queue's parameters, and the requested and granted send queue sizes, to the connection's counters. */
    private void publishCounters(SendQueueShape requested) {
        SendQueueShape granted = reserved.qp.granted();
        counters().set(Counter.QID, reserved.accept.qid());
        counters().set(Counter.DEPTH, reserved.accept.depth());
        counters().set(Counter.ASKED_DEPTH, requested.depth());
        counters().set(Counter.ASKED_SGES, requested.sges());
        counters().set(Counter.ASKED_INLINE, requested.inline());
        counters().set(Counter.GRANTED_DEPTH, granted.depth());
        counters().set(Counter.GRANTED_SGES, granted.sges());
        counters().set(Counter.GRANTED_INLINE, granted.inline());
        counters().set(Counter.READ_DEPTH, readDepth);
        reserved.deviceContext.counters.add(Counter.QPS, 1);
    }

    private void acceptQp(MemorySegment privateData) {
        if (isClosing()) {
            return;
        }
        try {
            reserved.endpoint.accept(new ConnectParameters(privateData, readDepth, 0, tuning.rnrRetries()));
            reserved.endpoint.setRnrTimer(tuning.rnrTimer());
        } catch (FabricException e) {
            close(e.getMessage());
        }
    }

    private void onEvent(CmEndpoint.Event event) {
        if (event instanceof CmEndpoint.Closed closed) {
            if (closed.reason().equals(CmEndpoint.Closed.DISCONNECTED)) {
                onHostDisconnected();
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
                        : reserved.deviceContext.device.isGone() ? "the RDMA device was lost" : "the QP failed");
        whileClosing();
    }

    @Override
    protected String describeTransport() {
        return ", on QP " + reserved.qp.number() + " of "
                + reserved.deviceContext.device.info().name();
    }

    @Override
    protected Connection<?> connection() {
        return connection;
    }

    @Override
    protected double sendQueueFreeFraction() {
        return reserved.sendQueueBudget.freeFraction();
    }

    @Override
    protected boolean usesDescriptor() {
        return reserved.deviceContext.usesSockets;
    }

    /**
     * Returns how many more NVMe I/O queues fit, less one whose memory is kept for admin queues. For iSER and SRP it
     * reports no limit.
     */
    @Override
    protected long queuesThatFit() {
        return port().hasAdminQueues()
                ? reserved.deviceContext.queuesThatFit(capacityProtocol, fullDepth()) - 1
                : Long.MAX_VALUE;
    }

    private int fullDepth() {
        return domainPoller().pool().fullDepth(registry().queueDepth());
    }

    /**
     * Returns how many more I/O queues fit in the send queue memory, less one. Until the device has created an I/O QP,
     * this assumes that the device grants twice the requested depth.
     */
    @Override
    protected long sendQueuesThatFit() {
        SendQueueShape requested = tuning.ioShape(fullDepth());
        return reserved.sendQueueBudget.countThatFit(
                        Objects.requireNonNullElse(
                                reserved.deviceContext.largestShape(),
                                new SendQueueShape(2 * requested.depth(), requested.sges(), requested.inline())),
                        reserved.deviceContext.device.info())
                - 1;
    }

    @Override
    public String capacityAdvice() {
        return sendQueuesThatFit() < reserved.deviceContext.queuesThatFit(capacityProtocol, fullDepth())
                ? SendQueueBudget.ADVICE
                : super.capacityAdvice();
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
    protected void tearDown(boolean byFault) {
        poller.execute(connection::stop);
        reserved.endpoint.disconnect();
        closedAtNs = conductor.nowNs();
        whileClosing();
    }

    @Override
    protected void whileClosing() {
        CqGroup cqGroup = reserved.credits.cqGroup;
        boolean mayDestroy = drained
                || cqGroup.srq == null
                || registry().isShuttingDown()
                || conductor.nowNs() - closedAtNs >= DRAIN_TIMEOUT_NS;
        if (mayDestroy && !destroying) {
            destroying = true;
            traceQueue("destroys QP " + reserved.qp.number()
                    + (drained ? ", which has drained" : ", which the device has not reported as drained"));
            poller.execute(() -> {
                cqGroup.drain();
                cqGroup.flushReceives(); // some of the receives may be for this QP, so post them before it is destroyed
                conductor.execute(this::destroy);
            });
        }
    }

    private void destroy() {
        try {
            reserved.qp.close();
            reserved.deviceContext.counters.add(Counter.QPS, -1);
        } catch (FabricException e) {
            LOG.error(
                    "leak: a QP could not be destroyed ({}); it is in the error state, and accesses no memory",
                    e.getMessage());
        }
        reserved.endpoint.close();
        poller.execute(() -> connection.abandon(lost -> conductor.execute(() -> release(lost))));
    }

    private void release(int lostReceives) {
        reserved.credits.setLostReceives(lostReceives);
        reserved.deviceContext.release(reserved.credits, reserved.accept.depth(), conductor);
        if (reserved.memory != null) {
            domainPoller().pool().release(reserved.memory);
        }
        reserved.sendQueueBudget.release(reserved.qp.granted(), reserved.deviceContext.device.info());
        reserved.deviceContext.remove(this);
        registry().descriptors().release(usesDescriptor() ? 1 : 0);
        finish();
    }
}
