package io.blockwire.fabric.fuzz;

import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/**
 * A non-blocking loopback socket for fuzz harnesses. It can send any bytes, and treats an I/O error as the end of the
 * connection instead of throwing. Not thread-safe.
 */
public final class FuzzSocket implements Resource {
    private static final int MAX_ATTEMPTS = 1000;

    /** The bytes that have been received and not yet consumed, ready for reading. */
    public final ByteBuffer in = ByteBuffer.allocate(64 << 10).flip();

    private final SocketChannel channel;
    private long toSkip;
    private boolean ended;

    public FuzzSocket(SocketChannel channel) {
        this.channel = channel;
        try {
            channel.configureBlocking(false);
            channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
            channel.setOption(StandardSocketOptions.SO_LINGER, 0); // avoids TIME_WAIT, which would use up the ports
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static FuzzSocket connect(InetSocketAddress address) {
        try {
            return new FuzzSocket(SocketChannel.open(address));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Writes {@code bytes}, and runs {@code step} whenever the socket is full, so that the other end can read. After a
     * bounded number of attempts, the unwritten bytes are dropped.
     */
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

    /** Appends the available input to {@link #in}, and returns whether there was any. */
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

    /** Discards the next {@code count} bytes of input, including bytes that have not arrived yet. */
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
