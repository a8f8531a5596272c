package io.blockwire.initiator.fuzz;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.fuzz.FuzzSocket;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.testing.RawFpdus;
import io.blockwire.fabric.testing.RawSocket;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * A proxy between the initiator and a correct target, which mutates the target's frames: NVMe/TCP PDUs or MPA frames.
 * Each step of a fuzz input names a connection, a frame on that connection, and a {@link Mutation}. One thread at a
 * time may use it.
 */
final class MutatingProxy implements Resource {
    /**
     * A flag in the frame number of a fuzz input step. With the flag, only frames that carry data are counted, and
     * offsets start at that data.
     */
    static final int WITH_DATA = 0x80;

    private static final int MIN_DATA_FRAME_BYTES = 200;
    private static final int MPA_HEADER = 20;
    private static final int MAX_CONNECTIONS = 64;

    private final ServerSocketChannel server;
    private final InetSocketAddress target;
    private final boolean iwarp;
    private final List<PlannedMutation> plans = new ArrayList<>();
    private final List<Connection> connections = new ArrayList<>();
    private boolean hasMutated;

    enum Mutation {
        PATCH,
        /** Overwrites bytes at an offset. */
        OVERWRITE,
        /** Sends another frame before this frame. */
        INSERT,
        /** Sends arbitrary bytes, without framing, before this frame. */
        GARBAGE,
        RESIZE,
        REPEAT,
        DROP,
        DISCONNECT
    }

    private record PlannedMutation(int connection, int frame, Mutation mutation, FuzzStep step) {}

    MutatingProxy(InetSocketAddress target, boolean iwarp, List<FuzzStep> steps) throws IOException {
        this.target = target;
        this.iwarp = iwarp;
        steps.forEach(step -> plans.add(
                new PlannedMutation(step.u8() % 4, step.u8() & (WITH_DATA | 31), step.oneOf(Mutation.values()), step)));
        server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        server.configureBlocking(false);
    }

    int port() {
        return server.socket().getLocalPort();
    }

    boolean hasMutated() {
        return hasMutated;
    }

    boolean allConnectionsClosed() {
        return connections.stream().allMatch(connection -> connection.closed);
    }

    /** Accepts a connection and forwards what has arrived. Returns whether there was any work. */
    boolean poll() {
        boolean any = false;
        try {
            SocketChannel accepted = server.isOpen() ? server.accept() : null;
            if (accepted != null && connections.size() == MAX_CONNECTIONS) {
                accepted.close();
            } else if (accepted != null) {
                connections.add(new Connection(connections.size(), new FuzzSocket(accepted)));
                any = true;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        for (Connection connection : connections) {
            any |= !connection.closed && connection.poll();
        }
        return any;
    }

    private final class Connection {
        private final int number;
        private final FuzzSocket hostSide;
        private final FuzzSocket targetSide = FuzzSocket.connect(target);
        private int frames;
        private int framesWithData;
        private boolean closed;

        Connection(int number, FuzzSocket hostSide) {
            this.number = number;
            this.hostSide = hostSide;
        }

        boolean poll() {
            boolean any = hostSide.read() | targetSide.read();
            if (hostSide.in.hasRemaining()) {
                targetSide.write(take(hostSide.in, hostSide.in.remaining()), () -> {});
            }
            while (!closed
                    && targetSide.in.remaining() >= 8
                    && targetSide.in.remaining() >= frameLength(targetSide.in.slice())) {
                forward(take(targetSide.in, frameLength(targetSide.in.slice())));
            }
            if (hostSide.hasEnded() || targetSide.hasEnded()) {
                close();
            }
            return any;
        }

        private int frameLength(ByteBuffer in) {
            if (!iwarp) {
                return Integer.reverseBytes(in.getInt(4));
            } else if (frames > 0) {
                return ((in.getChar(0) + 5) & ~3) + 4;
            }
            return in.remaining() < MPA_HEADER ? MPA_HEADER : MPA_HEADER + in.getChar(MPA_HEADER - 2);
        }

        /**
         * Applies the planned mutations to a frame and sends it. An iWARP frame (FPDU) is mutated without its length
         * and CRC, which are then computed afresh.
         */
        private void forward(byte[] original) {
            boolean framed = iwarp && frames > 0;
            byte[] frame = framed
                    ? Arrays.copyOfRange(
                            original, 2, 2 + ByteBuffer.wrap(original).getChar())
                    : original;
            Consumer<byte[]> out = bytes -> hostSide.write(framed ? RawFpdus.frame(bytes) : bytes, () -> {});
            int frameNumber = frames++;
            int dataFrameNumber = frame.length < MIN_DATA_FRAME_BYTES ? -1 : WITH_DATA + framesWithData++;
            int data = iwarp ? 14 : original[3] & 0xFF;
            for (PlannedMutation plan : plans) {
                if (plan.connection != number || (plan.frame != frameNumber && plan.frame != dataFrameNumber)) {
                    continue;
                }
                hasMutated = true;
                int start = plan.frame == frameNumber ? 0 : Math.min(data, frame.length);
                byte[] part = Arrays.copyOfRange(frame, start, frame.length);
                switch (plan.mutation) {
                    case PATCH -> plan.step.patch(part);
                    case OVERWRITE -> {
                        int at = plan.step.u16() % (part.length + 1);
                        byte[] bytes = plan.step.rest();
                        System.arraycopy(bytes, 0, part, at, Math.min(bytes.length, part.length - at));
                    }
                    case INSERT -> out.accept(plan.step.rest());
                    case GARBAGE -> hostSide.write(plan.step.rest(), () -> {});
                    case RESIZE -> part = Arrays.copyOf(part, plan.step.u16() % 8192);
                    case REPEAT -> out.accept(frame);
                    case DROP -> {
                        return;
                    }
                    case DISCONNECT -> close();
                }
                frame = RawSocket.join(Arrays.copyOf(frame, start), part);
            }
            out.accept(frame);
        }

        void close() {
            closed = true;
            hostSide.close();
            targetSide.close();
        }
    }

    private static byte[] take(ByteBuffer in, int length) {
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    @Override
    public void close() {
        connections.forEach(Connection::close);
        try {
            server.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
