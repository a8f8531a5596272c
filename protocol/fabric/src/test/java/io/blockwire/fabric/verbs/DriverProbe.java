package io.blockwire.fabric.verbs;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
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
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.QueuePairFactory;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.ReceiveBatch;
import io.blockwire.fabric.rdma.ReceiveQueue;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SharedCqCredits;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.wire.StructFields;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The program that {@link PretendKernel} runs. It uses the verbs provider as the target and the initiator do, and
 * prints what happens as lines of the form {@code NAME: VALUE}, which {@link RealDriverTest} checks. It has one thread.
 */
final class DriverProbe implements SendQueue.Observer {
    static final int MEMORY_BYTES = 3 << 20;

    /** The send queue that the initiator asks for at a depth of 128. */
    static final SendQueueShape INITIATOR_SHAPE = new SendQueueShape(256, 2, 0);

    private static final InetSocketAddress ADDRESS = new InetSocketAddress("127.0.0.1", 4420);
    private static final InetSocketAddress ABANDONED = new InetSocketAddress("127.0.0.1", 1);
    private static final int RECEIVES = 129;
    private static final int PAGE = 4096;

    private final Closer resources = new Closer();
    private final RdmaDevice device = VerbsDeviceRegistry.scan().getFirst();
    private final ConnectionManager manager = resources.add(new VerbsConnectionManager(PathSettings.DEFAULT));
    private final long memory = resources.add(MemoryMapping.plain(MEMORY_BYTES)).address();
    private final ProtectionDomain pd = resources.add(device.allocatePd());
    private final boolean windows = MemoryWindow.areUsable(device.info(), pd);
    private final MemoryRegion region = resources.add(pd.register(
            new Extent(memory, MEMORY_BYTES), AccessFlags.LOCAL_WRITE | (windows ? AccessFlags.BIND_WINDOW : 0)));
    private final int receiveSges = Math.min(2, device.info().maxSges());
    private final CompletionQueue cq;
    private final @Nullable SharedReceiveQueue srq;
    private int posted;
    private int errno;

    private record Connection(CmEndpoint endpoint, QueuePair qp, SendQueue sends) {}

    private DriverProbe(int vector) {
        cq = resources.add(device.createCq(32767, vector));
        srq = device.info().maxSrqDepth() == 0 ? null : resources.add(pd.createSrq(2112, receiveSges));
    }

    /** Takes the path of the file whose creation removes the adapter. */
    public static void main(String[] arguments) throws IOException {
        setPathOptions();
        print("phase", "present");
        DriverProbe present = new DriverProbe(3);
        present.createAsTheTarget();
        present.postAsTheTarget();
        present.postAsTheInitiator();
        present.postToABrokenQp();
        present.resources.close();
        print("phase", "abandoned");
        new DriverProbe(0).answerAnAbandonedRequest();
        print("phase", "removed");
        new DriverProbe(13).removeTheAdapter(Path.of(arguments[0]));
    }

    private static void print(String name, Object value) {
        System.out.println(name + ": " + value);
    }

    private static void setPathOptions() {
        for (PathSettings path : List.of(new PathSettings(234, 14), PathSettings.DEFAULT)) {
            print("phase", path.equals(PathSettings.DEFAULT) ? "default path" : "chosen path");
            try (ConnectionManager manager = new VerbsConnectionManager(path)) {
                manager.listen(ADDRESS, (_, _) -> {}).close();
                RdmaPeer.resolve(manager, ADDRESS).close();
            }
        }
    }

    private Connection connectAsTheTarget(RdmaTuning.Preset preset) {
        QueuePairSpec spec = new QueuePairSpec(pd, cq, srq, RECEIVES, receiveSges, false, _ -> {});
        return connect(spec, preset.tuning().ioShape(128), 1);
    }

    private Connection connectAsTheInitiator() {
        return connect(new QueuePairSpec(pd, cq, null, RECEIVES, 1, windows, _ -> {}), INITIATOR_SHAPE, 2);
    }

    private Connection connect(QueuePairSpec spec, SendQueueShape shape, int minSges) {
        CmEndpoint endpoint = resources.add(RdmaPeer.resolve(manager, ADDRESS));
        QueuePair qp = resources.add(QueuePairFactory.create(endpoint, spec, shape, minSges));
        List<CmEndpoint.Event> events = new ArrayList<>();
        endpoint.onEvent(events::add);
        endpoint.connect(new ConnectParameters(StructFields.zeroed(32), 4, 4, 7));
        RdmaProviderFixture.until(() -> !events.isEmpty(), manager::dispatch);
        if (!(events.getFirst() instanceof CmEndpoint.Established)) {
            throw new IllegalStateException(events.toString());
        }
        SendQueue.Budget budget =
                SendQueue.Budget.of(qp, shape, device, 4, qp.granted().depth(), new SharedCqCredits(0));
        return new Connection(endpoint, qp, new SendQueue(qp, new WrStagingArea(32, 32), budget, this));
    }

