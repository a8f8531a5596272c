package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.stream.IntStream;

/**
 * A verified load on one TCP queue, which never blocks, so that one thread can drive thousands. It sends a whole queue
 * of writes at once, alternately small and large, and only then the data that the target asks for. When all have
 * completed, it reads them back in the same way. The test's thread owns it.
 */
public abstract class QueueLoad {
    /** A small write fits in its command. A large one needs an R2T on both protocols. */
    static final int SMALL = 4096;

    static final int LARGE = 12 << 10;

    final RawSocket socket;

    private final Deque<ByteBuffer> output = new ArrayDeque<>();
    private final ByteBuffer header;
    private ByteBuffer rest;
    private long firstByte;
    private int commands;
    private int outstanding;
    private boolean reading;

    /** {@code headerBytes} is the length of the part of a PDU that says how long the PDU is. */
    QueueLoad(RawSocket socket, int headerBytes) {
        this.socket = socket;
        header = ByteBuffer.allocate(headerBytes);
    }

    /** Returns the bytes of the volume that a load of that many commands covers. */
    public static long bytesFor(int commands) {
        return (long) commands * LARGE;
    }

    abstract void sendCommand(int index, boolean read);

    abstract int pduLength(ByteBuffer start);

    abstract void onPdu(ByteBuffer pdu);

    /**
     * Starts a load of {@code count} writes and as many reads, on the part of the volume that begins at {@code offset}.
     */
    public final void start(long offset, int count) {
        firstByte = offset;
        commands = count;
        sendAll(false);
    }

    private void sendAll(boolean read) {
        reading = read;
        outstanding = commands;
        IntStream.range(0, commands).forEach(index -> sendCommand(index, read));
    }

    /** Sends and receives what can be done now. Returns whether the load has finished. */
    public final boolean poll() {
        while (outstanding > 0 && (rest != null || socket.readSome(header))) {
            if (rest == null) {
                rest = ByteBuffer.allocate(pduLength(header)).put(header.flip());
                header.clear();
            }
            if (rest.hasRemaining() && !socket.readSome(rest)) {
                break;
            }
            ByteBuffer pdu = rest;
            rest = null;
            onPdu(pdu);
        }
        while (!output.isEmpty() && socket.writeSome(output.peek())) {
            output.remove();
        }
        return outstanding == 0;
    }

    /** Returns the number of writes, or later of reads, that have not completed. */
    public final int outstanding() {
        return outstanding;
    }

    final boolean isReading() {
        return reading;
    }

    final void send(byte[] pdu) {
        output.add(ByteBuffer.wrap(pdu));
    }

    final long lbaOf(int index) {
        return (firstByte + bytesFor(index)) / 512;
    }

    static int lengthOf(int index) {
        return index % 2 == 0 ? LARGE : SMALL;
    }

    final byte[] dataOf(int index) {
        return RdmaProviderFixture.randomBytes(lengthOf(index), lbaOf(index));
    }

    /** Checks the data of a read, which is the rest of {@code pdu} from {@code offset}. */
    final void verify(int index, ByteBuffer pdu, int offset) {
        assertThat(Arrays.mismatch(Arrays.copyOfRange(pdu.array(), offset, pdu.capacity()), dataOf(index)))
                .as("the first wrong byte that was read")
                .isEqualTo(-1);
    }

    final void onCompleted() {
        if (--outstanding == 0 && !reading) {
            sendAll(true);
        }
    }
}
