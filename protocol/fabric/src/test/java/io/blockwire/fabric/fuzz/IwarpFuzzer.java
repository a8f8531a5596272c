package io.blockwire.fabric.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RawFpdus;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.wire.StructFields;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The fuzz harness for the soft provider's iWARP. It acts as a peer that connects over loopback TCP. The first step of
 * an input is the MPA Request, and the first byte of each later step selects an {@link Action}. The harness runs on one
 * thread.
 */
public final class IwarpFuzzer implements Resource {
    private static final int RECEIVES = 4;
    private static final int MAX_PASSES = 100_000;

    // Placeholders that a fuzz input puts in a DDP segment for values that it cannot know: rkeys, and the high six
    // bytes of addresses.
    private static final String REGION = "KEY0";
    private static final String WINDOW = "KEY1";
    private static final String START = "START@";
    private static final String END = "END@@@";

    private final Closer resources = new Closer();
    private final ConnectionManager manager;
    private final FuzzSocket socket;
    private CmEndpoint request;
    private RdmaPeer peer;
    private long nowNs;
    private int posted;
    private int windowKey;
    /** Whether the fuzz input's steps follow each other without waiting for the provider to become idle. */
    private boolean batching;

    /**
     * What one step of a fuzz input does. SEGMENT and BYTES are sent by the remote peer. RECEIVE to INVALIDATE are WRs
     * that the provider's local user posts. TOGGLE_BATCHING switches the wait after each step off or on, and WAIT
     * advances the clock.
     */
    private enum Action {
        SEGMENT,
        BYTES,
        RECEIVE,
        READ,
        SEND,
        BIND,
        INVALIDATE,
        TOGGLE_BATCHING,
        WAIT
    }

