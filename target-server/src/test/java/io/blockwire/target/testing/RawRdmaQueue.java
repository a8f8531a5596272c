package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A host's NVMe/RDMA queue that sends exactly the capsules that a test gives it. Its registered memory holds the data,
 * then the capsules, then the responses. The test's thread owns it.
 */
public final class RawRdmaQueue implements Resource {
    public static final int ENABLE = 0x46_0001;

    private static final int CAPSULES = 4 << 20;
    private static final int RESPONSES = 7 << 20;

    public final RdmaPeer peer;
    public final List<Capsule.Response> responses = new ArrayList<>();
    public int cntlid;
    private final SteppedTarget target;
    private final int port;
    private String subsystem = Export.DEFAULT_NQN;
    private String host = Capsule.HOST;
    private int nextCapsule = CAPSULES;

    /** Sends an RDMA connect request to listener number {@code port}, and waits until it is accepted or rejected. */
    public RawRdmaQueue(SteppedTarget target, int port, byte[] privateData, int inboundReadDepth, int depth) {
        this.target = target;
        this.port = port;
        InetSocketAddress remote =
                SocketAddresses.resolve(target.target.ports().get(port).address());
        peer = new RdmaPeer(
                RdmaPeer.resolve(target.hostManager, remote),
                new SendQueueShape(Math.max(64, 2 * depth), 1, 0),
                depth + 8,
                true);
        IntStream.range(0, depth + 8).forEach(this::postReceive);
        target.queues.add(this);
        peer.endpoint.connect(new ConnectParameters(MemorySegment.ofArray(privateData), 0, inboundReadDepth, 7));
        target.until(() -> !peer.events.isEmpty());
    }

    public static byte[] privateData(int recfmt, int qid, int hrqsize, int hsqsize) {
        ByteBuffer data = ByteBuffer.allocate(32).order(ByteOrder.LITTLE_ENDIAN);
        IntStream.of(recfmt, qid, hrqsize, hsqsize).forEach(field -> data.putShort((short) field));
        return data.array();
    }

    /** Returns a queue after the target has answered its RDMA connect request. No NVMe Connect has been sent yet. */
    public static RawRdmaQueue accepted(SteppedTarget target, int qid, int depth) {
        return new RawRdmaQueue(target, 0, privateData(0, qid, depth, depth - 1), 16, depth);
    }

    /** Returns the admin queue of a new controller, which is connected and enabled. */
    public static RawRdmaQueue controller(SteppedTarget target, String subsystem, int katoMs) {
        return controller(target, subsystem, katoMs, Capsule.HOST, 0);
    }

    public static RawRdmaQueue controller(SteppedTarget target, String subsystem, int katoMs, String host, int port) {
        RawRdmaQueue admin = new RawRdmaQueue(target, port, privateData(0, 0, 32, 31), 16, 32);
        admin.subsystem = subsystem;
        admin.host = host;
        Capsule.Response connected =
                admin.writing(Capsule.connect(0, 31, katoMs), Capsule.connectData(0xFFFF, subsystem, host));
        assertThat(connected.status()).isZero();
        admin.cntlid = (int) connected.result();
        assertThat(admin.run(Capsule.setCc(ENABLE)).status()).isZero();
        return admin;
    }

    public static RawRdmaQueue controller(SteppedTarget target) {
        return controller(target, Export.DEFAULT_NQN, 0);
    }

    /** Connects an I/O queue to this admin queue's controller. */
    public RawRdmaQueue ioQueue(int qid, int depth) {
        RawRdmaQueue io = new RawRdmaQueue(target, port, privateData(0, qid, depth, depth - 1), 16, depth);
        byte[] data = Capsule.connectData(cntlid, subsystem, host);
        assertThat(io.run(Capsule.connect(qid, depth - 1, 0).withInCapsuleData(data))
                        .status())
                .isZero();
        return io;
    }

    /** Points a command's SGL at an offset in the host's registered memory. */
    public Capsule withKeyedSgl(Capsule command, long offset, int length) {
        return command.keyed(0x40, peer.base + offset, length, peer.region.rkey());
    }

    public void send(Capsule... commands) {
        Stream.of(commands).forEach(command -> stage(command.toBytes()));
        peer.sends.flush();
    }

    public void sendBytes(byte[] capsule) {
        stage(capsule);
        peer.sends.flush();
    }

    private void stage(byte[] capsule) {
        nextCapsule = nextCapsule + capsule.length > RESPONSES ? CAPSULES : nextCapsule;
        peer.put(nextCapsule, capsule);
        peer.sends.startSend();
        peer.add(nextCapsule, capsule.length);
        nextCapsule += capsule.length;
    }

    public Capsule.Response run(Capsule command) {
        send(command);
        return next();
    }

    public Capsule.Response next() {
        target.until(() -> !responses.isEmpty() || peer.wasClosed());
        assertThat(responses).as("a response, and not a disconnect").isNotEmpty();
        return responses.removeFirst();
    }

    /** Runs a command whose data the target must fetch with an RDMA Read. */
    public Capsule.Response writing(Capsule command, byte[] data) {
        peer.put(0, data);
        return run(withKeyedSgl(command, 0, data.length));
    }

    /** Runs a command that must succeed, and returns its data. */
    public ByteBuffer reading(Capsule command, int length) {
        peer.put(0, RdmaProviderFixture.randomBytes(length, -1));
        assertThat(run(withKeyedSgl(command, 0, length)).status()).isZero();
        return ByteBuffer.wrap(peer.get(0, length)).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Returns the status in the target's RDMA reject message, or 0 if the target accepted the connection. */
    public int rejection() {
        return peer.events.getFirst() instanceof CmEndpoint.Closed closed
                ? LittleEndian.get16(closed.privateData(), 2)
                : 0;
    }

    public void awaitDisconnect() {
        target.until(peer::wasClosed);
    }

    void poll() {
        peer.poll();
        for (RdmaPeer.Completion completion : peer.completions) {
            if (completion.slot() >= 0 && completion.status() == 0) {
                assertThat(completion.length()).isEqualTo(16);
                responses.add(Capsule.Response.of(
                        peer.get(RESPONSES + 16L * completion.slot(), 16), completion.invalidatedKey()));
                postReceive(completion.slot());
            }
        }
        peer.completions.clear();
    }

    private void postReceive(int slot) {
        peer.postReceive(slot, RESPONSES + 16L * slot, 16);
    }

    @Override
    public void close() {
        if (target.queues.remove(this)) {
            peer.endpoint.disconnect();
            peer.close();
        }
    }
}
