package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.fabric.rdma.Registration;
import io.blockwire.fabric.rdma.SendQueue;
import org.jspecify.annotations.Nullable;

/** A request's passage through a QP: the receive that it came in, and how far its data has got. */
final class RdmaTransfer {
    static final int NO_SLOT = -1;

    final RemoteBuffer host = new RemoteBuffer();
    /** The receive that holds its command, until the response is built. */
    int slot = NO_SLOT;

    private int left;
    private boolean begun;
    private @Nullable Segment segment;
    private int segmentOffset;

    /** It is to move {@code length} bytes of the chain, from {@code offset} on, which lies in the first segment. */
    void prepare(@Nullable Segment chain, int offset, int length) {
        segment = chain;
        segmentOffset = offset;
        left = length;
        begun = false;
    }

    /**
     * Starts the RDMA Reads or Writes that move its data, as far as there are credits. Returns whether that was all
     * of them. Each covers as much of one descriptor as its SGEs reach, so nothing is ever copied to make it fit.
     */
    boolean move(SendQueue queue, Registration keys, boolean read) {
        if (!begun && left > 0) {
            int segments = Math.ceilDiv(left, SegmentAllocator.LARGE);
            queue.keepTogether(Math.ceilDiv(segments, queue.sgesPerRequest(read)) + host.descriptors - (read ? 1 : 0));
        }
        while (left > 0) {
            if ((read ? queue.readRoom() : queue.room()) <= 0) {
                return false;
            }
            begun = true;
            host.advance();
            queue.rdma(read, host.address, host.key);
            gather(queue, keys);
        }
        return true;
    }

    private void gather(SendQueue queue, Registration keys) {
        while (host.left > 0) {
            Segment from = requireNonNull(segment);
            long address = from.address() + segmentOffset;
            int count = Math.min(host.left, from.length() - segmentOffset);
            if (!queue.add(address, count, keys.lkey(address))) {
                return;
            }
            left -= count;
            host.address += count;
            host.left -= count;
            segmentOffset += count;
            if (segmentOffset == from.length()) {
                segment = from.next();
                segmentOffset = 0;
            }
        }
    }
}
