package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.loop.PollSource;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.ReceiveQueue;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SharedCqCredits;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.target.runtime.Poller;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue (CQ), the shared receive queue (SRQ) that goes with it, and the connections that share both. It
 * polls the CQ, and passes each completion to its connection. A group serves one device and one protocol. One poller
 * owns it, and {@link CqGroupCredits} tracks how much of it is reserved.
 */
final class CqGroup implements PollSource {
    /**
     * The most completions that one poll takes from the CQ. That is enough to fill several batches of work requests,
     * and few enough that the first response does not wait long for the last completion to be handled.
     */
    private static final int COMPLETIONS_PER_PASS = 128;

    final CompletionQueue cq;

    /**
     * The group's SRQ, or null if the device has none that is large enough. Each QP then gets receive WRs of its own.
     */
    final @Nullable SharedReceiveQueue srq;

    final ReceiveSlots receives;
    final int receiveSges;
    final RegisteredMemory memoryKeys;
    final SharedCqCredits spareCqEntries;
    final UpperProtocol.ConnectionFactory connectionFactory;

    private final Poller poller;
    private final int cqEntries;
    private final boolean needsYield;
    private final MemorySegment completions =
            Arena.ofAuto().allocate(COMPLETIONS_PER_PASS * WorkCompletion.SIZE, Long.BYTES);

    /** The group's connections, by QP number. */
    private final Int2ObjectHashMap<RdmaConnection<?>> connections = new Int2ObjectHashMap<>();

    /** The connections that {@link #flushReceives} must fail, because receive WRs for them were refused. */
    private final ArrayDeque<Refusal> refusals = new ArrayDeque<>();

    private boolean armed;

    // The connection of the last completion. Completions come in runs for one QP.
    private @Nullable RdmaConnection<?> lastConnection;
    private int lastQpNumber;

    private record Refusal(RdmaConnection<?> connection, int errno) {}

    CqGroup(
            Poller poller,
            CompletionQueue cq,
            @Nullable SharedReceiveQueue srq,
            CqGroupLayout layout,
            Extent memory,
            RegisteredMemory memoryKeys,
            boolean needsYield) {
        this.poller = poller;
        this.needsYield = needsYield;
        this.cq = cq;
        this.srq = srq;
        this.memoryKeys = memoryKeys;
        cqEntries = layout.cqEntries();
        receives = new ReceiveSlots(layout, memory, memoryKeys, srq, this::onReceivesRefused);
        receiveSges = layout.receiveSges();
        spareCqEntries = new SharedCqCredits(layout.spareCqEntries());
        connectionFactory = layout.protocol().newCqGroup(memory.address() + layout.sharedOffset(), layout.receives());
    }

    /** Posts the SRQ's receive WRs, and registers the group with its poller. */
    void start() {
        receives.start();
        poller.add(this);
        poller.epoll().add(cq.fd(), () -> {
            cq.acknowledge();
            armed = false;
        });
    }

    void stop() {
        poller.remove(this);
        poller.epoll().remove(cq.fd());
    }

    void attach(int qpNumber, RdmaConnection<?> connection) {
        connections.put(qpNumber, connection);
        lastConnection = null;
    }

    /** Forgets a QP. Call it only after the QP's destruction and a {@link #drain}, because QP numbers are reused. */
    void detach(int qpNumber) {
        connections.remove(qpNumber);
        lastConnection = null;
    }

    /** Posts the receive WRs that are waiting to be reposted, and fails the connections whose WRs were refused. */
    void flushReceives() {
        receives.flush();
        for (Refusal refusal = refusals.poll(); refusal != null; refusal = refusals.poll()) {
            refusal.connection.fail("posting receives failed: " + Errno.text(refusal.errno));
        }
    }

    /**
     * Notes the connections that a refusal affects: all of them for the SRQ, and otherwise only the QP's own. Many
     * drivers refuse a receive WR for a QP in the error state, as after any disconnect.
     */
    private void onReceivesRefused(ReceiveQueue queue, int errno) {
        if (queue instanceof QueuePair qp) {
            RdmaConnection<?> connection = connections.get(qp.number());
            if (connection != null) {
                refusals.add(new Refusal(connection, errno));
            }
        } else {
            connections.values().forEach(connection -> refusals.add(new Refusal(connection, errno)));
        }
    }

    @Override
    public int poll() {
        int count = cq.poll(completions.address(), COMPLETIONS_PER_PASS);
        for (int i = 0; i < count; i++) {
            dispatch(completions.address() + i * WorkCompletion.SIZE);
        }
        return count;
    }

    /** Handles every completion that is in the CQ now. */
    void drain() {
        int taken = 0;
        for (int count = poll(); count > 0 && taken < cqEntries; count = poll()) {
            taken += count;
        }
    }

    private @Nullable RdmaConnection<?> connectionOf(int qpNumber) {
        if (lastConnection == null || qpNumber != lastQpNumber) {
            lastQpNumber = qpNumber;
            lastConnection = connections.get(qpNumber);
        }
        return lastConnection;
    }

    private void dispatch(long wc) {
        long id = WorkCompletion.id(wc);
        int status = WorkCompletion.status(wc);
        RdmaConnection<?> connection = connectionOf(WorkCompletion.qp(wc));
        if (connection != null && status != WorkCompletion.SUCCESS) {
            connection.onError(status);
        }
        if (ReceiveBatch.isReceive(id)) {
            int slot = ReceiveBatch.slot(id);
            receives.onCompleted(slot);
            if (connection != null) {
                connection.onMessage(slot, WorkCompletion.length(wc));
            } else {
                receives.discard(slot);
            }
        } else if (connection != null) {
            connection.onSendCompletion(id);
        }
    }

    @Override
    public boolean needsYield() {
        return needsYield;
    }

    @Override
    public void arm() {
        if (!armed) {
            armed = true;
            cq.arm();
        }
    }
}
