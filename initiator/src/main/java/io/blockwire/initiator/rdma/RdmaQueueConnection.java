package io.blockwire.initiator.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairFactory;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedCqCredits;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The host side of one NVMe/RDMA connection (NVM Express RDMA Transport Specification 1.0). One thread uses it at a
 * time. The target moves the data with RDMA Reads and Writes, so each command carries remote keys for its buffers.
 *
 * <p>If the RDMA device supports type 2 memory windows, each data buffer of a command gets a window that allows access
 * only to that buffer, and only in the direction of the transfer. The command completes only when those windows are
 * invalid, either through the target's Send with Invalidate or through a local invalidation. On other devices, one
 * remote key covers all of the connection's buffer memory for the life of the connection.
 */
final class RdmaQueueConnection extends QueueConnection implements SendQueue.Observer {
    private static final int COMPLETIONS_PER_POLL = 128;
    private static final int BATCH = 32;

    /** The SGEs of a Send: one for the command, and one for its in-capsule data. */
    private static final int SGES = 2;

    private final CmEndpoint endpoint;
    private final RdmaAssociation association;
    private final int inCapsule;
    private final int descriptors;
    private final boolean hasWindows;

    /** The bytes reserved for each command slot: an SQE, followed by its list of SGL descriptors. */
    private final int commandBytes;

    private final long commands;
    private final long receives;

    /**
     * The address of an array that holds a copy of each command slot's NVMe CQE. The copy lets the receive buffer be
     * reposted while the command's memory windows are still being invalidated.
     */
    private final long heldResponses;

    /** The MR for the NVMe SQEs and CQEs. The target cannot access it. */
    private final MemoryRegion controlMr;

    private final MemoryRegion dataMr;
    private final CompletionQueue cq;
    private final QueuePair qp;
    private final SendQueue sends;
    private final Closer resources;
    private final Slot[] slots;

    private final ReceiveBatch reposts = new ReceiveBatch((_, errno) -> failOn(errno));
    private final MemorySegment completions =
            Arena.ofAuto().allocate(COMPLETIONS_PER_POLL * WorkCompletion.SIZE, Long.BYTES);
    private final FdWaiter readiness = new FdWaiter();
    private final Fifo<Slot> unsent = new Fifo<>();

    /** The answered commands whose memory windows still need Local Invalidate WRs to be posted. */
    private final Fifo<Slot> toInvalidate = new Fifo<>();

    /** The answered commands whose Local Invalidate WRs have been posted and have not completed. */
    private final Fifo<Slot> invalidating = new Fifo<>();

    private final Fifo<Window> freeWindows = new Fifo<>();
    private final String description;
    private int freeWindowCount;
    private volatile boolean endedByPeer;
    private Resource afterClose = () -> {};
    private volatile @Nullable String failure;
    private long requests;
    private long doorbells;

    /** The transfer state of one command. */
    private static final class Slot extends Fifo.Member<Slot> {
        final int index;

        /**
         * The memory windows bound for the command, one for each data buffer. The target's Send with Invalidate can
         * invalidate only the first window.
         */
        final Fifo<Window> windows = new Fifo<>();

        /** The memory windows for which a Local Invalidate WR has been posted. */
        final Fifo<Window> invalidated = new Fifo<>();

        @Nullable
        Segment data;

        int length;
        int segments;
        boolean toTarget;
        boolean sent;

        /** The send queue position of the command's last Local Invalidate WR, which tells when all of them are done. */
        int ticket;

        Slot(int index) {
            this.index = index;
        }
    }

    /** A memory window, and the remote key of its current binding. */
    private static final class Window extends Fifo.Member<Window> {
        final MemoryWindow memory;
        int key;

        Window(MemoryWindow memory) {
            this.memory = memory;
        }
    }

