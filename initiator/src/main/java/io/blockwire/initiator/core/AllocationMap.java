package io.blockwire.initiator.core;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.wire.nvme.GetLbaStatus;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/**
 * Finds the holes of a volume without reading them, by Get LBA Status. Only a Blockwire target is asked, because NVMe
 * does not say that other targets' unallocated blocks read as zeroes. It keeps the last answer, so it suits one pass
 * from front to back over a volume that nobody writes. Thread-safe.
 */
public final class AllocationMap {
    private final NvmeBlockDevice device;
    private final Deque<GetLbaStatus.Descriptor> ahead = new ArrayDeque<>();

    /** Whether {@link #ahead} has all allocated blocks up to the end of the volume. */
    private boolean complete;

    private boolean unsupported;

    public AllocationMap(BlockDevice device) {
        this.device = (NvmeBlockDevice) device;
    }

    /**
     * Returns the first offset at or after {@code position} that may have data, or the volume's size if only holes
     * follow. Positions must not decrease. If the target cannot tell, the result is {@code position}. It may block.
     */
    public synchronized long nextData(long position) {
        int blockSize = device.info().blockSize();
        long lba = position / blockSize;
        dropBefore(lba);
        if (ahead.isEmpty() && !complete && !unsupported) {
            Optional<GetLbaStatus.Reply> reply = device.allocatedBlocks(lba);
            unsupported = reply.isEmpty();
            complete = reply.filter(GetLbaStatus.Reply::complete).isPresent();
            reply.ifPresent(found -> ahead.addAll(found.descriptors()));
            dropBefore(lba);
        }
        if (ahead.isEmpty()) {
            return complete ? device.info().size() : position;
        }
        return Math.max(position, Math.min(ahead.getFirst().lba(), device.info().size() / blockSize) * blockSize);
    }

    private void dropBefore(long lba) {
        while (!ahead.isEmpty() && ahead.getFirst().lba() + ahead.getFirst().blocks() <= lba) {
            ahead.removeFirst();
        }
    }
}
