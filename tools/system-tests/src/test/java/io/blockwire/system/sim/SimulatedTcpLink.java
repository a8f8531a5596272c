package io.blockwire.system.sim;

import io.blockwire.fabric.Resource;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/**
 * The simulation's TCP network: a loopback relay that buffers all that either end sends, and forwards it in random
 * pieces, late or never. The simulation's thread owns it.
 */
final class SimulatedTcpLink implements Resource {
    private final RandomGenerator random;
    private final Supplier<Optional<InetSocketAddress>> target;
    private final ServerSocketChannel listener;
    private final List<HalfConnection> halves = new ArrayList<>();
    private final ByteBuffer input = ByteBuffer.allocateDirect(64 << 10);

    /** One direction of one connection. */
    private final class HalfConnection {
        final SocketChannel from;
        final SocketChannel to;
        final boolean towardsTarget;
        ByteBuffer buffered = ByteBuffer.allocate(0);
        boolean inputEnded;
        boolean outputShutDown;
        long stalledUntilNs;

        HalfConnection(SocketChannel from, SocketChannel to, boolean towardsTarget) {
            this.from = from;
            this.to = to;
            this.towardsTarget = towardsTarget;
        }

        void receive() {
            try {
                while (!inputEnded && from.read(input.clear()) != 0) {
                    inputEnded = input.position() == 0;
                    buffered = ByteBuffer.allocate(buffered.remaining() + input.position())
                            .put(buffered)
                            .put(input.flip())
                            .flip();
                }
            } catch (IOException e) {
                inputEnded = true;
            }
        }

        /**
         * Forwards a random piece of the buffered bytes, or the end of the stream. Returns whether there were any
         * bytes.
         */
        boolean forwardPiece() {
            boolean any = buffered.hasRemaining();
            try {
                if (any) {
                    int piece = Math.min(buffered.remaining(), 1 + random.nextInt(1 << (3 + 3 * random.nextInt(5))));
                    buffered.position(buffered.position() + to.write(buffered.slice(buffered.position(), piece)));
                } else if (inputEnded && !outputShutDown) {
                    outputShutDown = true;
                    to.shutdownOutput();
                }
            } catch (IOException e) {
                buffered.limit(0);
            }
            return any;
        }
    }

    SimulatedTcpLink(RandomGenerator random, Supplier<Optional<InetSocketAddress>> target) throws IOException {
        this.random = random;
        this.target = target;
        listener = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0));
        listener.configureBlocking(false);
    }

    String address() {
        return "nvme+tcp://127.0.0.1:" + listener.socket().getLocalPort();
    }

    /**
     * Accepts new connections and forwards one piece in each direction. Returns whether any bytes were waiting to go.
     */
    boolean step(long nowNs) throws IOException {
        for (SocketChannel host = listener.accept(); host != null; host = listener.accept()) {
            Optional<InetSocketAddress> address = target.get();
            if (address.isEmpty()) {
                configured(host).close();
            } else {
                SocketChannel other = configured(SocketChannel.open(address.get()));
                halves.add(new HalfConnection(configured(host), other, true));
                halves.add(new HalfConnection(other, host, false));
            }
        }
        boolean busy = false;
        for (HalfConnection half : halves) {
            half.receive();
            busy |= nowNs >= half.stalledUntilNs && half.forwardPiece();
        }
        for (int i = halves.size() - 2; i >= 0; i -= 2) {
            if (halves.get(i).outputShutDown && halves.get(i + 1).outputShutDown) {
                halves.remove(i).from.close();
                halves.remove(i).from.close();
            }
        }
        return busy;
    }

    private static SocketChannel configured(SocketChannel socket) throws IOException {
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true)
                .setOption(StandardSocketOptions.SO_LINGER, 0)
                .configureBlocking(false);
        return socket;
    }

    private Optional<HalfConnection> pickHalf(Predicate<HalfConnection> which) {
        List<HalfConnection> all = halves.stream().filter(which).toList();
        return all.isEmpty() ? Optional.empty() : Optional.of(all.get(random.nextInt(all.size())));
    }

    /** Stalls traffic until the given time. It picks at random between all connections and one direction of one. */
    void stall(long untilNs) {
        (random.nextBoolean() ? halves.stream() : pickHalf(_ -> true).stream())
                .forEach(half -> half.stalledUntilNs = untilNs);
    }

    /** Ends one stream to the target at an arbitrary byte. The host notices only when the target closes its side. */
    void cutOne() {
        pickHalf(half -> half.towardsTarget).ifPresent(half -> {
            half.buffered.limit(0);
            half.inputEnded = true;
        });
    }

    void endStalls() {
        halves.forEach(half -> half.stalledUntilNs = 0);
    }

    void cutAll() {
        halves.forEach(half -> closeChannel(half.from));
        halves.clear();
    }

    private static void closeChannel(Closeable channel) {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        cutAll();
        closeChannel(listener);
    }
}
