package io.blockwire.target.warmup;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.TcpSocket;
import java.net.InetSocketAddress;

/** A warm-up host's TCP connection, with a buffer for each direction. The warm-up's thread owns it. */
final class SocketLink implements Resource {
    /** Holds all that a batch sends. */
    private static final int OUTPUT_BYTES = 2 * Workload.MAX_BATCH_WRITE_BYTES;

    private static final int INPUT_BYTES = 256 << 10;

    private final Closer resources = new Closer();
    private final Checksum checksum = new Checksum();
    private final Wait wait = new Wait();
    private final TcpSocket socket;
    private final long output;
    private final long input;
    private int queued;
    private int sent;
    private int received;
    private int consumed;

    SocketLink(InetSocketAddress target) {
        socket = resources.add(TcpSocket.connect(target));
        output = resources.add(MemoryMapping.plain(OUTPUT_BYTES + INPUT_BYTES)).address();
        input = output + OUTPUT_BYTES;
    }

    /** Queues {@code bytes} bytes of output, and returns their address. Bytes that the caller leaves are arbitrary. */
    long append(int bytes) {
        if (sent == queued) {
            sent = 0;
            queued = 0;
        }
        if (queued + bytes > OUTPUT_BYTES) {
            throw new IllegalStateException("a batch is too large");
        }
        queued += bytes;
        return output + queued - bytes;
    }

    /** Queues the CRC32C of the {@code bytes} bytes that were queued last. */
    void appendDigest(int bytes) {
        int digest = checksum.of(output + queued - bytes, bytes);
        Memory.putInt(append(Integer.BYTES), digest);
    }

    /** Returns the address of the next {@code bytes} bytes of input, which stay there until the next call. */
    long peek(int bytes) {
        while (received - consumed < bytes) {
            Memory.copy(input + consumed, input, received - consumed);
            received -= consumed;
            consumed = 0;
            exchange();
        }
        return input + consumed;
    }

    /** Consumes the next {@code bytes} bytes of input. */
    void skip(int bytes) {
        consumed += bytes;
        while (consumed > received) {
            consumed -= received;
            received = 0;
            exchange();
        }
    }

    private void exchange() {
        if (sent < queued) {
            sent += checked(socket.write(output + sent, queued - sent));
        }
        wait.on(socket.fd(), sent < queued);
        received += checked(socket.read(input + received, INPUT_BYTES - received));
    }

    private static int checked(long result) {
        if (result < 0) {
            throw new FabricException(TcpSocket.describe(result));
        }
        return (int) result;
    }

    @Override
    public void close() {
        resources.close();
    }
}
