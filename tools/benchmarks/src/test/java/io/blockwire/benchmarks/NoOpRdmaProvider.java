package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.EventFd;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.CompletionQueue;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.RemoteInvalidation;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.nvme.Connect;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/**
 * An RDMA provider that does no work, with one simulated host, whose commands each {@link NoOpCq} makes. Objects that
 * the measured path never calls are stubs. The benchmark's thread owns it.
 */
final class NoOpRdmaProvider implements RdmaProvider, RdmaDevice {

    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 4420);

    private final EventFd connectionEvents = new EventFd();
    private final EventFd deviceEvents = new EventFd();

    private final RemoteInvalidation remoteInvalidation = new RemoteInvalidation();
    private final List<NoOpCq> cqs = new ArrayList<>();
    private final int blocks;
    private BiConsumer<CmEndpoint, ConnectParameters> onRequest;
    private IntSupplier step;
    private int qpNumbers;

    /** The newest QP, and its CQ. */
    private NoOpCq.Qp qp;

    private NoOpCq cq;

    NoOpRdmaProvider(int volumeBytes) {
        blocks = volumeBytes / Memory.PAGE;
    }

    /** Returns the CQs, of which each poller that has a queue has one. */
    List<NoOpCq> cqs() {
        return cqs;
    }

    /** Connects an admin queue and I/O queues. {@code pass} runs one iteration of the target's poll loops. */
    void connect(IntSupplier pass, int ioQueues, int depth) {
        step = pass;
        int cntlid = openQueue(0, Limits.ADMIN_QUEUE_DEPTH, Connect.DYNAMIC_CNTLID);
        long sqe = qp.capsule(0);
        Sqe.start(Memory.ALL, sqe, Opcode.FABRICS, 0, Opcode.FCTYPE_PROPERTY_SET);
        Sqe.putDword(Memory.ALL, sqe, 11, Property.CC);
        Sqe.putDword(Memory.ALL, sqe, 12, 0x46_0001); // CC.EN, with SQEs of 64 bytes and CQEs of 16
        settle();
        for (int qid = 1; qid <= ioQueues; qid++) {
            openQueue(qid, depth, cntlid);
            cq.ioQueues.add(qp);
        }
    }

    /** Writes the whole volume through the newest queue, and returns that queue. */
    NoOpCq.Qp fill() {
        for (long block = 0; block < blocks; block++) {
            qp.write(block);
            step.getAsInt();
        }
        return qp;
    }

    private int openQueue(int qid, int depth, int cntlid) {
        Function<Object, Object> createQp = spec -> {
            cq = (NoOpCq) ((QueuePairSpec) spec).cq();
            qp = cq.new Qp(++qpNumbers);
            return qp;
        };
        CmEndpoint endpoint = stub(
                CmEndpoint.class,
                Map.of("device", this, "localAddress", ADDRESS, "remoteAddress", ADDRESS, "createQueuePair", createQp));
        onRequest.accept(
                endpoint, new ConnectParameters(new RdmaConnect(0, qid, depth, depth - 1, 0).encode(), 0, 16, 7));
        settle();
        Connect connect = new Connect(
                qid, depth - 1, true, 0, new UUID(1, 1), cntlid, Export.DEFAULT_NQN, "nqn.2026-12.io.blockwire:racer");
        Memory.view(cq.nextPage(), Connect.DATA_LENGTH).copyFrom(connect.data());
        long sqe = qp.capsule(Connect.DATA_LENGTH);
        Memory.view(sqe, Sqe.LENGTH).copyFrom(connect.sqe());
        Sgl.put(Memory.ALL, sqe + Sqe.SGL, Sgl.IN_CAPSULE, 0, Connect.DATA_LENGTH);
        settle();
        return (int) Cqe.result(Memory.ALL, cq.lastResponse());
    }

    private void settle() {
        IntStream.range(0, 10).forEach(_ -> step.getAsInt());
    }

    /**
     * Returns a stub of an interface. {@code results} maps a method's name to its return value, or to a function of its
     * first argument. Other methods return null.
     */
    @SuppressWarnings("unchecked")
    private static <T> T stub(Class<T> type, Map<String, Object> results) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (_, method, arguments) -> results.get(method.getName()) instanceof Function<?, ?> function
                        ? ((Function<Object, Object>) function).apply(arguments[0])
                        : results.get(method.getName())));
    }

    @Override
    public ConnectionManager openManager(PathSettings path) {
        return new ConnectionManager() {
            @Override
            public Listener listen(InetSocketAddress address, BiConsumer<CmEndpoint, ConnectParameters> listener) {
                onRequest = listener;
                return stub(Listener.class, Map.of("address", ADDRESS, "failureReason", Optional.empty()));
            }

            @Override
            public CmEndpoint resolve(InetSocketAddress remote, int timeoutMs) {
                throw new UnsupportedOperationException();
            }

            @Override
            public int fd() {
                return connectionEvents.fd();
            }

            @Override
            public int dispatch() {
                return 0;
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public ProtectionDomain allocatePd() {
        return stub(
                ProtectionDomain.class,
                Map.of("register", stub(MemoryRegion.class, Map.of("lkey", 1)), "createSrq", (Function<Object, Object>)
                        _ -> cqs.getLast()));
    }

    @Override
    public DeviceInfo info() {
        return new DeviceInfo(name(), false, false, Numa.UNKNOWN, 32768, 32, 32, 32767, 16, 16, 32767, false, 1);
    }

    @Override
    public String name() {
        return "idle";
    }

    @Override
    public List<RdmaDevice> devices() {
        return List.of(this);
    }

    @Override
    public CompletionQueue createCq(int entries, int vector) {
        cqs.add(new NoOpCq(blocks, System.identityHashCode(this) + cqs.size()));
        return cqs.getLast();
    }

    @Override
    public RemoteInvalidation remoteInvalidation() {
        return remoteInvalidation;
    }

    @Override
    public int eventFd() {
        return deviceEvents.fd();
    }

    @Override
    public void dispatchEvents() {}

    @Override
    public boolean isGone() {
        return false;
    }

    @Override
    public void close() {}
}
