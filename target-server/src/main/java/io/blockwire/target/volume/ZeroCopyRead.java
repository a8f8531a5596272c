package io.blockwire.target.volume;

import io.blockwire.target.ram.RamRegion;
import io.blockwire.target.ram.ZeroCopySender;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import org.jspecify.annotations.Nullable;

/**
 * A read whose data is sent from the store's own memory. That memory is kept unchanged in one of two ways. For a
 * transport that is done within the poller's pass, the read keeps its range locked. For a transport that waits for the
 * host, the read pins its range, so that neither writes nor the volume's removal wait for that host. It is part of a
 * {@link VolumeIo}, and belongs to the same poller.
 */
final class ZeroCopyRead {
    private long address;

    // The pinned range. The region is null if there is none.
    private @Nullable RamRegion region;
    private long position;
    private int length;

    /** Returns the address of the data in the store's memory, or 0 if no such read is in progress. */
    long address() {
        return address;
    }

    boolean isPinned() {
        return region != null;
    }

    /** Starts the read of a locked range, and returns false if its data must be copied instead. */
    boolean start(Store store, ZeroCopySender sender, DiskContext context, long at, int bytes) {
        if (sender.sendsWithinPass()) {
            address = store.addressOf(at, bytes);
            return address != 0;
        }
        RamRegion found = store.regionOf(at, bytes);
        if (found == null
                || !sender.canSendPinned(found, found.addressOf(at), bytes)
                || found.pinsFor(at, bytes) > context.pinsLeft()
                || !found.pin(at, bytes)) {
            return false;
        }
        context.countPins(found.pinsFor(at, bytes));
        address = found.addressOf(at);
        region = found;
        position = at;
        length = bytes;
        return true;
    }

    /** Ends the read, and returns whether it had kept its range locked. */
    boolean end(DiskContext context) {
        RamRegion pinned = region;
        address = 0;
        if (pinned == null) {
            return true;
        }
        region = null;
        pinned.unpin(position, length);
        context.countPins(-pinned.pinsFor(position, length));
        return false;
    }
}
