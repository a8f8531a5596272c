package io.blockwire.target.store;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.Optional;

/**
 * A store on a raw image file or a block device. Each poller submits its own operations to its own disk queue, which is
 * an io_uring where the kernel allows one. The store is thread-safe.
 *
 * <p>Another program may truncate an image. A write past the new end would extend the file again, and the lost blocks
 * below that write would read as zeroes. So the file's length is checked when I/O completes, once for each run of this
 * store's completions in an iteration of a poller's loop. It is also checked before a write of the last block, which
 * would restore the length and hide the truncation. Once the file has been found short, every operation fails.
 */
public final class FileStore implements Store {
    /** How many times a system call is repeated after EINTR or EAGAIN, before the host is told to retry. */
    private static final int MAX_RETRIES = 8;

    private final DiskFile file;
    private final Resource resources;
    private final boolean device;
    private final LocalDisk description;
    private final boolean punchesHoles;

    /** The volume's size in bytes. A shorter file has been truncated. */
    private volatile long length;

    private volatile boolean truncated;
    private volatile boolean unlinked;
    private volatile long allocated;

    /** Closing the store closes {@code resources}, which must close the file. */
    public FileStore(DiskFile file, int blockSize, Resource resources) {
        this.file = file;
        this.resources = resources;
        DiskInfo info = file.info();
        device = info.isDevice();
        length = info.size() / blockSize * blockSize;
        description = new LocalDisk(file, file.useDirectIo(blockSize), device, device ? "" : info.device());
        punchesHoles = file.canPunchHoles();
        allocated = file.state().allocated();
    }

    @Override
    public void start(StoreOp op) {
        switch (op.action()) {
            case READ -> submit(op, DiskOp.Kind.READ);
            case WRITE -> submit(op, DiskOp.Kind.WRITE);
            case SYNC -> submit(op, DiskOp.Kind.SYNC);
            case DISCARD -> submit(op, device ? DiskOp.Kind.DISCARD : DiskOp.Kind.PUNCH_HOLE);
            case ZERO -> submit(op, DiskOp.Kind.ZERO_RANGE);
            // On a block device, punching a hole zeroes the range, and fails unless the device can offload that.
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

    /** Submits the part of the range that is not done yet. A write without data buffers writes zeroes. */
    private void submit(StoreOp op, DiskOp.Kind kind) {
        long at = op.position() + op.progress();
        long left = op.bytes() - op.progress();
        if (kind == DiskOp.Kind.WRITE && at + left >= length) {
            checkLength(op.context());
        }
        if (truncated) {
            op.finish(Errno.ESHUTDOWN);
            return;
        }
        if (kind == DiskOp.Kind.WRITE && op.chain() == null) {
            op.set(kind, file.fd(), at, Math.min(left, Zeroes.SEGMENT.length()), Zeroes.SEGMENT, 0);
        } else {
            op.set(kind, file.fd(), at, left, op.chain(), (int) op.progress());
        }
        // For a file, make an io_uring kernel worker issue the request. Issuing it can wait for the file system's
        // journal or block maps, so a stalled disk would otherwise stop the poller.
        op.setForceAsync(!device);
        op.submit();
    }

    @Override
    public void resume(StoreOp op, long result) {
        DiskOp.Kind kind = op.kind();
        boolean transfer = kind == DiskOp.Kind.READ || kind == DiskOp.Kind.WRITE;
        int errno = result < 0 ? (int) -result : 0;
        if (op.context().isNewInBatch(this)) {
            checkLength(op.context());
        }
        if (truncated && (transfer ? result > 0 : result >= 0 || op.action() == StoreOp.Action.MAP)) {
            op.finish(Errno.ESHUTDOWN);
        } else if (op.action() == StoreOp.Action.MAP) {
            onSeekResult(op, result);
        } else if ((errno == Errno.EINTR || errno == Errno.EAGAIN) && op.mayRetry(MAX_RETRIES)) {
            submit(op, kind);
        } else if (!transfer && kind != DiskOp.Kind.SYNC && (errno == Errno.EOPNOTSUPP || errno == Errno.EINVAL)) {
            onUnsupported(op);
        } else if (errno != 0 || !transfer) {
            op.finish(errno);
        } else if (result == 0) {
            op.finish(Errno.EIO); // the range lies past the end of the file
        } else if (op.advance(result)) {
            submit(op, kind); // a short read or write
        } else {
            op.finish(0);
        }
    }

    /**
     * Sets {@link #truncated} if the file has shrunk. A block device needs no check: it fails I/O past its end, and a
     * write cannot extend it.
     */
    private void checkLength(DiskContext context) {
        if (!device && context.sizeProbe().isShorter(file, length)) {
            truncated = true;
        }
    }

    /**
     * Continues a query of which bytes are allocated, after a seek. SEEK_DATA finds the end of a hole. If the range
     * starts with data, SEEK_HOLE then finds the end of that data.
     */
    private void onSeekResult(StoreOp op, long found) {
        boolean soughtData = op.kind() == DiskOp.Kind.SEEK_DATA;
        if (soughtData && found == op.position()) {
            submit(op, DiskOp.Kind.SEEK_HOLE);
            return;
        }
        op.setRun(
                found > op.position() ? Math.min(op.bytes(), found - op.position()) : op.bytes(),
                soughtData && (found > op.position() || found == -Errno.ENXIO));
        op.finish(0);
    }

    /**
     * Falls back when the disk does not support a request to zero or discard. It first tries the other fallocate mode
     * (punch hole or zero range). If that is unsupported too, it writes zeroes.
     */
    private void onUnsupported(StoreOp op) {
        boolean firstMode = (op.kind() == DiskOp.Kind.ZERO_RANGE) == (op.action() == StoreOp.Action.ZERO);
        if (op.action() == StoreOp.Action.DISCARD && !punchesHoles) {
            op.finish(0); // a discard is only a hint, unless hosts have been told that it zeroes
        } else if (firstMode) {
            submit(op, op.kind() == DiskOp.Kind.ZERO_RANGE ? DiskOp.Kind.PUNCH_HOLE : DiskOp.Kind.ZERO_RANGE);
        } else {
            submit(op, DiskOp.Kind.WRITE);
        }
    }

    @Override
    public boolean discardZeroes() {
        return punchesHoles;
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
    public Optional<LocalDisk> describe() {
        return Optional.of(description);
    }

    @Override
    public void probe() {
        long expected = length;
        try {
            DiskFile.FileState now = file.state();
            unlinked = now.unlinked();
            allocated = now.allocated();
            if (now.length() < expected) {
                truncated = true;
            }
        } catch (FabricException e) {
            // The file has been closed, or its file system has failed. The store's I/O reports such a failure.
        }
    }

    @Override
    public Condition condition() {
        return new Condition(truncated, unlinked, 0);
    }

    @Override
    public long allocatedBytes() {
        return allocated;
    }

    @Override
    public void measureAllocation() {
        probe();
    }

    @Override
    public boolean extendTo(long size) {
        probe();
        if (truncated) {
            throw new TargetException(ErrorCode.STORE_CHANGED, "the volume's image file has been truncated");
        }
        return file.extendTo(size);
    }

    @Override
    public void setSize(long bytes) {
        length = bytes;
    }

    @Override
    public void syncSize() {
        file.syncThroughNewFd();
    }

    @Override
    public void sync() {
        if (hasCache()) {
            file.sync();
        }
    }

    @Override
    public void undoCreate() {
        file.delete();
    }

    @Override
    public void close() {
        resources.close();
    }
}