    /** Creates a QP with each preset, and fills its send queue with the widest WRs that it was granted. */
    private void createAsTheTarget() {
        for (RdmaTuning.Preset preset : RdmaTuning.Preset.values()) {
            Connection connection = connectAsTheTarget(preset);
            print("granted " + preset, connection.qp.granted());
            SendQueue sends = connection.sends;
            while (sends.availableWrs() > 0) {
                sends.startRdma(false, PAGE, 7);
                addWidest(sends, false);
            }
            flush("fill " + preset, sends);
        }
    }

    private void addWidest(SendQueue sends, boolean read) {
        for (int i = 0; i < sends.sgesPerWr(read); i++) {
            sends.add(memory + 2L * i * PAGE, PAGE, region.lkey());
        }
    }

    private void postAsTheTarget() {
        Connection connection = connectAsTheTarget(RdmaTuning.Preset.NVMEOF);
        postReceives("target's receives", srq == null ? connection.qp : srq, receiveSges);
        SendQueue sends = connection.sends;
        sends.startRdma(true, PAGE, 7);
        addWidest(sends, true);
        flush("read", sends);
        for (String round : List.of("first responses", "later responses")) {
            for (int i = 0; i < 2; i++) {
                sends.startRdma(false, PAGE, 7);
                addWidest(sends, false);
                sends.startSendWithInvalidate(7);
                sends.add(memory, 16, region.lkey());
                sends.inlineIfFits();
            }
            flush(round, sends);
        }
        print("invalidations", sends.invalidationsSent());
        cq.arm();
        print("completions", cq.poll(memory, 16));
    }

    private void postAsTheInitiator() {
        print("claims windows", device.info().claimsWindows());
        print("has windows", windows);
        Connection connection = connectAsTheInitiator();
        print("granted initiator", connection.qp.granted());
        postReceives("initiator's receives", connection.qp, 1);
        SendQueue sends = connection.sends;
        if (windows) {
            MemoryWindow window = resources.add(pd.allocateWindow());
            sends.invalidate(sends.bind(window, region, memory, PAGE, AccessFlags.REMOTE_WRITE));
        }
        sends.startSend();
        sends.add(memory, 64, region.lkey());
        sends.add(memory + PAGE, PAGE, region.lkey());
        flush("command", sends);
    }

    private void postToABrokenQp() {
        Connection connection = connectAsTheInitiator();
        connection.endpoint.disconnect();
        postReceives("receives for a broken QP", connection.qp, 1);
    }

    private void postReceives(String name, ReceiveQueue queue, int sges) {
        List<Integer> refusals = new ArrayList<>();
        ReceiveBatch batch = new ReceiveBatch((_, refusal) -> refusals.add(refusal));
        try (RegisteredMemory keys = new RegisteredMemory()) {
            keys.add(pd, new Extent(memory, MEMORY_BYTES), AccessFlags.LOCAL_WRITE);
            for (int slot = 0; slot < RECEIVES; slot++) {
                if (sges == 1) {
                    batch.add(queue, slot, memory, 64 + PAGE, region.lkey());
                } else {
                    batch.add(queue, slot, memory, 64, memory + PAGE, PAGE, keys);
                }
            }
            batch.flush();
        }
        print(name, refusals.isEmpty() ? "posted" : "refused");
    }

    private void answerAnAbandonedRequest() {
        CmEndpoint endpoint = resources.add(RdmaPeer.resolve(manager, ABANDONED));
        QueuePairSpec spec = new QueuePairSpec(pd, cq, srq, RECEIVES, receiveSges, false, _ -> {});
        try {
            QueuePairFactory.create(endpoint, spec, INITIATOR_SHAPE, 1).close();
        } catch (FabricException e) {
            print("error", e.getMessage());
        }
        resources.close();
    }

    private void removeTheAdapter(Path trigger) throws IOException {
        connectAsTheTarget(RdmaTuning.Preset.NVMEOF);
        if (windows) {
            resources.add(pd.allocateWindow());
        }
        Path channel = Path.of("/proc/self/fd/" + cq.fd());
        Files.createFile(trigger);
        try {
            connectAsTheTarget(RdmaTuning.Preset.NVMEOF);
        } catch (FabricException e) {
            print("QP after removal", e.errno() == Errno.EIO ? "EIO" : e.getMessage());
        }
        resources.close();
        print("completion channel after removal", Files.exists(channel) ? "open" : "closed");
    }

    private void flush(String name, SendQueue sends) {
        sends.flush();
        print(name, errno == 0 ? posted + " posted" : Errno.text(errno));
        posted = 0;
        errno = 0;
    }

    @Override
    public void beforePost() {}

    @Override
    public void afterPost(int wrs, int rdmaReads, int rdmaWrites, int widestSges, int error) {
        posted += wrs;
        errno = error;
    }

    @Override
    public void onInvalidationRefused() {
        print("fallback", "plain Send");
    }
}
