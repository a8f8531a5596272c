package io.blockwire.fabric.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairFactory;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedCqCredits;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.fabric.rdma.WrStagingArea;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;

/**
 * One end of an RDMA connection, with its own PD, CQ, QP and registered memory, on which a test posts WRs directly. The
 * test's thread drives it.
 */
public final class RdmaPeer implements Resource, SendQueue.Observer {
    public static final int MEMORY_BYTES = 8 << 20;
    public static final int FULL_ACCESS = AccessFlags.LOCAL_WRITE | AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE;

    public final CmEndpoint endpoint;
    public final DeviceInfo device;
    public final ProtectionDomain pd;
    public final MemoryRegion region;
    public final CompletionQueue cq;
    public final QueuePair qp;
    public final SendQueue sends;
    public final boolean hasWindows;
    public final long base;
    public final List<CmEndpoint.Event> events = new ArrayList<>();
    public final List<Completion> completions = new ArrayList<>();
    public final List<Post> posts = new ArrayList<>();

    private final Closer resources = new Closer();
    private final ReceiveBatch receives = new ReceiveBatch((_, errno) -> {
        throw Errno.failure("ibv_post_recv", errno);
    });
    private final MemorySegment wc = Arena.ofAuto().allocate(WorkCompletion.SIZE, 8);

    /**
     * A polled completion. {@code slot} is the number given to {@link #postReceive}, or -1 for a send queue WR.
     * {@code invalidatedKey} is the rkey that a received Send invalidated, or 0.
     */
    public record Completion(int slot, int status, int length, int invalidatedKey) {}

    public record Post(int wrs, int widestSges, int error) {}

    /** Takes ownership of an endpoint whose device is known, and creates its QP. */
    public RdmaPeer(CmEndpoint endpoint, SendQueueShape shape, int receiveDepth, boolean windows) {
        // Like the initiator, a peer that binds windows insists on two SGEs, which erdma grants but does not report.
        int minSges = windows ? 2 : 1;
        this.endpoint = resources.add(endpoint);
        endpoint.onEvent(events::add);
        device = endpoint.device().info();
        base = resources.add(MemoryMapping.plain(MEMORY_BYTES)).address();
        pd = resources.add(endpoint.device().allocatePd());
        hasWindows = windows && MemoryWindow.areUsable(device, pd);
        region = resources.add(
                pd.register(new Extent(base, MEMORY_BYTES), FULL_ACCESS | (hasWindows ? AccessFlags.BIND_WINDOW : 0)));
        cq = resources.add(endpoint.device().createCq(shape.depth() + receiveDepth, 0));
        qp = resources.add(QueuePairFactory.create(
                endpoint,
                new QueuePairSpec(pd, cq, null, receiveDepth, 1, hasWindows, _ -> {}),
                shape,
                Math.min(shape.sges(), minSges)));
        sends = new SendQueue(
                qp,
                new WrStagingArea(32, 32),
                SendQueue.Budget.of(qp, shape, endpoint.device(), 4, shape.depth(), new SharedCqCredits(0)),
                this);
    }

    /** Returns an endpoint whose address and route to {@code remote} are resolved. */
    public static CmEndpoint resolve(ConnectionManager manager, InetSocketAddress remote) {
        List<CmEndpoint.Event> events = new ArrayList<>();
        CmEndpoint endpoint = manager.resolve(remote, 5000);
        endpoint.onEvent(events::add);
        RdmaProviderFixture.until(() -> !events.isEmpty(), manager::dispatch);
        assertThat(events).containsExactly(new CmEndpoint.Resolved());
        return endpoint;
    }

    /** Closes {@code resource}, such as an MR or a window in this peer's PD, when the peer is closed. */
    public <T extends Resource> T closeWithPeer(T resource) {
        return resources.add(resource);
    }

    public void postReceive(int slot, long offset, int length) {
        receives.add(qp, slot, base + offset, length, region.lkey());
        receives.flush();
    }

    /** Adds {@code length} bytes at {@code offset} of the registered memory to the WR that was started last. */
    public void add(long offset, int length) {
        assertThat(sends.add(base + offset, length, region.lkey())).isTrue();
    }

    public void put(long offset, byte[] bytes) {
        Memory.view(base + offset, bytes.length).copyFrom(MemorySegment.ofArray(bytes));
    }

    public byte[] get(long offset, int length) {
        return Memory.view(base + offset, length).toArray(ValueLayout.JAVA_BYTE);
    }

    public void poll() {
        while (cq.poll(wc.address(), 1) == 1) {
            long at = wc.address();
            boolean receive = ReceiveBatch.isReceive(WorkCompletion.id(at));
            boolean success = WorkCompletion.status(at) == WorkCompletion.SUCCESS;
            if (success && !receive) {
                sends.onCompletion(WorkCompletion.id(at));
            }
            int key = success && receive && WorkCompletion.invalidated(at) ? WorkCompletion.invalidatedKey(at) : 0;
            completions.add(new Completion(
                    receive ? ReceiveBatch.slot(WorkCompletion.id(at)) : -1,
                    WorkCompletion.status(at),
                    WorkCompletion.length(at),
                    key));
        }
    }

    public boolean wasClosed() {
        return events.stream().anyMatch(CmEndpoint.Closed.class::isInstance);
    }

    @Override
    public void beforePost() {}

    @Override
    public void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {
        posts.add(new Post(wrs, widestSges, error));
    }

    @Override
    public void close() {
        resources.close();
    }
}
