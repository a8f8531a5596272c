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

/** The TCP link. It takes in all that either end sends, and passes it on in pieces, late, or never. */
final class Cable implements Resource {
    private final RandomGenerator random;
    private final Supplier<Optional<InetSocketAddress>> target;
    private final ServerSocketChannel listener;
    private final List<Strand> strands = new ArrayList<>();
    private final ByteBuffer input = ByteBuffer.allocateDirect(64 << 10);

    /** One direction of one connection. */
    private final class Strand {
        final SocketChannel from;
        final SocketChannel to;
        final boolean towardsTarget;
        ByteBuffer held = ByteBuffer.allocate(0);
        boolean ended;
        boolean done;
        long stalledUntilNs;

        Strand(SocketChannel from, SocketChannel to, boolean towardsTarget) {
            this.from = from;
            this.to = to;
            this.towardsTarget = towardsTarget;
        }

        void takeIn() {
            try {
                while (!ended && from.read(input.clear()) != 0) {
                    ended = input.position() == 0;
                    held = ByteBuffer.allocate(held.remaining() + input.position())
                            .put(held)
                            .put(input.flip())
                            .flip();
                }
            } catch (IOException e) {
                ended = true;
            }
        }

        /** Returns whether there was something to pass on. */
        boolean passOn() {
            boolean any = held.hasRemaining();
            try {
                if (any) {
                    int piece = Math.min(held.remaining(), 1 + random.nextInt(1 << (3 + 3 * random.nextInt(5))));
                    held.position(held.position() + to.write(held.slice(held.position(), piece)));
                } else if (ended && !done) {
                    done = true;
                    to.shutdownOutput();
                }
            } catch (IOException e) {
                held.limit(0);
            }
            return any;
        }
    }

    Cable(RandomGenerator random, Supplier<Optional<InetSocketAddress>> target) throws IOException {
        this.random = random;
        this.target = target;
        listener = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0));
        listener.configureBlocking(false);
    }

    String address() {
        return "nvme+tcp://127.0.0.1:" + listener.socket().getLocalPort();
    }

    /** Returns whether it did anything. */
    boolean step(long nowNs) throws IOException {
        for (SocketChannel host = listener.accept(); host != null; host = listener.accept()) {
            Optional<InetSocketAddress> address = target.get();
            if (address.isEmpty()) {
                tuned(host).close();
            } else {
                SocketChannel other = tuned(SocketChannel.open(address.get()));
                strands.add(new Strand(tuned(host), other, true));
                strands.add(new Strand(other, host, false));
            }
        }
        boolean busy = false;
        for (Strand strand : strands) {
            strand.takeIn();
            busy |= nowNs >= strand.stalledUntilNs && strand.passOn();
        }
        for (int i = strands.size() - 2; i >= 0; i -= 2) {
            if (strands.get(i).done && strands.get(i + 1).done) {
                strands.remove(i).from.close();
                strands.remove(i).from.close();
            }
        }
        return busy;
    }

    private static SocketChannel tuned(SocketChannel socket) throws IOException {
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true)
                .setOption(StandardSocketOptions.SO_LINGER, 0)
                .configureBlocking(false);
        return socket;
    }

    private Optional<Strand> any(Predicate<Strand> which) {
        List<Strand> all = strands.stream().filter(which).toList();
        return all.isEmpty() ? Optional.empty() : Optional.of(all.get(random.nextInt(all.size())));
    }

    /** One direction of one connection, or all of them. */
    void stall(long untilNs) {
        (random.nextBoolean() ? strands.stream() : any(_ -> true).stream())
                .forEach(strand -> strand.stalledUntilNs = untilNs);
    }

    /** The target sees a stream end in the middle of anything. Its host hears of that from the target. */
    void cutOne() {
        any(strand -> strand.towardsTarget).ifPresent(strand -> {
            strand.held.limit(0);
            strand.ended = true;
        });
    }

    void mend() {
        strands.forEach(strand -> strand.stalledUntilNs = 0);
    }

    void cutAll() {
        strands.forEach(strand -> closeChannel(strand.from));
        strands.clear();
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
