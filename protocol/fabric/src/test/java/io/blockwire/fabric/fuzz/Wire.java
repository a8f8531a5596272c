package io.blockwire.fabric.fuzz;

import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** A loopback socket that never waits, and does not mind what the other end says or when it leaves. */
public final class Wire implements Resource {
    private static final int MAX_ATTEMPTS = 1000;

    /** What has come, ready to be read. */
    public final ByteBuffer in = ByteBuffer.allocate(64 << 10).flip();

    private final SocketChannel channel;
    private long toSkip;
    private boolean ended;

    public Wire(SocketChannel channel) {
        this.channel = channel;
        try {
            channel.configureBlocking(false);
            channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
            channel.setOption(StandardSocketOptions.SO_LINGER, 0); // or closed connections would use up the ports
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Wire connect(InetSocketAddress address) {
        try {
            return new Wire(SocketChannel.open(address));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** While the socket is full it runs {@code step}, and in the end it drops the rest. */
    public void write(byte[] bytes, Runnable step) {
        ByteBuffer out = ByteBuffer.wrap(bytes);
        try {
            channel.write(out);
            for (int attempt = 0; out.hasRemaining() && attempt < MAX_ATTEMPTS; attempt++) {
                step.run();
                channel.write(out);
            }
        } catch (IOException e) {
            ended = true;
        }
    }

    /** Adds to {@link #in}, and returns whether anything came. */
    public boolean read() {
        int count;
        try {
            count = channel.read(in.compact());
        } catch (IOException e) {
            count = -1;
        }
        ended |= count < 0;
        in.flip();
        skip(0);
        return count > 0;
    }

    /** Drops bytes, even those that have yet to come. */
    public void skip(long count) {
        toSkip += count;
        int now = (int) Math.min(toSkip, in.remaining());
        in.position(in.position() + now);
        toSkip -= now;
    }

    public boolean hasEnded() {
        return ended;
    }

    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