    RdmaQueueConnection(
            CmEndpoint endpoint, RdmaHostTransport.SharedPd shared, Spec spec, RdmaAssociation association) {
        super(spec.depth());
        this.endpoint = endpoint;
        this.association = association;
        inCapsule = spec.inCapsule();
        int depth = spec.depth();
        DeviceInfo device = endpoint.device().info();
        descriptors = spec.descriptors();
        ProtectionDomain pd = shared.pd;
        hasWindows = shared.hasWindows;
        commandBytes = Sqe.LENGTH + (descriptors > 1 ? descriptors * Sgl.LENGTH : 0);
        SendQueueShape requested = new SendQueueShape(RdmaTuning.depthFor(depth) + descriptors - 1, SGES, 0);
        try (Closer setUp = new Closer()) {
            MemoryMapping memory = setUp.add(MemoryMapping.plain((long) depth * (commandBytes + 2 * Cqe.LENGTH)));
            commands = memory.address();
            receives = commands + (long) depth * commandBytes;
            heldResponses = receives + (long) depth * Cqe.LENGTH;
            controlMr = setUp.add(pd.register(new Extent(memory.address(), memory.size()), AccessFlags.LOCAL_WRITE));
            int remoteAccess =
                    hasWindows ? AccessFlags.BIND_WINDOW : AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE;
            dataMr = setUp.add(pd.register(spec.buffers(), AccessFlags.LOCAL_WRITE | remoteAccess));
            cq = setUp.add(endpoint.device().createCq(requested.depth() + depth, association.nextVector()));
            qp = QueuePairFactory.create(
                    endpoint, new QueuePairSpec(pd, cq, null, depth, 1, hasWindows, _ -> {}), requested, SGES);
            setUp.defer(() -> association.locked(qp::close));
            slots = new Slot[depth];
            for (int i = 0; i < depth; i++) {
                slots[i] = new Slot(i);
                repost(i);
            }
            for (int i = 0; hasWindows && i < depth + descriptors - 1; i++) {
                free(new Window(setUp.add(pd.allocateWindow())));
            }
            reposts.flush();
            String refusal = failure;
            if (refusal != null) {
                throw new FabricException(refusal);
            }
            resources = setUp.transfer();
        }
        description =
                "RDMA on " + device.name() + (device.node() == Numa.UNKNOWN ? "" : " (NUMA node " + device.node() + ")")
                        + ", send queue " + qp.granted().depth() + " x "
                        + qp.granted().sges() + (hasWindows ? ", a window for each command" : ", one key");
        SendQueue.Budget budget =
                SendQueue.Budget.of(qp, requested, endpoint.device(), 0, requested.depth(), new SharedCqCredits(0));
        sends = new SendQueue(qp, new WrStagingArea(BATCH, BATCH), budget, this);
    }

    /** Takes ownership of {@code resource}, and closes it after the connection's own resources. */
    void closeAfterwards(Resource resource) {
        afterClose = resource;
    }

    /**
     * Handles the connection manager's report that the endpoint has closed. The caller holds the association's lock.
     */
    void onClosed(String reason) {
        endedByPeer |= failure == null && reason.equals(CmEndpoint.Closed.DISCONNECTED);
        disconnect(reason);
    }

    /**
     * Records the failure and disconnects. The QP's receive WRs then complete with flush errors, which wakes the thread
     * that waits on the connection.
     */
    private void disconnect(String reason) {
        if (failure == null) {
            failure = reason;
        }
        endpoint.disconnect();
    }

    @Override
    public long sqe(int slot) {
        return commands + (long) slot * commandBytes;
    }

    @Override
    public int maxSegments() {
        return descriptors;
    }

    @Override
    public void send(int index, @Nullable Segment data, int length, boolean toTarget) {
        Slot slot = slots[index];
        slot.data = data;
        slot.length = length;
        slot.toTarget = toTarget;
        slot.sent = false;
        slot.segments = 0;
        for (Segment segment = data; segment != null; segment = segment.next()) {
            slot.segments++;
        }
        assignCid(index);
        unsent.add(slot);
    }

    @Override
    public void flush() {
        for (Slot slot = toInvalidate.peek();
                slot != null && sends.availableWrs() >= slot.segments;
                slot = toInvalidate.peek()) {
            toInvalidate.poll();

            for (Window window = slot.windows.poll(); window != null; window = slot.windows.poll()) {
                sends.invalidate(window.key);
                slot.invalidated.add(window);
            }
            slot.ticket = sends.ticket();
            invalidating.add(slot);
        }
        // A command waits until the WRs that bind its memory windows can be posted together with its Send.
        for (Slot slot = unsent.peek();
                slot != null
                        && sends.availableWrs() > slot.segments
                        && (!hasWindows || freeWindowCount >= slot.segments);
                slot = unsent.peek()) {
            unsent.poll();
            post(slot);
        }
        sends.flush();
    }

    private void post(Slot slot) {
        long sqe = sqe(slot.index);
        Segment data = slot.data;
        boolean sendInCapsule = slot.toTarget && slot.segments == 1 && slot.length <= inCapsule;
        int listBytes = slot.segments > 1 ? slot.segments * Sgl.LENGTH : 0;
        if (data == null) {
            Sgl.putKeyed(Memory.ALL, sqe + Sqe.SGL, Sgl.KEYED, 0, 0, 0);
        } else if (sendInCapsule) {
            Sgl.put(Memory.ALL, sqe + Sqe.SGL, Sgl.IN_CAPSULE, 0, slot.length);
        } else if (listBytes == 0) {
            putKeyedDescriptor(slot, data, sqe + Sqe.SGL);
        } else {
            Sgl.put(Memory.ALL, sqe + Sqe.SGL, Sgl.LAST_SEGMENT, 0, listBytes);
            long at = sqe + Sqe.LENGTH;
            for (Segment segment = data; segment != null; segment = segment.next(), at += Sgl.LENGTH) {
                putKeyedDescriptor(slot, segment, at);
            }
        }
        sends.startSend();
        sends.add(sqe, Sqe.LENGTH + listBytes, controlMr.lkey());
        if (data != null && sendInCapsule) {
            sends.add(data.address(), slot.length, dataMr.lkey());
        }
        sends.inlineIfFits();
        slot.sent = true;
    }

