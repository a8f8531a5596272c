package io.blockwire.target.ceph;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.ceph.RbdQueue;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;

/** An image or snapshot in Ceph. With no cache, a write is durable when it ends. */
public final class RbdStore implements Store {
    /** The operations that each poller has under way on one image. */
    private static final int DEPTH = 128;

    /** One discard or zeroing covers at most this much, since librbd starts on all of its objects at once. */
    private static final long STRIDE = 128L << 20;

    private final RbdImage image;
    private final WriteOwnership ownership;
    private final Resource claim;

    /** {@code claim} is closed with the store, and closes the image. */
    public RbdStore(RbdImage image, WriteOwnership ownership, Resource claim) {
        this.image = image;
        this.ownership = ownership;
        this.claim = claim;
    }

    /** The write guard that the image's volume must be given. */
    public WriteOwnership ownership() {
        return ownership;
    }

    @Override
    public int queueDepth(DiskContext context) {
        return DEPTH;
    }

    @Override
    public Condition condition() {
        return new Condition(false, false, image.size());
    }

    /** In whole blocks. Anyone may have resized it. It does not block. */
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
                if (ownership.isOurs()) {
                    transfer(op, DiskOp.Kind.SYNC);
                } else {
                    op.finish(0); // it has written nothing, and a flush might take the image's lock
                }
            }
            case DISCARD -> stride(op, DiskOp.Kind.DISCARD);
            case ZERO -> stride(op, DiskOp.Kind.ZERO_RANGE);
            case ZERO_SPARSE -> stride(op, DiskOp.Kind.PUNCH_HOLE);
            case MAP -> op.finish(0);
        }
    }

    private void transfer(StoreOp op, DiskOp.Kind kind) {
        op.context().rbd().submit(image, op.set(kind, 0, op.position(), op.bytes(), op.chain(), 0));
    }

    private void stride(StoreOp op, DiskOp.Kind kind) {
        long at = op.position() + op.progress();
        op.context()
                .rbd()
                .submit(
                        image,
                        op.set(kind, 0, at, Math.min(op.bytes() - op.progress(), STRIDE - at % STRIDE), null, 0));
    }

    @Override
    public void resume(StoreOp op, long result) {
        if (result < 0) {
            // A client that has been fenced fails in several ways.
            op.finish(ownership.lease().isValid() ? (int) -result : Errno.ESHUTDOWN);
        } else if (op.advance(result) && op.action() != StoreOp.Action.COMPARE_AND_WRITE) {
            stride(op, op.kind());
        } else {
            op.finish(0);
        }
    }

    @Override
    public boolean comparesAndWrites(long bytes) {
        return bytes == RbdQueue.SECTOR;
    }

    /** Ceph skips the parts of a discard that would free nothing. */
    @Override
    public boolean discardZeroes() {
        return false;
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
        claim.close();
    }
}
