package io.blockwire.fabric.disk;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.libc.flock;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.statx;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Abi;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FileDescriptors;
import io.blockwire.fabric.linux.Inotify;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.NativeFunction;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A file or block device that this process has opened exclusively. Thread-safe, and any method may block.
 * {@link #close} leaves the file descriptor open until all calls in progress have returned, so a stalled call cannot
 * act on another file that has reused the descriptor's number.
 */
public final class DiskFile implements Resource {
    /** Mode 0600, for a file that is created. */
    private static final int OWNER_ONLY = 0b110_000_000;

    /** The unit of {@code stx_blocks}. */
    private static final int STAT_BLOCK_BYTES = 512;

    private final Path path;
    private final int fd;
    private final boolean readOnly;
    private final Object growLock = new Object();

    /** The reference count of the file descriptor: one for each call in progress, plus one until {@link #close}. */
    private int references = 1;

    private boolean closed;

    /**
     * The attributes that other processes can change while the file is open.
     *
     * @param length the size in bytes
     * @param unlinked whether the file's last name has been removed, so that its data is lost when it is closed
     * @param allocated the bytes that a file takes in its file system, including those that it shares with other
     *     files; -1 for a block device
     */
    public record FileState(long length, boolean unlinked, long allocated) {}

    private DiskFile(Path path, int flags) {
        this.path = path;
        readOnly = (flags & libc_h.O_RDWR()) == 0;
        try {
            fd = FileDescriptors.open(path, flags, OWNER_ONLY);
        } catch (FabricException e) {
            throw failure((flags & libc_h.O_CREAT()) != 0 ? "cannot create" : "cannot open", path, e.errno());
        }
    }

    /**
     * Opens and locks the file or device that {@code info} describes. If the file or device is in use, the exception
     * says by what.
     */
    public static DiskFile open(Path path, DiskInfo info, boolean readOnly) {
        int flags = (readOnly ? libc_h.O_RDONLY() : libc_h.O_RDWR()) | (info.isDevice() ? libc_h.O_EXCL() : 0);
        if (info.isDevice()
                && !readOnly
                && Platform.read(DiskInfo.sysfs(info.device()).resolve("ro")).equals(Optional.of("1"))) {
            throw failure("cannot open", path, Errno.EROFS);
        }
        try (Closer undo = new Closer()) {
            DiskFile file = undo.add(new DiskFile(path, flags));
            if (!info.isDevice() && (DiskHolders.inKernel(path, info).isPresent() || !file.lock())) {
                throw failure("cannot lock", path, Errno.EBUSY);
            }
            Closer _ = undo.transfer();
            return file;
        } catch (FabricException e) {
            if (e.errno() != Errno.EBUSY && e.errno() != Errno.ETXTBSY) {
                throw e;
            }
            throw new FabricException(
                    SafeText.quoted(path.toString()) + " is in use by " + DiskHolders.describe(path, info)
                            + "; release it there first",
                    Errno.EBUSY);
        }
    }

    /** Opens a file that nobody writes, such as a snapshot, for reading. It takes no lock, so readers can share it. */
    public static DiskFile openUnlocked(Path path) {
        return new DiskFile(path, libc_h.O_RDONLY());
    }

    /** Creates and locks a sparse file in an existing folder, and syncs both the file and the folder. */
    public static DiskFile create(Path path, long size) {
        try (Closer undo = new Closer()) {
            DiskFile file = undo.add(new DiskFile(path, libc_h.O_RDWR() | libc_h.O_CREAT() | libc_h.O_EXCL()));
            if (!file.lock()) {
                throw failure("cannot lock", path, Errno.EBUSY);
            }
            undo.defer(file::delete);
            file.extendTo(size);
            file.sync();
            syncFolder(requireNonNull(path.getParent()));
            Closer _ = undo.transfer();
            return file;
        }
    }

    /** Makes the creation, renaming and deletion of a folder's files durable. */
    public static void syncFolder(Path path) {
        try (DiskFile folder = openUnlocked(path)) {
            folder.sync();
        }
    }

    static FabricException failure(String action, Path path, int errno) {
        String remedy = errno == Errno.EROFS ? "; serve it read-only" : "";
        return new FabricException(
                action + " " + SafeText.quoted(path.toString()) + ": " + Errno.text(errno) + remedy, errno);
    }

    /**
     * Locks the file with both kinds of advisory lock: QEMU and others check for fcntl locks, while flock(1) checks for
     * flock locks. Returns false if another process holds a conflicting lock.
     */
    private boolean lock() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment wholeFile = flock.allocate(arena);
            flock.l_type(wholeFile, (short) (readOnly ? libc_h.F_RDLCK() : libc_h.F_WRLCK()));
            return !isLockConflict(DiskSyscalls.FLOCK.call(fd, libc_h.LOCK_EX() | libc_h.LOCK_NB()))
                    && !isLockConflict(DiskSyscalls.FCNTL.call(fd, libc_h.F_OFD_SETLK(), wholeFile.address()));
        }
    }

    /** Returns whether a lock call failed on a conflicting lock. Other errors mean the file system lacks such locks. */
    private static boolean isLockConflict(NativeFunction.Result result) {
        return result.value() != 0 && (result.errno() == Errno.EAGAIN || result.errno() == Errno.EACCES);
    }

    /** Keeps the file descriptor open until the returned resource is closed. Throws if the file is already closed. */
    synchronized Resource retain() {
        if (closed) {
            throw failure("cannot use", path, libc_h.EBADF());
        }
        references++;
        return this::release;
    }

    private void release() {
        synchronized (this) {
            if (--references > 0) {
                return;
            }
        }
        FileDescriptors.close(fd);
    }

    NativeFunction.Result call(NativeFunction function, long... arguments) {
        try (Resource _ = retain()) {
            return function.call(arguments);
        }
    }

    /** Returns the file descriptor. All I/O on the descriptor must have completed before {@link #close}. */
    public int fd() {
        return fd;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    public DiskInfo info() {
        try (Resource _ = retain()) {
            return DiskInfo.of(fd, path);
        }
    }

    /**
     * Returns the file's current size, and whether it has been unlinked. This is cheaper than {@link #info}: it makes
     * at most two system calls.
     */
    public FileState state() {
        try (Resource _ = retain();
                Arena arena = Arena.ofConfined()) {
            MemorySegment stat = DiskInfo.stat(arena, fd, path);
            boolean regular = (statx.stx_mode(stat) & libc_h.S_IFMT()) == libc_h.S_IFREG();
            return regular
                    ? new FileState(
                            statx.stx_size(stat), statx.stx_nlink(stat) == 0, statx.stx_blocks(stat) * STAT_BLOCK_BYTES)
                    : new FileState(DiskSyscalls.LSEEK.checked(fd, 0, libc_h.SEEK_END()), false, -1);
        }
    }

    /** Returns a path under /proc through which other processes can read the file, even after it has been unlinked. */
    public Path procPath() {
        return Path.of("/proc/" + ProcessHandle.current().pid() + "/fd/" + fd);
    }

    /** Has {@code inotify} report the next change to this file, under any of its names. Returns the watch's id. */
    public int watchOnce(Inotify inotify) {
        try (Resource _ = retain()) {
            return inotify.watchOnce(Path.of("/proc/self/fd/" + fd));
        }
    }

    /**
     * Returns the image format that the first bytes indicate, or empty if the data is raw or cannot be read. Call this
     * before {@link #useDirectIo}, because this method's read is not aligned for direct I/O.
     */
    public Optional<ImageFormat> detectImageFormat() {
        try (Resource _ = retain();
                Arena arena = Arena.ofConfined()) {
            MemorySegment head = arena.allocate(ImageFormat.HEAD_BYTES);
            long count = DiskSyscalls.read(fd, head, 0);
            return ImageFormat.of(head.asSlice(0, Math.max(0, count)));
        }
    }

    /**
     * Turns on O_DIRECT if {@code blockSize} meets the alignment that direct I/O needs. Returns whether O_DIRECT was
     * turned on.
     */
    public boolean useDirectIo(int blockSize) {
        int alignment = info().directAlignment();
        long flags = DiskSyscalls.FCNTL.checked(fd, libc_h.F_GETFL(), 0)
                | Abi.current().oDirect();
        return alignment > 0
                && alignment <= blockSize
                && DiskSyscalls.FCNTL.call(fd, libc_h.F_SETFL(), flags).value() == 0;
    }

    /** Returns whether this is a writable file whose file system can punch holes. It tests by punching past the end. */
    public boolean canPunchHoles() {
        DiskInfo info = info();
        return !info.isDevice() && !readOnly && punchHole(info.size(), Memory.PAGE);
    }

    /** Throws if the file system cannot hold a file of {@code size} bytes. The file is not changed. */
    public void checkLength(long size) {
        if (call(DiskSyscalls.LSEEK, fd, size, libc_h.SEEK_SET()).value() < 0) {
            throw failure("cannot grow", path, Errno.EFBIG);
        }
    }

    /**
     * Grows the file to at least {@code size} bytes, and returns whether it had to grow. A file that is open read-only
     * is briefly reopened for writing. Calls are serialised, because ftruncate would shrink a file that a concurrent
     * call has grown further.
     */
    public boolean extendTo(long size) {
        synchronized (growLock) {
            if (info().size() >= size) {
                return false;
            }
            try (DiskFile reopened = readOnly ? reopen(libc_h.O_RDWR()) : null) {
                NativeFunction.Result result = call(DiskSyscalls.FTRUNCATE, reopened == null ? fd : reopened.fd, size);
                if (result.value() != 0) {
                    throw failure("cannot grow", path, result.errno());
                }
            }
            return true;
        }
    }

    private DiskFile reopen(int flags) {
        try (Resource _ = retain()) {
            return new DiskFile(Path.of("/proc/self/fd/" + fd), flags);
        }
    }

    /**
     * Returns the first offset at or after {@code position} that is not in a hole, or {@code Long.MAX_VALUE} if there
     * is none. Returns {@code position} if the file system cannot tell.
     */
    public long nextData(long position) {
        NativeFunction.Result result = call(DiskSyscalls.LSEEK, fd, position, libc_h.SEEK_DATA());
        return result.value() >= 0 ? result.value() : result.errno() == libc_h.ENXIO() ? Long.MAX_VALUE : position;
    }

    /** Deallocates a range, which then reads as zeroes. Returns false if the file system or device cannot do that. */
    public boolean punchHole(long position, long length) {
        int mode = libc_h.FALLOC_FL_PUNCH_HOLE() | libc_h.FALLOC_FL_KEEP_SIZE();
        return call(DiskSyscalls.FALLOCATE, fd, mode, position, length).value() == 0;
    }

    /**
     * Syncs the file through a newly opened file descriptor. Linux reports a writeback error only once to each open
     * file. Using a new descriptor therefore leaves the error for a later sync on the main descriptor to report.
     */
    public void syncThroughNewFd() {
        try (DiskFile reopened = reopen(libc_h.O_RDONLY())) {
            sync(reopened.fd);
        }
    }

    public void sync() {
        sync(fd);
    }

    private void sync(int descriptor) {
        NativeFunction.Result result = call(DiskSyscalls.FDATASYNC, descriptor);
        if (result.value() != 0) {
            throw failure("cannot sync", path, result.errno());
        }
    }

    /** Deletes a file that {@link #create} made, unless its path now refers to another file. */
    public void delete() {
        try {
            if (Files.isSameFile(path, Path.of("/proc/self/fd/" + fd))) {
                Files.delete(path);
            }
        } catch (IOException e) {
            // The file is already deleted, or remains as an empty sparse file.
        }
    }

    @Override
    public void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
        }
        release();
    }
}
