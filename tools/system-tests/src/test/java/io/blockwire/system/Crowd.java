package io.blockwire.system;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.ProviderFixture;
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

/** NVMe/TCP peers at other loopback addresses that behave badly. Each comes again when the target hangs up on it. */
final class Crowd implements Resource {
    /** How often each manner must arrive, so that a test does not pass on the quickest manners alone. */
    private static final int MIN_ARRIVALS = 20;

    private static final int MIB = 1 << 20;
    private static final int INITIALISATION = 128;
    private static final int RESPONSE = 24;
    private static final int PAUSE_MS = 200;
    private static final int ADDRESSES = 8;

    /** How often a peer of each manner has come as far as its misbehaviour. */
    final Map<Manner, AtomicInteger> arrivals = new EnumMap<>(Manner.class);

    private final int port;
    private final int size;
    private final AtomicInteger dialled = new AtomicInteger();

    private final ExecutorService peers = Executors.newVirtualThreadPerTaskExecutor();
    private volatile boolean over;

    enum Manner {
        SILENT,
        DRIPS,
        /** It asks for discovery logs. */
        STRANGER_NEVER_READS,
        /** It is admitted, and asks for blocks. */
        HOST_NEVER_READS
    }

    Crowd(int port, int size) {
        this.port = port;
        this.size = size;
        Stream.of(Manner.values()).forEach(manner -> arrivals.put(manner, new AtomicInteger()));
        // The hosts connect first: a crowded target has no room for their I/O queues.
        for (int i = 0; i < MIN_ARRIVALS; i++) {
            peers.execute(() -> comeAgainAndAgain(Manner.HOST_NEVER_READS));
        }
        ProviderFixture.until(() -> arrivals.get(Manner.HOST_NEVER_READS).get() >= MIN_ARRIVALS, Crowd::pause);
        for (int i = MIN_ARRIVALS; i < size; i++) {
            Manner manner = Manner.values()[i % arrivals.size()];
            peers.execute(() -> comeAgainAndAgain(manner));
        }
    }

    /** Whether there have been as many arrivals as there are peers, and enough of each manner. */
    boolean hasArrived() {
        IntSummaryStatistics counts =
                arrivals.values().stream().mapToInt(AtomicInteger::get).summaryStatistics();
        return counts.getSum() >= size && counts.getMin() >= MIN_ARRIVALS;
    }

    private void comeAgainAndAgain(Manner manner) {
        while (!over) {
            try (Socket first = new Socket();
                    Socket second = new Socket()) {
                misbehave(manner, first, second);
            } catch (IOException e) {
                pause();
            }
        }
    }

    private static void pause() {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(PAUSE_MS));
    }

    private void misbehave(Manner manner, Socket first, Socket second) throws IOException {
        dial(first);
        Socket deaf = first;
        if (manner == Manner.STRANGER_NEVER_READS) {
            connect(first, Nqn.DISCOVERY, 0, 0xFFFF);
        } else if (manner == Manner.HOST_NEVER_READS) {
            int controller = connect(first, Export.DEFAULT_NQN, 0, 0xFFFF);
            deaf = dial(second);
            connect(deaf, Export.DEFAULT_NQN, 1, controller);
        }
        arrivals.get(manner).incrementAndGet();
        if (manner == Manner.SILENT) {
            int _ = first.getInputStream().read();
            return;
        }
        for (int i = 0; !over; i++) {
            deaf.getOutputStream()
                    .write(
                            switch (manner) {
                                case DRIPS -> new byte[] {initialisation()[i % INITIALISATION]};
                                case STRANGER_NEVER_READS ->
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

    private Socket dial(Socket socket) throws IOException {
        socket.setReceiveBufferSize(4096);
        socket.setSoLinger(true, 0);
        socket.bind(new InetSocketAddress("127.0.0." + (2 + dialled.incrementAndGet() % ADDRESSES), 0));
        socket.connect(new InetSocketAddress("127.0.0.1", port));
        return socket;
    }

    private static byte[] initialisation() {
        return ByteBuffer.allocate(INITIALISATION)
                .put(2, (byte) INITIALISATION)
                .put(4, (byte) INITIALISATION)
                .array();
    }

    /** A CapsuleCmd PDU, whose command begins at byte 8. */
    private static ByteBuffer capsule(int opcode, int nsid, int length, boolean carried) {
        ByteBuffer pdu = ByteBuffer.allocate(72 + (carried ? length : 0)).order(ByteOrder.LITTLE_ENDIAN);
        pdu.put(new byte[] {4, 0, 72, (byte) (carried ? 72 : 0)})
                .putInt(pdu.capacity())
                .put((byte) opcode)
                .put((byte) 0x40);
        return pdu.putInt(12, nsid).putInt(40, length).put(47, (byte) (carried ? 0x01 : 0x5A));
    }

    /** Returns the controller's id. That of an admin queue is enabled. */
    private static int connect(Socket socket, String subsystem, int qid, int controller) throws IOException {
        socket.getOutputStream().write(initialisation());
        new DataInputStream(socket.getInputStream()).readFully(new byte[INITIALISATION]);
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
        ByteBuffer response = ByteBuffer.allocate(RESPONSE).order(ByteOrder.LITTLE_ENDIAN);
        socket.getOutputStream().write(command.array());
        new DataInputStream(socket.getInputStream()).readFully(response.array());
        if (response.getShort(22) >> 1 != 0) {
            throw new IOException("refused");
        }
        return response.getInt(8);
    }

    @Override
    public void close() {
        over = true;
        peers.shutdownNow(); // an interrupt closes the socket that a virtual thread waits for
        peers.close();
    }
}
