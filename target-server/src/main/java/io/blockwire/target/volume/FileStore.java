package io.blockwire.target.volume;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;

/** A plain raw image, or a block device. */
public final class FileStore implements Store {
    private static final int MAX_RETRIES = 8;

    private final DiskFile file;
    private final Resource claim;
    private final boolean device;
    private final boolean direct;
    private final boolean holes;

    /** {@code claim} is closed with the store, and closes the file. */
    public FileStore(DiskFile file, int blockSize, Resource claim) {
        this.file = file;
        this.claim = claim;
        device = file.info().isDevice();
        direct = file.useDirectIo(blockSize);
        holes = file.punchesHoles();
    }

    public DiskFile file() {
        return file;
    }

    public boolean isDirect() {
        return direct;
    }

    @Override
    public void start(Step step) {
        switch (step.action) {
            case READ -> submit(step, DiskOp.Kind.READ);
            case WRITE -> submit(step, DiskOp.Kind.WRITE);
            case SYNC -> submit(step, DiskOp.Kind.SYNC);
            case DISCARD -> submit(step, device ? DiskOp.Kind.DISCARD : DiskOp.Kind.PUNCH_HOLE);
            case ZERO -> submit(step, DiskOp.Kind.ZERO_RANGE);
            // On a device this mode zeroes too, and fails unless the device can do so by itself.
            case ZERO_SPARSE -> submit(step, DiskOp.Kind.PUNCH_HOLE);
            case COMPARE_AND_WRITE -> step.finish(Errno.EOPNOTSUPP);
            case MAP -> {
                if (device) {
                    step.finish(0);
                } else {
                    submit(step, DiskOp.Kind.SEEK_DATA);
                }
            }
        }
    }

    private void submit(Step step, DiskOp.Kind kind) {
        long at = step.position + step.progress;
        long left = step.bytes - step.progress;
        if (kind == DiskOp.Kind.WRITE && step.data == null) {
            step.set(kind, file.fd(), at, Math.min(left, Zeroes.SEGMENT.length()), Zeroes.SEGMENT, 0);
        } else {
            step.set(kind, file.fd(), at, left, step.data, (int) step.progress);
        }
        // A file system may wait for its journal or its block maps, which on a stalled disk would stop the poller.
        step.setDetached(!device);
        step.submit();
    }

    @Override
    public void resume(Step step, long result) {
        DiskOp.Kind kind = step.kind();
        boolean transfer = kind == DiskOp.Kind.READ || kind == DiskOp.Kind.WRITE;
        int errno = result < 0 ? (int) -result : 0;
        if (step.action == Step.Action.MAP) {
            map(step, result);
        } else if ((errno == Errno.EINTR || errno == Errno.EAGAIN) && step.retries++ < MAX_RETRIES) {
            submit(step, kind);
        } else if (!transfer && kind != DiskOp.Kind.SYNC && (errno == Errno.EOPNOTSUPP || errno == Errno.EINVAL)) {
            tryAnotherWay(step);
        } else if (errno != 0 || !transfer) {
            step.finish(errno);
        } else if (result == 0) {
            step.finish(Errno.EIO); // the file was cut short behind our back
        } else if ((step.progress += result) < step.bytes) {
            submit(step, kind);
        } else {
            step.finish(0);
        }
    }

    private void map(Step step, long found) {
        boolean soughtData = step.kind() == DiskOp.Kind.SEEK_DATA;
        if (soughtData && found == step.position) {
            submit(step, DiskOp.Kind.SEEK_HOLE);
            return;
        }
        step.hole = soughtData && (found > step.position || found == -Errno.ENXIO);
        step.bytes = found > step.position ? Math.min(step.bytes, found - step.position) : step.bytes;
        step.finish(0);
    }

    private void tryAnotherWay(Step step) {
        boolean firstWay = (step.kind() == DiskOp.Kind.ZERO_RANGE) == (step.action == Step.Action.ZERO);
        if (step.action == Step.Action.DISCARD && !holes) {
            step.finish(0); // it is only advice
        } else if (firstWay) {
            submit(step, step.kind() == DiskOp.Kind.ZERO_RANGE ? DiskOp.Kind.PUNCH_HOLE : DiskOp.Kind.ZERO_RANGE);
        } else {
            submit(step, DiskOp.Kind.WRITE);
        }
    }

    @Override
    public boolean discardZeroes() {
        return holes;
    }

    @Override
    public boolean hasCache() {
        return !file.isReadOnly();
    }

    @Override
    public boolean isWritable() {
        return !file.isReadOnly();
    }

    @Override
    public boolean extendTo(long size) {
        return file.extendTo(size);
    }

    @Override
    public void syncSize() {
        file.syncAside();
    }

    @Override
    public void sync() {
        if (hasCache()) {
            file.sync();
        }
    }

    @Override
    public void close() {
        claim.close();
    }
}
