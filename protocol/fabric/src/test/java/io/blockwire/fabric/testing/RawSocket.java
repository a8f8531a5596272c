package io.blockwire.fabric.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * A TCP peer that sends exactly the bytes that a test gives it. While it waits it runs {@code step}, which drives the
 * other end on the same thread. Only the test's thread uses the socket.
 */
public final class RawSocket implements Resource {
    private final SocketChannel channel;
    private final Runnable step;

    public RawSocket(SocketChannel channel, Runnable step) {
        this.channel = channel;
        this.step = step;
        call(() -> channel.configureBlocking(false));
        call(() -> channel.setOption(StandardSocketOptions.TCP_NODELAY, true));
    }

    public static RawSocket connect(InetSocketAddress address, Runnable step) {
        return new RawSocket(call(() -> SocketChannel.open(address)), step);
    }

    private static <T> T call(Callable<T> operation) {
        try {
            return operation.call();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    public static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    public static int crc(byte[] bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return (int) crc.getValue();
    }

    /** Returns the CRC32C of {@code bytes} as NVMe/TCP and MPA send it, with the least significant byte first. */
    public static byte[] digest(byte[] bytes) {
        return ByteBuffer.allocate(4)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(crc(bytes))
                .array();
    }

    public void write(byte[]... parts) {
        ByteBuffer bytes = ByteBuffer.wrap(join(parts));
        RdmaProviderFixture.until(() -> call(() -> channel.write(bytes)) >= 0 && !bytes.hasRemaining(), step);
    }

    public ByteBuffer read(int length) {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        RdmaProviderFixture.until(
                () -> !bytes.hasRemaining() || call(() -> channel.read(bytes)) < 0 || !bytes.hasRemaining(), step);
        assertThat(bytes.remaining())
                .as("bytes missing at the end of the stream")
                .isZero();
        return bytes.flip();
    }

    /** Returns whether the other end has closed the connection. Fails the test if there are unread bytes. */
    public boolean hasEnded() {
        try {
            int count = channel.read(ByteBuffer.allocate(1));
            assertThat(count).as("unexpected bytes").isLessThan(1);
            return count < 0;
        } catch (IOException e) {
            return true;
        }
    }

    public void awaitEnd() {
        RdmaProviderFixture.until(this::hasEnded, step);
    }

    /** Writes as much as the socket takes now, and returns whether that was all. */
    public boolean writeSome(ByteBuffer bytes) {
        return call(() -> channel.write(bytes)) >= 0 && !bytes.hasRemaining();
    }

    /** Reads what has arrived, and returns whether the buffer is full. The stream must not have ended. */
    public boolean readSome(ByteBuffer bytes) {
        assertThat(call(() -> channel.read(bytes)))
                .as("bytes read, and not the end of the stream")
                .isNotNegative();
        return !bytes.hasRemaining();
    }

    @Override
    public void close() {
        call(() -> {
            channel.close();
            return null;
        });
    }
}
