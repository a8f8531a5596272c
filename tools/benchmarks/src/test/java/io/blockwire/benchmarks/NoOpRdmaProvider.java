package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Errno;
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
import io.blockwire.fabric.rdma.QueuePair;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.RecvWr;
import io.blockwire.fabric.rdma.RemoteInvalidation;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.SendWr;
import io.blockwire.fabric.rdma.Sge;
import io.blockwire.fabric.rdma.SharedReceiveQueue;
import io.blockwire.fabric.rdma.WorkCompletion;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/**
 * An RDMA provider that does no work, with one simulated host. The host's capsules are written directly into posted
 * receive buffers, and send WRs complete without moving data. Objects that the measured path never calls are stubs. The
 * benchmark's thread owns it.
 */
final class NoOpRdmaProvider implements RdmaProvider, RdmaDevice, CompletionQueue, SharedReceiveQueue {
    private static final int RING = 1 << 16;
    private static final int DEPTH = Limits.DEFAULT_QUEUE_DEPTH;
    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 4420);

    private final EventFd connectionEvents = new EventFd();
    private final EventFd deviceEvents = new EventFd();
    private final EventFd cqEvents = new EventFd();
    private final RemoteInvalidation remoteInvalidation = new RemoteInvalidation();
    private final long[] receiveIds = new long[RING];
    private final long[] commands = new long[RING];
    private final long[] pages = new long[RING];
    private final long[] completedIds = new long[RING];
    private final int[] completedLengths = new int[RING];
    private final SplittableRandom random = new SplittableRandom(1);
    private BiConsumer<CmEndpoint, ConnectParameters> onRequest;
    private IntSupplier step;
    private int posted;
    private int taken;
    private int completions;
    private int qp;
    private int blocks;
    private long lastResponse;
    private long reads;

    /**
     * Connects an admin queue and an I/O queue, and writes the whole volume. {@code pass} runs one iteration of the
     * target's poll loop.
     */
    void connect(IntSupplier pass, int volumeBytes) {
        step = pass;
        blocks = volumeBytes / Memory.PAGE;
        int cntlid = openQueue(0, Limits.ADMIN_QUEUE_DEPTH, Connect.DYNAMIC_CNTLID);
        long sqe = capsule(0);
        Sqe.start(Memory.ALL, sqe, Opcode.FABRICS, 0, Opcode.FCTYPE_PROPERTY_SET);
        Sqe.putDword(Memory.ALL, sqe, 11, Property.CC);
        Sqe.putDword(Memory.ALL, sqe, 12, 0x46_0001); // CC.EN, with SQEs of 64 bytes and CQEs of 16
        settle();
        openQueue(1, DEPTH, cntlid);
        for (long block = 0; block < blocks; block++) {
            Sgl.put(Memory.ALL, transfer(Opcode.WRITE, block, Memory.PAGE) + Sqe.SGL, Sgl.IN_CAPSULE, 0, Memory.PAGE);
            step.getAsInt();
        }
    }

    private int openQueue(int qid, int depth, int cntlid) {
        qp++;
        QueuePair pair = new NoOpQueuePair(qp);
        CmEndpoint endpoint = stub(
                CmEndpoint.class,
                Map.of("device", this, "localAddress", ADDRESS, "remoteAddress", ADDRESS, "createQueuePair", pair));
        onRequest.accept(
                endpoint, new ConnectParameters(new RdmaConnect(0, qid, depth, depth - 1, 0).encode(), 0, 16, 7));
        settle();
        Connect connect = new Connect(
                qid, depth - 1, true, 0, new UUID(1, 1), cntlid, Export.DEFAULT_NQN, "nqn.2026-12.io.blockwire:racer");
        Memory.view(pages[taken % RING], Connect.DATA_LENGTH).copyFrom(connect.data());
        long sqe = capsule(Connect.DATA_LENGTH);
        Memory.view(sqe, Sqe.LENGTH).copyFrom(connect.sqe());
        Sgl.put(Memory.ALL, sqe + Sqe.SGL, Sgl.IN_CAPSULE, 0, Connect.DATA_LENGTH);
        settle();
        return (int) Cqe.result(Memory.ALL, lastResponse);
    }

    private void settle() {
        IntStream.range(0, 10).forEach(_ -> step.getAsInt());
    }

    /**
     * Delivers {@code count} random Read commands, with the SGL type that Linux uses, and runs one iteration of the
     * target's poll loop. The next iteration polls the send completions of the responses.
     */
    void read(int count) {
        for (int i = 0; i < count; i++) {
            Sgl.putKeyed(
                    Memory.ALL,
                    transfer(Opcode.READ, random.nextInt(blocks), 0) + Sqe.SGL,
                    Sgl.KEYED_INVALIDATE,
                    Memory.PAGE,
                    Memory.PAGE,
                    i);
        }
        reads += count;
        step.getAsInt();
    }

    long reads() {
        return reads;
    }

    private long transfer(int opcode, long block, int inCapsuleBytes) {
        long sqe = capsule(inCapsuleBytes);
        Sqe.start(Memory.ALL, sqe, opcode, 0, 1);
        Sqe.putRange(Memory.ALL, sqe, block * 8, 8);
        return sqe;
    }

    private long capsule(int inCapsuleBytes) {
        int slot = taken++ & (RING - 1);
        complete(receiveIds[slot], Sqe.LENGTH + inCapsuleBytes);
        return commands[slot];
    }

    private void complete(long id, int length) {
        completedIds[completions] = id;
        completedLengths[completions++] = length;
    }

    @Override
    public int poll(long to, int max) {
        int count = completions;
        for (int i = 0; i < count; i++) {
            WorkCompletion.put(
                    to + i * WorkCompletion.SIZE, completedIds[i], WorkCompletion.SUCCESS, qp, completedLengths[i]);
        }
        completions = 0;
        return count;
    }

    @Override
    public int postReceive(long first) {
        for (long wr = first; wr != 0; wr = RecvWr.next(wr)) {
            int slot = posted++ & (RING - 1);
            receiveIds[slot] = RecvWr.id(wr);
            commands[slot] = Sge.address(RecvWr.sges(wr));
            pages[slot] = Sge.address(RecvWr.sges(wr) + Sge.SIZE);
        }
        return 0;
    }

    private final class NoOpQueuePair implements QueuePair {
        private final int number;

        NoOpQueuePair(int number) {
            this.number = number;
        }

        @Override
        public int postSend(long first) {
            for (long wr = first; wr != 0; wr = SendWr.next(wr)) {
                if ((SendWr.flags(wr) & SendWr.SIGNALED) != 0) {
                    complete(SendWr.id(wr), 0);
                    lastResponse = Sge.address(SendWr.sges(wr));
                }
            }
            return 0;
        }

        @Override
        public int postReceive(long first) {
            return Errno.EINVAL;
        }

        @Override
        public long refusedSend() {
            return 0;
        }

        @Override
        public int number() {
            return number;
        }

        @Override
        public SendQueueShape granted() {
            return new SendQueueShape(8192, 32, 0);
        }

        @Override
        public void close() {}
    }

    /**
     * Returns a stub of an interface. {@code results} maps a method's name to its return value; other methods return
     * null.
     */
    private static <T> T stub(Class<T> type, Map<String, Object> results) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (_, method, _) -> results.get(method.getName())));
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
                Map.of("register", stub(MemoryRegion.class, Map.of("lkey", 1)), "createSrq", this));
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
        return this;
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
    public int fd() {
        return cqEvents.fd();
    }

    @Override
    public void arm() {}

    @Override
    public void acknowledge() {}

    @Override
    public void close() {}
}
