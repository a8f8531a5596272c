package io.blockwire.system;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.wire.nvme.Nqn;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumMap;
import java.util.IntSummaryStatistics;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Many NVMe/TCP peers that misbehave, from several loopback addresses. Each peer has a virtual thread, and reconnects
 * whenever the target closes its connection.
 */
final class MisbehavingPeers implements Resource {
    /**
     * How many connections the peers of each behaviour must have made, so that a test does not pass on the quickest
     * behaviours alone.
     */
    private static final int MIN_CONNECTIONS = 20;

    private static final int MIB = 1 << 20;
    private static final int ICREQ_BYTES = 128;
    private static final int RESPONSE_BYTES = 24;
    private static final int PAUSE_MS = 200;
    private static final int ADDRESSES = 8;

    /** For each behaviour, how many times a peer has connected far enough to start misbehaving. */
    final Map<Behaviour, AtomicInteger> connections = new EnumMap<>(Behaviour.class);

    private final int port;
    private final int size;
    private final AtomicInteger socketsOpened = new AtomicInteger();

    private final ExecutorService peers = Executors.newVirtualThreadPerTaskExecutor();
    private volatile boolean closed;

    enum Behaviour {
        SILENT,
        SENDS_SINGLE_BYTES,
        /** Connects to the discovery controller and requests log pages, but never reads them. */
        DISCOVERY_NEVER_READS,
        /** Connects to an export and sends Read commands, but never reads the data. */
        HOST_NEVER_READS
    }

    MisbehavingPeers(int port, int size) {
        this.port = port;
        this.size = size;
        Stream.of(Behaviour.values()).forEach(behaviour -> connections.put(behaviour, new AtomicInteger()));
        // The hosts connect first, because a target that is full of other connections refuses their I/O queues.
        for (int i = 0; i < MIN_CONNECTIONS; i++) {
            peers.execute(() -> reconnectUntilClosed(Behaviour.HOST_NEVER_READS));
        }
        RdmaProviderFixture.until(
                () -> connections.get(Behaviour.HOST_NEVER_READS).get() >= MIN_CONNECTIONS, MisbehavingPeers::pause);
        for (int i = MIN_CONNECTIONS; i < size; i++) {
            Behaviour behaviour = Behaviour.values()[i % connections.size()];
            peers.execute(() -> reconnectUntilClosed(behaviour));
        }
    }

    /**
     * Returns whether there have been as many connections as there are peers, and at least {@link #MIN_CONNECTIONS} for
     * each behaviour.
     */
    boolean haveAllConnected() {
        IntSummaryStatistics counts =
                connections.values().stream().mapToInt(AtomicInteger::get).summaryStatistics();
        return counts.getSum() >= size && counts.getMin() >= MIN_CONNECTIONS;
    }

    private void reconnectUntilClosed(Behaviour behaviour) {
        while (!closed) {
            try (Socket first = new Socket();
                    Socket second = new Socket()) {
                misbehave(behaviour, first, second);
            } catch (IOException e) {
                pause();
            }
        }
    }

    private static void pause() {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(PAUSE_MS));
    }

    private void misbehave(Behaviour behaviour, Socket first, Socket second) throws IOException {
        openSocket(first);
        Socket unread = first;
        if (behaviour == Behaviour.DISCOVERY_NEVER_READS) {
            connect(first, Nqn.DISCOVERY, 0, 0xFFFF);
        } else if (behaviour == Behaviour.HOST_NEVER_READS) {
            int controller = connect(first, Export.DEFAULT_NQN, 0, 0xFFFF);
            unread = openSocket(second);
            connect(unread, Export.DEFAULT_NQN, 1, controller);
        }
        connections.get(behaviour).incrementAndGet();
        if (behaviour == Behaviour.SILENT) {
            int _ = first.getInputStream().read();
            return;
        }
        for (int i = 0; !closed; i++) {
            unread.getOutputStream()
                    .write(
                            switch (behaviour) {
                                case SENDS_SINGLE_BYTES -> new byte[] {icReq()[i % ICREQ_BYTES]};
                                case DISCOVERY_NEVER_READS ->
                                    capsule(0x02, 0, MIB, false)
                                            .putInt(48, 0xFFFF_0070)
                                            .putInt(52, 3)
                                            .array();
                                default ->
                                    capsule(0x02, 1, MIB, false)
                                            .putInt(56, MIB / 512 - 1)
                                            .array();
                            });
            pause();
        }
    }

    private Socket openSocket(Socket socket) throws IOException {
        socket.setReceiveBufferSize(4096);
        socket.setSoLinger(true, 0);
        socket.bind(new InetSocketAddress("127.0.0." + (2 + socketsOpened.incrementAndGet() % ADDRESSES), 0));
        socket.connect(new InetSocketAddress("127.0.0.1", port));
        return socket;
    }

    private static byte[] icReq() {
        return ByteBuffer.allocate(ICREQ_BYTES)
                .put(2, (byte) ICREQ_BYTES)
                .put(4, (byte) ICREQ_BYTES)
                .array();
    }

    /** Returns a CapsuleCmd PDU, whose command begins at byte 8. */
    private static ByteBuffer capsule(int opcode, int nsid, int length, boolean inCapsule) {
        ByteBuffer pdu = ByteBuffer.allocate(72 + (inCapsule ? length : 0)).order(ByteOrder.LITTLE_ENDIAN);
        pdu.put(new byte[] {4, 0, 72, (byte) (inCapsule ? 72 : 0)})
                .putInt(pdu.capacity())
                .put((byte) opcode)
                .put((byte) 0x40);
        return pdu.putInt(12, nsid).putInt(40, length).put(47, (byte) (inCapsule ? 0x01 : 0x5A));
    }

    /** Connects a queue and returns its controller's id. For an admin queue, also enables the controller. */
    private static int connect(Socket socket, String subsystem, int qid, int controller) throws IOException {
        socket.getOutputStream().write(icReq());
        new DataInputStream(socket.getInputStream()).readFully(new byte[ICREQ_BYTES]);
        int id = run(
                socket,
                capsule(0x7F, 1, 1024, true)
                        .putShort(50, (short) qid)
                        .putShort(52, (short) 31)
                        .put(72, (byte) 1)
                        .putShort(88, (short) controller)
                        .put(72 + 256, subsystem.getBytes(UTF_8))
                        .put(72 + 512, (Export.NQN_PREFIX + "deaf").getBytes(UTF_8)));
        if (qid == 0) {
            run(socket, capsule(0x7F, 0, 0, false).putInt(52, 0x14).putInt(56, 0x46_0001));
        }
        return id & 0xFFFF;
    }

    private static int run(Socket socket, ByteBuffer command) throws IOException {
        ByteBuffer response = ByteBuffer.allocate(RESPONSE_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        socket.getOutputStream().write(command.array());
        new DataInputStream(socket.getInputStream()).readFully(response.array());
        if (response.getShort(22) >> 1 != 0) {
            throw new IOException("refused");
        }
        return response.getInt(8);
    }

    @Override
    public void close() {
        closed = true;
        peers.shutdownNow(); // an interrupt closes the socket that a virtual thread waits for
        peers.close();
    }
}
