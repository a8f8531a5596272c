package io.blockwire.target.ceph;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.ceph.RbdQueue;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;
import java.util.List;

/**
 * A store on an RBD image or snapshot. librbd's cache is off, so a write is durable when it completes. The store is
 * thread-safe: each poller submits its operations through its own {@link RbdQueue}.
 */
public final class RbdStore implements Store {
    /** The most operations that one poller has in flight on one image. */
    private static final int QUEUE_DEPTH = 128;

    /**
     * A discard or zeroing is split into pieces of this size, since librbd starts on all objects of a piece at once.
     */
    private static final long MAX_PIECE_BYTES = 128L << 20;

    private final RbdImage image;
    private final WriteOwnership ownership;
    private final RbdAllocation allocation;
    private final boolean managed;
    private final Resource resources;

    /**
     * Closing the store closes {@code resources}, which must close the image.
     *
     * @param managed whether the image is a managed volume's. Only Blockwire resizes such an image. Its discards zero
     *     the range, as those of a file do, because the volume may have been a file when its hosts attached it
     */
    RbdStore(RbdImage image, WriteOwnership ownership, RbdAllocation allocation, boolean managed, Resource resources) {
        this.allocation = allocation;
        this.managed = managed;
        this.image = image;
        this.ownership = ownership;
        this.resources = resources;
    }

    /** Returns the guard that decides when this gateway may write the image. The image's volume must be given it. */
    public WriteOwnership ownership() {
        return ownership;
    }

    @Override
    public int queueDepth(DiskContext context) {
        return QUEUE_DEPTH;
    }

    @Override
    public Condition condition() {
        return managed ? Condition.INTACT : new Condition(false, false, image.size());
    }

    @Override
    public long allocatedBytes() {
        return allocation.bytes();
    }

    @Override
    public void measureAllocation() {
        if (ownership.lease().isValid()) {
            allocation.measure();
        }
    }

    /** See {@link RbdImage#changedObjects}. It may block. */
    public List<Extent> changedObjects(String since, Extent range) {
        return image.changedObjects(since, range);
    }

    /**
     * Returns the image's size in bytes, rounded down to whole blocks. Another program may have resized the image. This
     * method does not block.
     */
    public long size(int blockSize) {
        return image.size() / blockSize * blockSize;
    }

    @Override
    public void start(StoreOp op) {
        switch (op.action()) {
            case READ -> transfer(op, DiskOp.Kind.READ);
            case WRITE -> transfer(op, DiskOp.Kind.WRITE);
            case COMPARE_AND_WRITE ->
                op.context()
                        .rbd()
                        .submit(
                                image,
                                op.set(DiskOp.Kind.WRITE, 0, op.position(), op.bytes(), op.chain(), 0),
                                op.expected());
            case SYNC -> {
                if (ownership.isOwner()) {
                    transfer(op, DiskOp.Kind.SYNC);
                } else {
                    op.finish(0); // a non-owner has no writes to flush, and a flush might take the image's lock
                }
            }
            case DISCARD -> submitNextPiece(op, managed ? DiskOp.Kind.PUNCH_HOLE : DiskOp.Kind.DISCARD);
            case ZERO -> submitNextPiece(op, DiskOp.Kind.ZERO_RANGE);
            case ZERO_SPARSE -> submitNextPiece(op, DiskOp.Kind.PUNCH_HOLE);
            case MAP -> allocation.map(op);
        }
    }

    private void transfer(StoreOp op, DiskOp.Kind kind) {
        op.context().rbd().submit(image, op.set(kind, 0, op.position(), op.bytes(), op.chain(), 0));
    }

    /** Submits the rest of a discard or zeroing, up to the next multiple of {@link #MAX_PIECE_BYTES}. */
    private void submitNextPiece(StoreOp op, DiskOp.Kind kind) {
        long at = op.position() + op.progress();
        op.context()
                .rbd()
                .submit(
                        image,
                        op.set(
                                kind,
                                0,
                                at,
                                Math.min(op.bytes() - op.progress(), MAX_PIECE_BYTES - at % MAX_PIECE_BYTES),
                                null,
                                0));
    }

    @Override
    public void resume(StoreOp op, long result) {
        if (result < 0) {
            // A fenced (blocklisted) Ceph client gets various errors, so the errno does not show fencing. Any error
            // counts as fencing while this gateway's lease is not valid.
            op.finish(ownership.lease().isValid() ? (int) -result : Errno.ESHUTDOWN);
        } else if (op.advance(result) && op.action() != StoreOp.Action.COMPARE_AND_WRITE) {
            submitNextPiece(op, op.kind());
        } else {
            op.finish(0);
        }
    }

    @Override
    public boolean comparesAndWrites(long bytes) {
        return bytes == RbdQueue.SECTOR;
    }

    /** Ceph's own discard skips the parts that would free nothing, and those parts keep their old data. */
    @Override
    public boolean discardZeroes() {
        return managed;
    }

    @Override
    public boolean reportsCache() {
        return managed;
    }

    @Override
    public boolean isWritable() {
        return !image.isSnapshot();
    }

    @Override
    public boolean extendTo(long size) {
        return size > image.size() && image.extendTo(size);
    }

    @Override
    public void close() {
        resources.close();
    }
}