    private IwarpFuzzer() {
        SoftTestProvider provider = SoftTestProvider.iwarp(() -> nowNs);
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        manager = resources.add(provider.openManager());
        InetSocketAddress loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        socket = FuzzSocket.connect(resources
                .add(manager.listen(loopback, (endpoint, _) -> request = endpoint))
                .address());
    }

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            try (IwarpFuzzer fuzzer = new IwarpFuzzer()) {
                fuzzer.socket.write(steps.getFirst().rest(), fuzzer::pass);
                fuzzer.runUntilIdle();
                steps.stream().skip(1).forEach(fuzzer::runStep);
                fuzzer.runUntilIdle();
                fuzzer.socket.close();
                fuzzer.runUntilIdle();
            }
        });
    }

    private void runStep(FuzzStep step) {
        Action action = step.oneOf(Action.values());
        switch (action) {
            case SEGMENT -> socket.write(RawFpdus.frame(replacePlaceholders(step.rest())), this::pass);
            case BYTES -> socket.write(step.rest(), this::pass);
            case TOGGLE_BATCHING -> batching = !batching;
            case WAIT -> nowNs += TimeUnit.SECONDS.toNanos(step.u8());
            default -> {
                if (peer != null && !peer.wasClosed() && peer.sends.availableWrs() > 0) {
                    post(action, step.u16());
                }
            }
        }
        if (!batching) {
            runUntilIdle();
        }
    }

    private void post(Action action, int length) {
        if (action == Action.RECEIVE && posted < RECEIVES) {
            peer.postReceive(posted++, 0, length);
        } else if (action == Action.READ && peer.sends.availableReads() > 0) {
            peer.sends.startRdma(true, 0x5000, 0xABCD);
            peer.add(0, length / 2 + 1);
            peer.add(1 << 16, length / 2 + 1);
        } else if (action == Action.SEND) {
            peer.sends.startSend();
            peer.add(0, length + 1);
        } else if (action == Action.BIND) {
            int access = (length & 1) == 0 ? AccessFlags.REMOTE_WRITE : AccessFlags.REMOTE_READ;
            windowKey = peer.sends.bind(
                    peer.closeWithPeer(peer.pd.allocateWindow()), peer.region, peer.base, length, access);
        } else if (action == Action.INVALIDATE) {
            peer.sends.invalidate(windowKey);
        }
        peer.sends.flush();
    }

    /** Replaces the placeholders in a DDP segment with the real rkeys and addresses. */
    private byte[] replacePlaceholders(byte[] segment) {
        return peer == null
                ? segment
                : new String(segment, ISO_8859_1)
                        .replace(REGION, low(peer.region.rkey(), 4))
                        .replace(WINDOW, low(windowKey, 4))
                        .replace(START, low(peer.base >>> 16, 6))
                        .replace(END, low((peer.base + RdmaPeer.MEMORY_BYTES - 1) >>> 16, 6))
                        .getBytes(ISO_8859_1);
    }

    private static String low(long value, int bytes) {
        return new String(ByteBuffer.allocate(8).putLong(value).array(), 8 - bytes, bytes, ISO_8859_1);
    }

    /** Polls the provider once and discards its output. Returns whether it accepted a connection or sent anything. */
    private boolean pass() {
        manager.dispatch();
        boolean accepts = request != null && peer == null;
        if (accepts) {
            peer = resources.add(new RdmaPeer(request, new SendQueueShape(16, 4, 0), RECEIVES, true));
            request.accept(new ConnectParameters(StructFields.zeroed(1), 2, 2, 0));
        } else if (peer != null) {
            peer.poll();
        }
        boolean received = socket.read();
        socket.skip(socket.in.remaining());
        return accepts || received;
    }

    /** Polls the provider until three polls in a row find nothing to do. */
    private void runUntilIdle() {
        for (int pass = 0, idle = 0; idle < 3; pass++) {
            if (pass == MAX_PASSES) {
                throw new AssertionError("the provider never becomes idle");
            }
            idle = pass() ? 0 : idle + 1;
        }
    }

    @Override
    public void close() {
        socket.close();
        resources.close();
    }

    public static List<byte[]> seeds() {
        byte[] data = FuzzStep.of("some bytes of data");
        int region = ByteBuffer.wrap(FuzzStep.of(REGION)).getInt();
        int window = ByteBuffer.wrap(FuzzStep.of(WINDOW)).getInt();
        long start = ByteBuffer.wrap(FuzzStep.of(START, 0, 0)).getLong();
        long end = ByteBuffer.wrap(FuzzStep.of(END, 0xFF, 0)).getLong();
        byte[] ready = FuzzStep.join(
                RawFpdus.mpaRequest(0x50, 2, RawFpdus.depths(0x8004, 0xC002)),
                segment(RawFpdus.tagged(0, true, 0, 0, new byte[0])));
        return List.of(
                FuzzStep.join(
                        RawFpdus.mpaRequest(0x40, 1, data),
                        FuzzStep.of(Action.BYTES, RawFpdus.frame(RawFpdus.send(1, data)))),
                FuzzStep.join(FuzzStep.of("MPA ID"), FuzzStep.of(Action.WAIT, 11)),
                FuzzStep.join(
                        ready,
                        FuzzStep.of(Action.RECEIVE, 1, 0),
                        segment(RawFpdus.untagged(3, false, 0, 0, 1, 0, data)),
                        segment(RawFpdus.untagged(3, true, 0, 0, 1, data.length, data)),
                        FuzzStep.of(Action.SEND, 1, 0)),
                FuzzStep.join(
                        ready,
                        FuzzStep.of(Action.TOGGLE_BATCHING),
                        segment(RawFpdus.tagged(0, true, region, end, data)),
                        segment(RawFpdus.readRequest(1, 100_000, region, start)),
                        segment(RawFpdus.readRequest(2, 256, region, end))),
                FuzzStep.join(
                        ready,
                        FuzzStep.of(Action.BIND, 1, 0),
                        FuzzStep.of(Action.RECEIVE, 1, 0),
                        segment(RawFpdus.tagged(0, true, window, start, data)),
                        segment(RawFpdus.untagged(4, true, window, 0, 1, 0, data)),
                        FuzzStep.of(Action.INVALIDATE)),
                FuzzStep.join(
                        ready,
                        FuzzStep.of(Action.READ, 0, 2 * data.length - 2),
                        FuzzStep.of(Action.READ, 0, 8),
                        segment(RawFpdus.tagged(2, false, 1, 0, data)),
                        segment(RawFpdus.tagged(2, true, 1, data.length, data)),
                        segment(RawFpdus.untagged(7, true, 0, 2, 1, 0, FuzzStep.hex("0102 0000")))));
    }

    private static byte[] segment(byte[] bytes) {
        return FuzzStep.of(Action.SEGMENT, bytes);
    }
}
