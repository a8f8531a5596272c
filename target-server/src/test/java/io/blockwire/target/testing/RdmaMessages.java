package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.testing.RdmaPeer;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.stream.IntStream;

/**
 * The messages of a SCSI host's QP. The first 6 MiB of the peer's registered memory are left for data. The messages
 * that it sends follow, and then its receive buffers. The test's thread owns it.
 */
final class RdmaMessages {
    private static final int SENDS = 6 << 20;
    private static final int RECEIVES = 7 << 20;

    final RdmaPeer peer;
    private final SteppedTarget target;
    private final int receiveBytes;
    private final Deque<byte[]> received = new ArrayDeque<>();
    private int nextSend = SENDS;

    /** Posts the receive buffers, connects, and waits for the target's answer. */
    RdmaMessages(
            SteppedTarget target, InetSocketAddress remote, ConnectParameters request, int receives, int receiveBytes) {
        this.target = target;
        this.receiveBytes = receiveBytes;
        peer = new RdmaPeer(
                RdmaPeer.resolve(target.hostManager, remote), new SendQueueShape(512, 1, 0), receives, false);
        IntStream.range(0, receives).forEach(this::postReceive);
        peer.endpoint.connect(request);
        target.until(() -> !peer.events.isEmpty());
    }

    private void postReceive(int slot) {
        peer.postReceive(slot, RECEIVES + (long) slot * receiveBytes, receiveBytes);
    }

    /** Returns whether a message waits to be read, or the connection has closed. */
    boolean poll() {
        peer.poll();
        for (RdmaPeer.Completion completion : peer.completions) {
            if (completion.slot() >= 0 && completion.status() == 0) {
                received.add(peer.get(RECEIVES + (long) completion.slot() * receiveBytes, completion.length()));
                postReceive(completion.slot());
            }
        }
        peer.completions.clear();
        return !received.isEmpty() || peer.wasClosed();
    }

    void write(byte[] message) {
        nextSend = nextSend + message.length > RECEIVES ? SENDS : nextSend;
        peer.put(nextSend, message);
        peer.sends.startSend();
        peer.add(nextSend, message.length);
        peer.sends.flush();
        nextSend += message.length;
    }

    byte[] read() {
        target.until(this::poll);
        assertThat(received).as("a message, and not a disconnect").isNotEmpty();
        return received.remove();
    }

    void awaitEnd() {
        target.until(() -> poll() && peer.wasClosed());
    }

    void disconnect() {
        peer.endpoint.disconnect();
        peer.close();
    }
}
