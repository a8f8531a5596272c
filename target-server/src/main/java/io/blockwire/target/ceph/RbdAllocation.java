package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.store.StoreOp;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Finds out which parts of an RBD image are allocated, to the size of a RADOS object. librbd can tell that only in a
 * call that blocks, so the pollers' queries run on other threads. Thread-safe.
 */
final class RbdAllocation {
    /** The most bytes that one query covers. Without an object map, librbd asks an OSD about each object. */
    private static final long MAX_QUERY_BYTES = 1L << 30;

    private final RbdImage image;
    private final Executor queries;
    private volatile long bytes = -1;

    RbdAllocation(RbdImage image, Executor queries) {
        this.image = image;
        this.queries = queries;
    }

    /** Returns the result of the last {@link #measure}, or -1 if there is none. */
    long bytes() {
        return bytes;
    }

    /** Counts the allocated bytes, if the image has an object map. It may block. */
    void measure() {
        try {
            if (image.hasFastDiff()) {
                bytes = image.changedObjects("", new Extent(0, image.size())).stream()
                        .mapToLong(Extent::length)
                        .sum();
            }
        } catch (FabricException e) {
            // The image is closed, or its I/O fails too and reports the error. The last result stays.
        }
    }

    /** Starts a {@link StoreOp.Action#MAP}. If the query fails, the range is reported as allocated. */
    void map(StoreOp op) {
        Extent range = new Extent(op.position(), Math.min(op.bytes(), MAX_QUERY_BYTES));
        CompletableFuture<?> _ = CompletableFuture.supplyAsync(() -> image.changedObjects("", range), queries)
                .exceptionally(_ -> List.of(range))
                .thenAcceptAsync(
                        allocated -> {
                            long firstData = allocated.isEmpty()
                                    ? range.end()
                                    : allocated.getFirst().offset();
                            boolean hole = firstData > range.offset();
                            op.setRun(
                                    hole
                                            ? firstData - range.offset()
                                            : allocated.getFirst().length(),
                                    hole);
                            op.finish(0);
                        },
                        op.context().poller());
    }
}
