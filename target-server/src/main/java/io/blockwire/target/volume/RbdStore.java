package io.blockwire.target.volume;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.ceph.RbdQueue;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;

/** An image or snapshot in Ceph. With no cache, a write is durable when it ends. */
public final class RbdStore implements Store {
    /** The operations that each poller has under way on one image. */
    static final int DEPTH = 128;

    /** One discard or zeroing covers at most this much, since librbd starts on all of its objects at once. */
    private static final long STRIDE = 128L << 20;

    private final RbdImage image;
    private final Tenure tenure;
    private final Resource claim;

    /** {@code claim} is closed with the store, and closes the image. */
    public RbdStore(RbdImage image, Tenure tenure, Resource claim) {
        this.image = image;
        this.tenure = tenure;
        this.claim = claim;
    }

    @Override
    public Tenure tenure() {
        return tenure;
    }

    /** In whole blocks. Anyone may have resized it. It does not block. */
    public long size(int blockSize) {
        return image.size() / blockSize * blockSize;
    }

    @Override
    public void start(Step step) {
        switch (step.action) {
            case READ -> transfer(step, DiskOp.Kind.READ);
            case WRITE -> transfer(step, DiskOp.Kind.WRITE);
            case COMPARE_AND_WRITE ->
                step.rbd()
                        .submit(
                                image,
                                step.set(DiskOp.Kind.WRITE, 0, step.position, step.bytes, step.data, 0),
                                step.expected);
            case SYNC -> {
                if (tenure.isOurs()) {
                    transfer(step, DiskOp.Kind.SYNC);
                } else {
                    step.finish(0); // it has written nothing, and a flush might take the image's lock
                }
            }
            case DISCARD -> stride(step, DiskOp.Kind.DISCARD);
            case ZERO -> stride(step, DiskOp.Kind.ZERO_RANGE);
            case ZERO_SPARSE -> stride(step, DiskOp.Kind.PUNCH_HOLE);
            case MAP -> step.finish(0);
        }
    }

    private void transfer(Step step, DiskOp.Kind kind) {
        step.rbd().submit(image, step.set(kind, 0, step.position, step.bytes, step.data, 0));
    }

    private void stride(Step step, DiskOp.Kind kind) {
        long at = step.position + step.progress;
        step.rbd()
                .submit(
                        image,
                        step.set(kind, 0, at, Math.min(step.bytes - step.progress, STRIDE - at % STRIDE), null, 0));
    }

    @Override
    public void resume(Step step, long result) {
        if (result < 0) {
            // A client that has been fenced fails in several ways.
            step.finish(tenure.lease().isValid() ? (int) -result : Errno.ESHUTDOWN);
        } else if ((step.progress += result) < step.bytes && step.action != Step.Action.COMPARE_AND_WRITE) {
            stride(step, step.kind());
        } else {
            step.finish(0);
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
