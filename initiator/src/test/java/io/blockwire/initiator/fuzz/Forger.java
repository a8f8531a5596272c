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
 * Stands between the initiator and a sound target, and falsifies the target's frames: NVMe/TCP's PDUs, or MPA's. Each
 * step names a connection, a frame of it, and a {@link Lie}. One thread at a time may use it.
 */
final class Forger implements Resource {
    /** Added to a frame's number, this counts only the frames with data, and offsets start at that data. */
    static final int WITH_DATA = 0x80;

    private static final int LEAST_WITH_DATA = 200;
    private static final int MPA_HEADER = 20;
    private static final int MAX_CONNECTIONS = 64;

    private final ServerSocketChannel server;
    private final InetSocketAddress target;
    private final boolean iwarp;
    private final List<Plan> plans = new ArrayList<>();
    private final List<Connection> connections = new ArrayList<>();
    private boolean hasLied;

    enum Lie {
        PATCH,
        /** Bytes at an offset. */
        OVERWRITE,
        /** Another frame comes first. */
        INSERT,
        /** Bytes that need be no frame come first. */
        GARBAGE,
        RESIZE,
        REPEAT,
        DROP,
        DISCONNECT
    }

    private record Plan(int connection, int frame, Lie lie, FuzzStep step) {}

    Forger(InetSocketAddress target, boolean iwarp, List<FuzzStep> steps) throws IOException {
        this.target = target;
        this.iwarp = iwarp;
        steps.forEach(step ->
                plans.add(new Plan(step.u8() % 4, step.u8() & (WITH_DATA | 31), step.oneOf(Lie.values()), step)));
        server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        server.configureBlocking(false);
    }

    int port() {
        return server.socket().getLocalPort();
    }

    boolean hasLied() {
        return hasLied;
    }

    boolean isAbandoned() {
        return connections.stream().allMatch(connection -> connection.closed);
    }

    /** Returns whether anything passed. */
    boolean pump() {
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
            any |= !connection.closed && connection.pump();
        }
        return any;
    }

    private final class Connection {
        private final int number;
        private final FuzzSocket host;
        private final FuzzSocket behind = FuzzSocket.connect(target);
        private int frames;
        private int framesWithData;
        private boolean closed;

        Connection(int number, FuzzSocket host) {
            this.number = number;
            this.host = host;
        }

        boolean pump() {
            boolean any = host.read() | behind.read();
            if (host.in.hasRemaining()) {
                behind.write(take(host.in, host.in.remaining()), () -> {});
            }
            while (!closed && behind.in.remaining() >= 8 && behind.in.remaining() >= frameLength(behind.in.slice())) {
                forward(take(behind.in, frameLength(behind.in.slice())));
            }
            if (host.hasEnded() || behind.hasEnded()) {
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

        /** An FPDU is changed without its length and CRC, and gets the right ones afterwards. */
        private void forward(byte[] sound) {
            boolean framed = iwarp && frames > 0;
            byte[] frame = framed
                    ? Arrays.copyOfRange(sound, 2, 2 + ByteBuffer.wrap(sound).getChar())
                    : sound;
            Consumer<byte[]> out = bytes -> host.write(framed ? RawFpdus.frame(bytes) : bytes, () -> {});
            int plain = frames++;
            int withData = frame.length < LEAST_WITH_DATA ? -1 : WITH_DATA + framesWithData++;
            int data = iwarp ? 14 : sound[3] & 0xFF;
            for (Plan plan : plans) {
                if (plan.connection != number || (plan.frame != plain && plan.frame != withData)) {
                    continue;
                }
                hasLied = true;
                int start = plan.frame == plain ? 0 : Math.min(data, frame.length);
                byte[] part = Arrays.copyOfRange(frame, start, frame.length);
                switch (plan.lie) {
                    case PATCH -> plan.step.patch(part);
                    case OVERWRITE -> {
                        int at = plan.step.u16() % (part.length + 1);
                        byte[] bytes = plan.step.rest();
                        System.arraycopy(bytes, 0, part, at, Math.min(bytes.length, part.length - at));
                    }
                    case INSERT -> out.accept(plan.step.rest());
                    case GARBAGE -> host.write(plan.step.rest(), () -> {});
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
            host.close();
            behind.close();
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
