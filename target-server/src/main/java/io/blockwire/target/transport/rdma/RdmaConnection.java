package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.Wc;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.Connection;
import io.blockwire.target.transport.Request;
import java.util.function.IntConsumer;
import org.agrona.collections.IntArrayQueue;

/** One QP on its poller, for either protocol: messages in; RDMA Reads, Writes and responses out. */
abstract class RdmaConnection extends Connection implements SendQueue.Observer {
    private static final int SLOT_SHIFT = 16;

    final CqGroup cqGroup;
    final int depth;
    private final QueuePair qp;
    private final SendQueue sends;
    private final RdmaConnectionControl control;
    private final boolean iwarp;
    /** Messages that wait for a request, as slot and length. */
    private final IntArrayQueue backlog;
    /** These two wait for credits. */
    private final Fifo<Request> fetches = new Fifo<>();

    private final Fifo<Request> responses = new Fifo<>();
    /** These wait for their completions, which come in this order. */
    private final Fifo<Request> posted = new Fifo<>();
    /** Messages that the host has sent and we have not answered. */
    private int outstanding;

    private boolean startingBacklog;

    /** What it is made from. {@code memory} is the address of its own registered bytes. */
    record QpResources(
            RdmaConnectionControl control,
            DeviceContext domain,
            CqGroup cqGroup,
            QueuePair qp,
            SendQueue.Budget budget,
            int depth,
            long memory) {}

    RdmaConnection(QpResources resources) {
        super(resources.control, resources.domain.traffic(resources.control.domainPoller()));
        cqGroup = resources.cqGroup;
        qp = resources.qp;
        depth = resources.depth;
        iwarp = resources.domain.device.info().iwarp();
        control = resources.control;
        sends = new SendQueue(qp, resources.control.domainPoller().staging(), resources.budget, this);
        backlog = new IntArrayQueue(depth + IntArrayQueue.MIN_CAPACITY, -1);
    }

    abstract RdmaTransfer transferOf(Request request);

    /** Whether a message can be that long. If not, it fails the connection. */
    abstract boolean accepts(int length);

    abstract boolean hasFreeRequest();

    /** Makes a request of the message in a receive. */
    abstract void start(int slot, int length);

    /** Builds the response, and calls {@link #send}. */
    abstract void sendResponse(Request request);

    /** Takes back a request that has been released. */
    abstract void giveBack(Request request);

    /** Admits the requests that it has kept back, so that they are released. The connection has stopped. */
    void abandonUnadmitted() {}

    /** A message can arrive the moment that the connection is accepted, so this comes before. */
    final void attach() {
        cqGroup.attach(qp.number(), this);
        cqGroup.receives.give(qp, depth + 1);
        cqGroup.flushReceives();
    }

    final void onMessage(int slot, int length) {
        if (!isStopped() && ++outstanding > depth) {
            fail("it sent more than the " + depth + " commands that its queue holds");
        }
        if (isStopped() || !accepts(length)) {
            cqGroup.receives.discard(slot);
            transmitLater();
            return;
        }
        counters.raise(Counter.MAX_OUTSTANDING, outstanding);
        if (backlog.isEmpty() && hasFreeRequest()) {
            start(slot, length);
        } else {
            backlog.addInt(slot << SLOT_SHIFT | length);
        }
    }

    /** Its transfer has been aimed. */
    final void queueFetch(Request request) {
        fetches.add(request);
        transmitLater();
    }

    /** Its transfer has been aimed, perhaps at nothing. */
    final void queueResponse(Request request) {
        responses.add(request);
        transmitLater();
    }

    final void releaseUnanswered(Request request) {
        giveBackReceive(transferOf(request));
        release(request);
        transmitLater();
    }

    /** Fetches go first. They cannot starve responses: the host's depth stops new ones until it has been answered. */
    @Override
    protected final void transmit() {
        for (Request request = fetches.peek();
                request != null && !isStopped() && transferOf(request).move(sends, cqGroup.keys, true);
                request = fetches.peek()) {
            sends.signal();
            await(fetches, request);
        }
        for (Request request = responses.peek();
                request != null && !isStopped() && deliver(request);
                request = responses.peek()) {
            await(responses, request);
        }
        sends.flush();
        cqGroup.flushReceives();
    }

    private void await(Fifo<Request> from, Request request) {
        from.poll();
        request.ticket = sends.ticket();
        posted.add(request);
    }

