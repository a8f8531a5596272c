package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.target.ram.RamRegion;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.request.Connection;
import io.blockwire.target.transport.request.Request;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Executor;
import java.util.function.IntConsumer;
import jdk.internal.vm.annotation.Contended;
import org.agrona.collections.IntArrayQueue;

/**
 * The poller's side of one reliable-connection QP, for any protocol. Messages arrive in posted receive buffers. RDMA
 * Reads, RDMA Writes and responses leave through the send queue, batched at the end of each iteration of the poller's
 * loop. A subclass parses the messages and builds the responses. The poller of its {@link CqGroup} owns it.
 *
 * @param <R> the protocol's kind of request
 */
@Contended
public abstract class RdmaConnection<R extends Request<R>> extends Connection<R> implements SendQueue.Observer {
    /**
     * The most request objects for each receive buffer. A host may send a new command as soon as it has a response.
     * The old request stays in use until the target sees that response's send completion, which can be later.
     */
    public static final int REQUESTS_PER_RECEIVE = 2;

    /**
     * The number of low bits of a {@link #pendingMessages} entry that hold the message's length. The higher bits hold
     * the index of its receive buffer.
     */
    private static final int SLOT_SHIFT = 16;

    /** The answer to a host's connect request. Call one method, once, on the conductor (control-plane) thread. */
    public interface ConnectAnswer {
        void accept(MemorySegment privateData);

        /** Refuses the host, and closes the connection. The caller logs the cause. */
        void reject(MemorySegment privateData);
    }

    private final CqGroup cqGroup;
    private final int depth;
    private final QueuePair qp;
    private final SendQueue sends;
    private final DeviceContext deviceContext;
    private final Executor conductor;

    /** The received messages that wait for a free request object. */
    private final IntArrayQueue pendingMessages;

    // Requests that wait for space in the send queue. Fetches need to post RDMA Reads of the host's data, and responses
    // need to post RDMA Writes and a Send.
    private final Fifo<R> fetches = new Fifo<>();
    private final Fifo<R> responses = new Fifo<>();

    /** Requests that wait for send completions, which arrive in this order. */
    private final Fifo<R> posted = new Fifo<>();

    /** The number of messages that the host has sent and the target has not answered. */
    private int outstanding;

    private boolean startingPending;

    @SuppressWarnings("this-escape") // the send queue only keeps the reference
    protected RdmaConnection(QpResources resources) {
        super(resources
                .control()
                .connectionContext(
                        resources.deviceContext().traffic(resources.control().domainPoller())));
        cqGroup = resources.cqGroup();
        qp = resources.qp();
        depth = resources.depth();
        deviceContext = resources.deviceContext();
        conductor = resources.control().registry().conductor();
        sends = new SendQueue(qp, resources.control().domainPoller().staging(), resources.budget(), this);
        pendingMessages = new IntArrayQueue(depth + IntArrayQueue.MIN_CAPACITY, -1);
    }

    /**
     * Answers the host's connect request, now or later, on the conductor (control-plane) thread. The connection has all
     * of its resources by then, but its poller does not use it until it is accepted. A protocol whose login is part of
     * the connect request admits the host here.
     */
    protected abstract void answerConnect(ConnectAnswer answer);

    protected abstract RdmaTransfer transferOf(R request);

    /** Returns whether a message of that length can be valid. If it cannot, this also fails the connection. */
    protected abstract boolean accepts(int length);

    protected abstract boolean hasFreeRequest();

    /**
     * Turns the message in receive buffer {@code slot} into a request. See {@link #receiveHeader} and {@link
     * #receivePage}.
     */
    protected abstract void start(int slot, int length);

    /** Builds the request's response, and calls {@link #send}. */
    protected abstract void sendResponse(R request);

    /** Takes back a released request, for reuse. */
    protected abstract void giveBack(R request);

    /**
     * Called once the connection has stopped. Passes the requests that the subclass still holds back to {@link #admit},
     * which releases them.
     */
    protected void abandonUnadmitted() {}

    /** Returns how many messages the host may have unanswered. */
    protected final int depth() {
        return depth;
    }

