package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.pool.SegmentAllocator;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SendQueue;
import org.jspecify.annotations.Nullable;

/**
 * One request's use of its QP: the receive buffer that its command arrived in, and the progress of its RDMA Reads or
 * Writes. It is part of that request, and belongs to the same poller.
 */
public final class RdmaTransfer {
    private static final int NO_SLOT = -1;

    private final RemoteBuffer host = new RemoteBuffer();

    /** The index of the receive buffer that holds the command until the response has been built. */
    private int slot = NO_SLOT;

    /** The bytes for which no work request has been queued yet. */
    private int left;

    private boolean begun;
    private @Nullable Segment segment;
    private int segmentOffset;

    /** The address of the next byte of a zero-copy read, or 0 if the data is in {@link #segment}. */
    private long volumeAddress;

    private int volumeKey;

    public RemoteBuffer host() {
        return host;
    }

    /** Records the index of the receive buffer that the command arrived in. */
    public void holdReceive(int receiveSlot) {
        slot = receiveSlot;
    }

    boolean holdsReceive() {
        return slot != NO_SLOT;
    }

    /** Returns the index of the command's receive buffer, which the request then no longer holds. */
    int takeReceive() {
        int held = slot;
        slot = NO_SLOT;
        return held;
    }

    /**
     * Prepares to move {@code length} bytes of a buffer chain, starting at {@code offset}. That offset must lie in the
     * chain's first buffer.
     */
    public void prepare(@Nullable Segment chain, int offset, int length) {
        segment = chain;
        segmentOffset = offset;
        left = length;
        begun = false;
        volumeAddress = 0;
    }

    /** Notes the lkey of a range of a RAM volume. Returns false if the range spans two MRs. */
    boolean useVolumeKey(RegisteredMemory keys, long address, int length) {
        volumeKey = keys.lkey(address);
        return volumeKey == keys.lkey(address + length - 1);
    }

    /** Takes the prepared transfer's data from this address in a RAM volume instead of the chain, unless it is 0. */
    void sendFrom(long address) {
        volumeAddress = address;
    }

    /**
     * Queues RDMA Reads or Writes for as much of the data as the send queue has space for, and returns whether that
     * was all. Each work request covers as much of one contiguous range of host memory as its SGEs reach, so no data is
     * copied to make it fit.
     */
    boolean move(SendQueue queue, RegisteredMemory memoryKeys, boolean read) {
        if (!begun && left > 0) {
            int segments = volumeAddress != 0 ? 1 : Math.ceilDiv(left, SegmentAllocator.LARGE);
            int wrs = segments == 1 ? 1 : Math.ceilDiv(segments, queue.sgesPerWr(read));
            queue.keepTogether(wrs + host.descriptors() - (read ? 1 : 0));
        }
        while (left > 0) {
            if ((read ? queue.availableReads() : queue.availableWrs()) <= 0) {
                return false;
            }
            begun = true;
            host.skipEmptyDescriptors();
            queue.startRdma(read, host.address(), host.key());
            if (volumeAddress == 0) {
                addSges(queue, memoryKeys);
            } else {
                addVolumeSge(queue);
            }
        }
        return true;
    }

    private void addVolumeSge(SendQueue queue) {
        int count = Math.min(host.left(), left);
        boolean _ = queue.add(volumeAddress, count, volumeKey);
        volumeAddress += count;
        left -= count;
        host.consume(count);
    }

    private void addSges(SendQueue queue, RegisteredMemory memoryKeys) {
        while (left > 0 && host.left() > 0) {
            Segment from = requireNonNull(segment);
            long address = from.address() + segmentOffset;
            int count = Math.min(Math.min(left, host.left()), from.length() - segmentOffset);
            if (!queue.add(address, count, memoryKeys.lkey(address))) {
                return;
            }
            left -= count;
            host.consume(count);
            segmentOffset += count;
            if (segmentOffset == from.length()) {
                segment = from.next();
                segmentOffset = 0;
            }
        }
    }
}