    /** The response follows the data on the same QP, so the host cannot see it first. */
    private boolean deliver(Request request) {
        if (!transferOf(request).move(sends, cqGroup.keys, false)) {
            return false;
        } else if (request.command().continues()) {
            return true;
        } else if (sends.room() <= 0) {
            return false;
        }
        sendResponse(request);
        return true;
    }

    final void send(RdmaTransfer transfer, long address, int length) {
        if (transfer.host.invalidates) {
            sends.sendWithInvalidate(transfer.host.keyToInvalidate);
            counters.add(Counter.REMOTE_INVALIDATIONS, 1);
        } else {
            sends.send();
        }
        sends.add(address, length, cqGroup.keys.lkey(address));
        if (!(iwarp && transfer.host.invalidates)) { // siw fails an inline SEND that invalidates
            sends.inlineIfFits(length);
        }
        giveBackReceive(transfer);
    }

    private void giveBackReceive(RdmaTransfer transfer) {
        if (transfer.slot != RdmaTransfer.NO_SLOT) {
            cqGroup.receives.repost(transfer.slot);
            transfer.slot = RdmaTransfer.NO_SLOT;
            outstanding--;
        }
    }

    @Override
    public final void beforePost() {
        cqGroup.flushReceives();
    }

    @Override
    public final void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {
        if (error != 0) {
            count(Counter.FAILED_POSTS, 1);
            fail("posting to its QP failed: " + Errno.text(error));
            return;
        }
        count(Counter.DOORBELLS, 1);
        count(Counter.WORK_REQUESTS, wrs);
        count(Counter.RDMA_READS, rdmaReads);
        count(Counter.RDMA_WRITES, rdmaWrites);
        counters.raise(Counter.MAX_SGES, widestSges);
        traffic.raise(Counter.MAX_SGES, widestSges);
    }

    /** Only the first error says what happened. The rest are the flushing of a QP that it has broken. */
    final void onError(int status) {
        if (status == Wc.FLUSHED) {
            fail(null);
            return;
        }
        control.countError(status);
        if (status == Wc.RETRIES_EXCEEDED) {
            count(Counter.LOST_LINKS, 1);
            fail("the link was lost: " + Wc.describe(status));
        } else {
            count(Counter.FAILED_WORK_REQUESTS, 1);
            fail("a work request failed: " + Wc.describe(status));
        }
    }

    /** After a failure completions prove nothing: everything then waits for the QP to be destroyed. */
    final void onSendCompletion(long id) {
        if (isStopped()) {
            return;
        }
        int before = sends.inFlight();
        sends.onCompletion(id);
        counters.add(Counter.SEND_COMPLETIONS, 1);
        counters.add(Counter.WORK_REQUESTS_DONE, before - sends.inFlight());
        for (Request request = posted.peek();
                request != null && sends.isDone((int) request.ticket);
                request = posted.peek()) {
            posted.poll();
            if (request.isEnding()) {
                onResponded(request);
            } else {
                execute(request);
            }
        }
        if (!fetches.isEmpty() || !responses.isEmpty()) {
            transmitLater();
        }
    }

    @Override
    protected final void recycle(Request request) {
        RdmaTransfer transfer = transferOf(request);
        if (transfer.slot != RdmaTransfer.NO_SLOT) {
            cqGroup.receives.discard(transfer.slot);
            transfer.slot = RdmaTransfer.NO_SLOT;
            transmitLater();
        }
        giveBack(request);
        if (!startingBacklog) { // a message that is released at once comes back here
            startingBacklog = true;
            while (!isStopped() && !backlog.isEmpty() && hasFreeRequest()) {
                int message = backlog.pollInt();
                start(message >>> SLOT_SHIFT, message & ((1 << SLOT_SHIFT) - 1));
            }
            startingBacklog = false;
        }
    }

    /**
     * Gives everything back, now that the QP is destroyed and can touch no buffer. Once the core has finished its
     * commands too, tells {@code onDone} how many receives the lane has lost.
     */
    final void abandon(IntConsumer onDone) {
        cqGroup.drain();
        cqGroup.detach(qp.number());
        sends.release();
        abandonUnadmitted();
        releaseAll(posted);
        releaseAll(responses);
        releaseAll(fetches);
        while (!backlog.isEmpty()) {
            cqGroup.receives.discard(backlog.pollInt() >>> SLOT_SHIFT);
        }
        whenIdle(() -> {
            cqGroup.flushReceives();
            onDone.accept(cqGroup.receives.takeBack(qp));
        });
    }
}
