package io.blockwire.target.warmup;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedCqCredits;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.target.config.Limits;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import org.agrona.collections.Int2ObjectHashMap;

/**
 * A warm-up host's QP, with buffers for its messages and one buffer that the data of all commands shares. The
 * warm-up's thread owns it.
 */
final class QpLink implements Resource, SendQueue.Observer {
    /** Twice a batch, because a Send may complete after its response has arrived. */
    private static final int SLOTS = 2 * Workload.MAX_DEPTH;

    private static final int MESSAGE_BYTES = Limits.FIRST_BURST + 128;
    private static final int RESPONSE_BYTES = 1024;
    private static final int RESOLVE_TIMEOUT_MS = 5000;
    private static final int READ_DEPTH = 16;
    private static final int BATCH = 32;
    private static final int REMOTE_ACCESS = AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE;

    private final Wait wait = new Wait();
    private final Deque<CmEndpoint.Event> events = new ArrayDeque<>();
    private final ReceiveBatch receives = new ReceiveBatch((_, errno) -> {
        throw Errno.failure("ibv_post_recv", errno);
    });

    private final Closer resources;
    private final MemoryRegion region;
    private final CompletionQueue cq;

    /** The windows that no command uses. A window is free again when a response has invalidated its rkey. */
    private final Deque<MemoryWindow> freeWindows = new ArrayDeque<>();

    private final Int2ObjectHashMap<MemoryWindow> boundWindows = new Int2ObjectHashMap<>();

    private final QueuePair qp;
    private final SendQueue sends;
    private final long data;
    private final long messages;
    private final long responses;
    private final long completion;
    private int sent;

    QpLink(ConnectionManager manager, InetSocketAddress target, MemorySegment privateData) {
        try (Closer setUp = new Closer()) {
            MemoryMapping memory = setUp.add(MemoryMapping.plain(
                    Limits.MAX_TRANSFER + SLOTS * (MESSAGE_BYTES + RESPONSE_BYTES) + WorkCompletion.SIZE));
            data = memory.address();
            messages = data + Limits.MAX_TRANSFER;
            responses = messages + SLOTS * MESSAGE_BYTES;
            completion = responses + SLOTS * RESPONSE_BYTES;
            CmEndpoint endpoint = setUp.add(manager.resolve(target, RESOLVE_TIMEOUT_MS));
            endpoint.onEvent(events::add);
            awaitEvent(manager);
            ProtectionDomain pd = setUp.add(endpoint.device().allocatePd());
            region = setUp.add(pd.register(
                    new Extent(data, memory.size()),
                    AccessFlags.LOCAL_WRITE | AccessFlags.BIND_WINDOW | REMOTE_ACCESS));
            cq = setUp.add(endpoint.device().createCq(3 * SLOTS, 0));
            SendQueueShape shape = new SendQueueShape(2 * SLOTS, 1, 0);
            qp = setUp.add(endpoint.createQueuePair(new QueuePairSpec(pd, cq, null, SLOTS, 1, true, _ -> {}), shape));
            sends = new SendQueue(
                    qp,
                    new WrStagingArea(BATCH, BATCH),
                    SendQueue.Budget.of(qp, shape, endpoint.device(), 1, 2 * SLOTS, new SharedCqCredits(0)),
                    this);
            for (int i = 0; i < Workload.MAX_DEPTH; i++) {
                freeWindows.add(setUp.add(pd.allocateWindow()));
            }
            for (int slot = 0; slot < SLOTS; slot++) {
                postReceive(slot);
            }
            receives.flush();
            endpoint.connect(new ConnectParameters(privateData, 0, READ_DEPTH, ConnectParameters.INFINITE_RNR_RETRIES));
            awaitEvent(manager);
            setUp.defer(endpoint::disconnect);
            resources = setUp.transfer();
        }
    }

    private void awaitEvent(ConnectionManager manager) {
        while (manager.dispatch() > 0 || events.isEmpty()) {
            if (events.isEmpty()) {
                wait.on(manager.fd(), false);
            }
        }
        if (events.remove() instanceof CmEndpoint.Closed closed) {
            throw new FabricException(closed.reason());
        }
    }

    private void postReceive(int slot) {
        receives.add(qp, slot, responses + (long) slot * RESPONSE_BYTES, RESPONSE_BYTES, region.lkey());
    }

    long dataAddress() {
        return data;
    }

    int dataKey() {
        return region.rkey();
    }

    /** Returns an rkey for the same memory as {@link #dataKey}, which the command's response must invalidate. */
    int oneTimeDataKey() {
        MemoryWindow window = freeWindows.remove();
        int key = sends.bind(window, region, data, Limits.MAX_TRANSFER, REMOTE_ACCESS);
        boundWindows.put(key, window);
        return key;
    }

    /** Returns the address at which to build the next message. */
    long message() {
        return messages + (long) (sent % SLOTS) * MESSAGE_BYTES;
    }

    /** Queues the Send of the first {@code bytes} bytes at {@link #message}. */
    void send(int bytes) {
        sends.startSend();
        boolean _ = sends.add(message(), bytes, region.lkey());
        sent++;
    }

    /** Posts the queued Sends, and returns the address of the next message from the target. */
    long receive() {
        sends.flush();
        boolean armed = false;
        while (true) {
            if (cq.poll(completion, 1) == 0) {
                if (armed) {
                    wait.on(cq.fd(), false);
                    cq.acknowledge();
                } else {
                    cq.arm();
                }
                armed = !armed;
            } else if (WorkCompletion.status(completion) != WorkCompletion.SUCCESS) {
                throw new FabricException(WorkCompletion.describe(WorkCompletion.status(completion)));
            } else if (ReceiveBatch.isReceive(WorkCompletion.id(completion))) {
                int slot = ReceiveBatch.slot(WorkCompletion.id(completion));
                postReceive(slot);
                if (WorkCompletion.invalidated(completion)) {
                    freeWindows.add(requireNonNull(boundWindows.remove(WorkCompletion.invalidatedKey(completion))));
                }
                return responses + (long) slot * RESPONSE_BYTES;
            } else {
                sends.onCompletion(WorkCompletion.id(completion));
            }
        }
    }

    @Override
    public void beforePost() {
        receives.flush();
    }

    @Override
    public void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {
        if (error != 0) {
            throw Errno.failure("ibv_post_send", error);
        }
    }

    @Override
    public void close() {
        resources.close();
    }
}
