package io.blockwire.target.fuzz;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.testing.RdmaPeer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A host's QP for fuzzing, which sends arbitrary bytes. Its registered memory holds the receive buffers, then the send
 * buffers, then the data. The harness's thread owns it.
 */
final class FuzzHostRdmaConnection implements Resource {
    private static final int RECEIVES = 32;
    private static final int RECEIVE_BYTES = 76 + 8192;
    private static final int SENDS = 512 << 10;
    private static final int DATA = 1 << 20;
    private static final int MAX_PRIVATE_DATA = 56;

    private final RdmaPeer peer;
    private int nextSend = SENDS;

    FuzzHostRdmaConnection(CmEndpoint endpoint, byte[] privateData) {
        peer = new RdmaPeer(endpoint, new SendQueueShape(256, 1, 0), RECEIVES, false);
        IntStream.range(0, RECEIVES).forEach(this::postReceive);
        byte[] sent = Arrays.copyOf(privateData, Math.min(privateData.length, MAX_PRIVATE_DATA));
        endpoint.connect(new ConnectParameters(MemorySegment.ofArray(sent), 0, 16, 7));
    }

    private void postReceive(int slot) {
        peer.postReceive(slot, (long) slot * RECEIVE_BYTES, RECEIVE_BYTES);
    }

    int key() {
        return peer.region.rkey();
    }

    long dataAddress() {
        return peer.base + DATA;
    }

    void putData(byte[] data) {
        peer.put(DATA, data);
    }

    byte[] data(int length) {
        return peer.get(DATA, length);
    }

    void send(byte[] message) {
        if (!peer.events.isEmpty() && !peer.wasClosed() && peer.sends.availableWrs() > 0) {
            nextSend = nextSend + message.length > DATA ? SENDS : nextSend;
            peer.put(nextSend, message);
            peer.sends.startSend();
            peer.add(nextSend, message.length);
            peer.sends.flush();
            nextSend += message.length;
        }
    }

    /** Passes each received message to {@code onMessage}, and returns whether there was any completion. */
    boolean receive(Consumer<byte[]> onMessage) {
        peer.poll();
        List<RdmaPeer.Completion> completions = List.copyOf(peer.completions);
        peer.completions.clear();
        for (RdmaPeer.Completion completion : completions) {
            if (completion.slot() >= 0 && completion.status() == 0) {
                onMessage.accept(peer.get((long) completion.slot() * RECEIVE_BYTES, completion.length()));
                postReceive(completion.slot());
            }
        }
        return !completions.isEmpty();
    }

    @Override
    public void close() {
        peer.endpoint.disconnect();
        peer.close();
    }
}
