package io.blockwire.target.volume;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;

/**
 * A plain raw image, or a block device. Pollers do its I/O.
 *
 * <p>Another program may truncate an image. A write past the new end would grow it again, and the lost blocks before
 * that write would read as zeroes. So the length is checked after every step, and also before a write of the
 * last block, which would leave no sign. Once it has been found short, every step fails.
 */
public final class FileStore implements Store {
    private static final int MAX_RETRIES = 8;

    private final DiskFile file;
    private final Resource claim;
    private final boolean device;
    private final boolean direct;
    private final boolean holes;
    private final String fileSystem;

    /** The length that it must have. */
    private volatile long length;

    private volatile boolean truncated;
    private volatile boolean unlinked;

    /** {@code claim} is closed with the store, and closes the file. */
    public FileStore(DiskFile file, int blockSize, Resource claim) {
        this.file = file;
        this.claim = claim;
        DiskInfo info = file.info();
        device = info.isDevice();
        fileSystem = device ? "" : info.device();
        length = info.size() / blockSize * blockSize;
        direct = file.useDirectIo(blockSize);
        holes = file.punchesHoles();
    }

    public DiskFile file() {
        return file;
    }

    public boolean isDirect() {
        return direct;
    }

    public boolean isDevice() {
        return device;
    }

    /** The same for all files of one file system, and for all devices. */
    public String fileSystem() {
        return fileSystem;
    }

    /** Whether it has ever been found shorter than the volume. */
    public boolean isTruncated() {
        return truncated;
    }

    /** Whether {@link #inspect} has found it deleted. */
    public boolean isUnlinked() {
        return unlinked;
    }

    /** Looks at its length and its links. It may block. */
    public void inspect() {
        long expected = length;
        try {
            DiskFile.Condition now = file.condition();
            unlinked = now.unlinked();
            if (now.length() < expected) {
                truncated = true;
            }
        } catch (FabricException e) {
            // It has been closed, or its file system has failed, which its I/O reports.
        }
    }

    /** For a poller. A device refuses what lies past its end by itself. */
    private void checkLength(DiskContext diskContext) {
        if (!device && diskContext.lengths.isShorter(file, length)) {
            truncated = true;
        }
    }

    @Override
    public void start(StoreOp op) {
        switch (op.action) {
            case READ -> submit(op, DiskOp.Kind.READ);
            case WRITE -> submit(op, DiskOp.Kind.WRITE);
            case SYNC -> submit(op, DiskOp.Kind.SYNC);
            case DISCARD -> submit(op, device ? DiskOp.Kind.DISCARD : DiskOp.Kind.PUNCH_HOLE);
            case ZERO -> submit(op, DiskOp.Kind.ZERO_RANGE);
            // On a device this mode zeroes too, and fails unless the device can do so by itself.
            case ZERO_SPARSE -> submit(op, DiskOp.Kind.PUNCH_HOLE);
            case COMPARE_AND_WRITE -> op.finish(Errno.EOPNOTSUPP);
            case MAP -> {
                if (device) {
                    op.finish(0);
                } else {
                    submit(op, DiskOp.Kind.SEEK_DATA);
                }
            }
        }
    }

    private void submit(StoreOp op, DiskOp.Kind kind) {
        long at = op.position + op.progress;
        long left = op.bytes - op.progress;
        if (kind == DiskOp.Kind.WRITE && at + left >= length) {
            checkLength(op.diskContext());
        }
        if (truncated) {
            op.finish(Errno.ESHUTDOWN);
            return;
        }
        if (kind == DiskOp.Kind.WRITE && op.data == null) {
            op.set(kind, file.fd(), at, Math.min(left, Zeroes.SEGMENT.length()), Zeroes.SEGMENT, 0);
        } else {
            op.set(kind, file.fd(), at, left, op.data, (int) op.progress);
        }
        // A file system may wait for its journal or its block maps, which on a stalled disk would stop the poller.
        op.setDetached(!device);
        op.submit();
    }

    @Override
    public void resume(StoreOp op, long result) {
        DiskOp.Kind kind = op.kind();
        boolean transfer = kind == DiskOp.Kind.READ || kind == DiskOp.Kind.WRITE;
        int errno = result < 0 ? (int) -result : 0;
        if (op.diskContext().isNewInBatch(this)) {
            checkLength(op.diskContext());
        }
        if (truncated && (transfer ? result > 0 : result >= 0 || op.action == StoreOp.Action.MAP)) {
            op.finish(Errno.ESHUTDOWN);
        } else if (op.action == StoreOp.Action.MAP) {
            map(op, result);
        } else if ((errno == Errno.EINTR || errno == Errno.EAGAIN) && op.retries++ < MAX_RETRIES) {
            submit(op, kind);
        } else if (!transfer && kind != DiskOp.Kind.SYNC && (errno == Errno.EOPNOTSUPP || errno == Errno.EINVAL)) {
            tryAnotherWay(op);
        } else if (errno != 0 || !transfer) {
            op.finish(errno);
        } else if (result == 0) {
            op.finish(Errno.EIO); // it lies past the end of the file
        } else if ((op.progress += result) < op.bytes) {
            submit(op, kind);
        } else {
            op.finish(0);
        }
    }

    private void map(StoreOp op, long found) {
        boolean soughtData = op.kind() == DiskOp.Kind.SEEK_DATA;
        if (soughtData && found == op.position) {
            submit(op, DiskOp.Kind.SEEK_HOLE);
            return;
        }
        op.hole = soughtData && (found > op.position || found == -Errno.ENXIO);
        op.bytes = found > op.position ? Math.min(op.bytes, found - op.position) : op.bytes;
        op.finish(0);
    }

    private void tryAnotherWay(StoreOp op) {
        boolean firstWay = (op.kind() == DiskOp.Kind.ZERO_RANGE) == (op.action == StoreOp.Action.ZERO);
        if (op.action == StoreOp.Action.DISCARD && !holes) {
            op.finish(0); // it is only advice
        } else if (firstWay) {
            submit(op, op.kind() == DiskOp.Kind.ZERO_RANGE ? DiskOp.Kind.PUNCH_HOLE : DiskOp.Kind.ZERO_RANGE);
        } else {
            submit(op, DiskOp.Kind.WRITE);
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
        inspect();
        if (truncated) {
            throw new FabricException("its image has been truncated");
        }
        return file.extendTo(size);
    }

    @Override
    public void setSize(long bytes) {
        length = bytes;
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