    private void putKeyedDescriptor(Slot slot, Segment segment, long descriptor) {
        Window window = freeWindows.poll();
        int type = window != null && slot.windows.isEmpty() ? Sgl.KEYED_INVALIDATE : Sgl.KEYED;
        if (window != null) {
            freeWindowCount--;
            window.key = sends.bind(
                    window.memory,
                    dataMr,
                    segment.address(),
                    segment.length(),
                    slot.toTarget ? AccessFlags.REMOTE_READ : AccessFlags.REMOTE_WRITE);
            slot.windows.add(window);
        }
        Sgl.putKeyed(
                Memory.ALL,
                descriptor,
                type,
                segment.address(),
                segment.length(),
                window == null ? dataMr.rkey() : window.key);
    }

    private void free(Window window) {
        freeWindows.add(window);
        freeWindowCount++;
    }

    @Override
    public void beforePost() {
        reposts.flush();
    }

    @Override
    public void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {
        requests += wrs;
        doorbells++;
        failOn(error);
    }

    private void failOn(int postError) {
        if (postError != 0 && failure == null) {
            failure = "posting to the QP failed: " + Errno.text(postError);
        }
    }

    @Override
    public boolean poll(Receiver receiver) {
        int count = cq.poll(completions.address(), COMPLETIONS_PER_POLL);
        for (int i = 0; i < count; i++) {
            long wc = completions.address() + i * WorkCompletion.SIZE;
            if (WorkCompletion.status(wc) != WorkCompletion.SUCCESS) {
                association.dispatchEvents(); // a pending disconnect event may give a better reason than the WC status
                throw new FabricException(
                        Objects.requireNonNullElse(failure, WorkCompletion.describe(WorkCompletion.status(wc))));
            } else if (ReceiveBatch.isReceive(WorkCompletion.id(wc))) {
                onResponse(wc, receiver);
            } else {
                onSendCompletion(WorkCompletion.id(wc), receiver);
            }
        }
        String reason = failure;
        if (count == 0 && reason != null) {
            throw new FabricException(reason);
        }
        return count < COMPLETIONS_PER_POLL;
    }

    private void onResponse(long wc, Receiver receiver) {
        int receive = ReceiveBatch.slot(WorkCompletion.id(wc));
        long cqe = receives + (long) receive * Cqe.LENGTH;
        if (WorkCompletion.length(wc) != Cqe.LENGTH) {
            throw new FabricException("the target sent a response of " + WorkCompletion.length(wc) + " bytes");
        }
        int index = slotOf(Cqe.cid(Memory.ALL, cqe));
        Slot slot = index == NO_SLOT ? null : slots[index];
        Window first = slot == null ? null : slot.windows.peek();
        if (slot == null
                || !slot.sent
                || (WorkCompletion.invalidated(wc)
                        && (first == null || WorkCompletion.invalidatedKey(wc) != first.key))) {
            throw new FabricException("the target answered a command that was not sent, or invalidated the wrong key");
        }
        retireCid(slot.index);
        if (WorkCompletion.invalidated(wc)) {
            free(requireNonNull(slot.windows.poll()));
        }
        long held = heldResponses + (long) slot.index * Cqe.LENGTH;
        Memory.copy(cqe, held, Cqe.LENGTH);
        repost(receive);
        if (!slot.windows.isEmpty()) {
            toInvalidate.add(slot);
        } else {
            receiver.onResponse(slot.index, held);
        }
    }

    private void onSendCompletion(long id, Receiver receiver) {
        sends.onCompletion(id);
        for (Slot slot = invalidating.peek(); slot != null && sends.isDone(slot.ticket); slot = invalidating.peek()) {
            invalidating.poll();
            for (Window window = slot.invalidated.poll(); window != null; window = slot.invalidated.poll()) {
                free(window);
            }
            receiver.onResponse(slot.index, heldResponses + (long) slot.index * Cqe.LENGTH);
        }
    }

    private void repost(int receive) {
        reposts.add(qp, receive, receives + (long) receive * Cqe.LENGTH, Cqe.LENGTH, controlMr.lkey());
    }

    @Override
    public void arm() {
        cq.arm();
    }

    @Override
    public void await(int wakeFd, int timeoutMs) {
        // A driver that has refused a WR for a broken QP gives no completion for it, so nothing would end the wait.
        if (failure == null && readiness.await(cq.fd(), false, wakeFd, timeoutMs)) {
            cq.acknowledge();
        }
    }

    @Override
    public boolean wasEndedByPeer() {
        return endedByPeer;
    }

    @Override
    public String describe() {
        return description;
    }

    @Override
    public SendCounters activity() {
        return new SendCounters(requests, doorbells);
    }

    /**
     * Frees the memory windows, QP and MRs. It disconnects first, so that the target cannot access memory meanwhile.
     */
    @Override
    public void close() {
        association.locked(() -> disconnect("the queue was closed"));
        try {
            resources.close();
        } finally {
            afterClose.close();
        }
    }
}