    protected final long receiveHeader(int slot) {
        return cqGroup.receives.header(slot);
    }

    /** Returns the address of the bytes that followed the header in receive buffer {@code slot}. It is page-aligned. */
    protected final long receivePage(int slot) {
        return cqGroup.receives.page(slot);
    }

    /**
     * Joins the connection's {@link CqGroup}, and posts receive WRs. Call it before the QP is accepted, because a
     * message can arrive at once.
     */
    final void attach() {
        cqGroup.attach(qp.number(), this);
        cqGroup.receives.assignTo(qp, depth + 1);
        cqGroup.flushReceives();
    }

    /** Handles a message of {@code length} bytes that has arrived in receive buffer {@code slot}. */
    final void onMessage(int slot, int length) {
        if (!isStopped() && ++outstanding > depth) {
            fail("the host exceeded its queue depth of " + depth + " commands");
        }
        if (isStopped() || !accepts(length)) {
            cqGroup.receives.discard(slot);
            transmitAtEndOfPass();
            return;
        }
        counters.updateMax(Counter.MAX_OUTSTANDING, outstanding);
        if (pendingMessages.isEmpty() && hasFreeRequest()) {
            start(slot, length);
        } else {
            pendingMessages.addInt(slot << SLOT_SHIFT | length);
        }
    }

    @Override
    protected final boolean canSendPinned(R request, RamRegion region, long address, int length) {
        RegisteredMemory keys = deviceContext.volumes.keysOf(region);
        return keys != null && transferOf(request).useVolumeKey(keys, address, length);
    }

    /** Queues the RDMA Reads of a request whose transfer has been {@link RdmaTransfer#prepare prepared}. */
    protected final void queueFetch(R request) {
        fetches.add(request);
        transmitAtEndOfPass();
    }

    /** Queues the RDMA Writes and the response of a request whose transfer has been prepared, possibly with no data. */
    protected final void queueResponse(R request) {
        transferOf(request).sendFrom(request.command().zeroCopyAddress());
        responses.add(request);
        transmitAtEndOfPass();
    }

    protected final void releaseUnanswered(R request) {
        repostReceive(transferOf(request));
        release(request);
        transmitAtEndOfPass();
    }

    /**
     * Builds work requests until none is left or the send queue is full, and rings the doorbell. RDMA Reads go first.
     * They cannot starve the responses, because a host whose queue is full sends no new command until it gets a
     * response.
     */
    @Override
    protected final void transmit() {
        for (R request = fetches.peek();
                request != null && !isStopped() && transferOf(request).move(sends, cqGroup.memoryKeys, true);
                request = fetches.peek()) {
            sends.signal();
            awaitCompletion(fetches, request);
        }
        for (R request = responses.peek();
                request != null && !isStopped() && deliver(request);
                request = responses.peek()) {
            awaitCompletion(responses, request);
        }
        sends.flush();
        cqGroup.flushReceives();
    }

    private void awaitCompletion(Fifo<R> from, R request) {
        from.poll();
        request.setSendTicket(sends.ticket());
        posted.add(request);
    }

    /**
     * Queues a request's RDMA Writes and then its response. Returns false if the send queue filled up first. The
     * response follows the data on the same QP, so the host cannot see the response first.
     */
    private boolean deliver(R request) {
        if (!transferOf(request).move(sends, cqGroup.memoryKeys, false)) {
            return false;
        } else if (request.command().hasMoreRounds()) {
            return true;
        } else if (sends.availableWrs() <= 0) {
            return false;
        }
        sendResponse(request);
        return true;
    }

    /**
     * Queues the Send of a response that lies in registered memory, and reposts the receive buffer that held the
     * command.
     */
    protected final void send(RdmaTransfer transfer, long address, int length) {
        RemoteBuffer host = transfer.host();
        if (host.invalidates()) {
            sends.startSendWithInvalidate(host.keyToInvalidate());
        } else {
            sends.startSend();
        }
        sends.add(address, length, cqGroup.memoryKeys.lkey(address));
        sends.inlineIfFits();
        repostReceive(transfer);
    }

    private void repostReceive(RdmaTransfer transfer) {
        if (transfer.holdsReceive()) {
            cqGroup.receives.repost(transfer.takeReceive());
            outstanding--;
        }
    }

    /**
     * Posts the pending receive WRs before any response is posted, because a response lets the host send its next
     * command.
     */
    @Override
    public final void beforePost() {
        cqGroup.flushReceives();
    }

    @Override
    public final void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {
        if (error != 0) {
            count(Counter.FAILED_POSTS, 1);
            fail("posting to the QP failed: " + Errno.text(error));
            return;
        }
        count(Counter.DOORBELLS, 1);
        count(Counter.WORK_REQUESTS, wrs);
        count(Counter.RDMA_READS, rdmaReads);
        count(Counter.RDMA_WRITES, rdmaWrites);
        counters.set(Counter.REMOTE_INVALIDATIONS, sends.invalidationsSent());
        counters.updateMax(Counter.MAX_SGES, widestSges);
        traffic.updateMax(Counter.MAX_SGES, widestSges);
    }

    @Override
    public final void onInvalidationRefused() {
        conductor.execute(deviceContext::logPlainSends);
    }

    /** Handles a failed completion. Only a QP's first failure names the cause; the later ones are flush errors. */
    final void onError(int status) {
        if (status == WorkCompletion.FLUSHED) {
            fail(null);
            return;
        }
        conductor.execute(
                () -> deviceContext.errors.add(deviceContext.device.info().name(), status));
        if (status == WorkCompletion.RETRIES_EXCEEDED) {
            count(Counter.LOST_LINKS, 1);
            fail("the link was lost: " + WorkCompletion.describe(status));
        } else {
            count(Counter.FAILED_WORK_REQUESTS, 1);
            fail("a work request failed: " + WorkCompletion.describe(status));
        }
    }

    /**
     * Handles a send completion, which also covers the unsignalled work requests before it. After a failure a
     * completion does not prove that a buffer is free, so the requests then wait until the QP has been destroyed.
     */
    final void onSendCompletion(long id) {
        if (isStopped()) {
            return;
        }
        int before = sends.inFlight();
        sends.onCompletion(id);
        counters.add(Counter.SEND_COMPLETIONS, 1);
        counters.add(Counter.WORK_REQUESTS_DONE, before - sends.inFlight());
        for (R request = posted.peek();
                request != null && sends.isDone((int) request.sendTicket());
                request = posted.peek()) {
            posted.poll();
            if (request.isEnding()) {
                onResponded(request);
            } else {
                execute(request);
            }
        }
        if (!fetches.isEmpty() || !responses.isEmpty()) {
            transmitAtEndOfPass();
        }
    }

    @Override
    protected final void recycle(R request) {
        RdmaTransfer transfer = transferOf(request);
        if (transfer.holdsReceive()) {
            cqGroup.receives.discard(transfer.takeReceive());
            transmitAtEndOfPass();
        }
        giveBack(request);
        if (!startingPending) { // a request that is released as soon as it starts re-enters this method
            startingPending = true;
            while (!isStopped() && !pendingMessages.isEmpty() && hasFreeRequest()) {
                int message = pendingMessages.pollInt();
                start(message >>> SLOT_SHIFT, message & ((1 << SLOT_SHIFT) - 1));
            }
            startingPending = false;
        }
    }

    /**
     * Releases every request and receive buffer, now that the QP is destroyed and can touch no buffer. Once the
     * commands that are still executing have finished too, calls {@code onDone} with the number of receive WRs that the
     * SRQ has lost so far.
     */
    final void abandon(IntConsumer onDone) {
        cqGroup.drain();
        cqGroup.detach(qp.number());
        sends.release();
        abandonUnadmitted();
        releaseAll(posted);
        releaseAll(responses);
        releaseAll(fetches);
        while (!pendingMessages.isEmpty()) {
            cqGroup.receives.discard(pendingMessages.pollInt() >>> SLOT_SHIFT);
        }
        whenIdle(() -> {
            cqGroup.flushReceives();
            onDone.accept(cqGroup.receives.reclaimFrom(qp));
        });
    }
}
