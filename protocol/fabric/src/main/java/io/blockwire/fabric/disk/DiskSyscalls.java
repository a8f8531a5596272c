package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.linux.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** The blocking system calls on files and block devices. Stateless. */
final class DiskSyscalls {
    static final NativeFunction STATX = NativeFunction.of("statx", libc_h.statx$address(), libc_h.statx$descriptor());
    static final NativeFunction FLOCK = NativeFunction.of("flock", libc_h.flock$address(), libc_h.flock$descriptor());
    static final NativeFunction FCNTL = NativeFunction.of(
            "fcntl", libc_h.fcntl.address(), libc_h.fcntl.BASE_DESC.appendArgumentLayouts(libc_h.C_LONG));
    static final NativeFunction LSEEK = NativeFunction.of("lseek", libc_h.lseek$address(), libc_h.lseek$descriptor());
    static final NativeFunction FTRUNCATE =
            NativeFunction.of("ftruncate", libc_h.ftruncate$address(), libc_h.ftruncate$descriptor());
    static final NativeFunction FALLOCATE =
            NativeFunction.of("fallocate", libc_h.fallocate$address(), libc_h.fallocate$descriptor());
    static final NativeFunction FDATASYNC =
            NativeFunction.of("fdatasync", libc_h.fdatasync$address(), libc_h.fdatasync$descriptor());

    private static final NativeFunction MEMSET =
            NativeFunction.of("memset", libc_h.memset$address(), libc_h.memset$descriptor());
    private static final NativeFunction PREADV =
            NativeFunction.of("preadv", libc_h.preadv$address(), libc_h.preadv$descriptor());
    private static final NativeFunction PWRITEV =
            NativeFunction.of("pwritev", libc_h.pwritev$address(), libc_h.pwritev$descriptor());
    static final NativeFunction IOCTL = NativeFunction.of(
            "ioctl", libc_h.ioctl.address(), libc_h.ioctl.BASE_DESC.appendArgumentLayouts(libc_h.C_LONG));

    private DiskSyscalls() {}

    /** Reads into a buffer from a position in the file. Returns the number of bytes read, or -1. */
    static long read(int fd, MemorySegment into, long position) {
        try (Arena arena = Arena.ofConfined()) {
            long iovec = arena.allocateFrom(ValueLayout.JAVA_LONG, into.address(), into.byteSize())
                    .address();
            return PREADV.call(fd, iovec, 1, position).value();
        }
    }

    /** Runs an operation synchronously. Returns the result as io_uring would: the call's value, or a negated errno. */
    static long perform(DiskOp op) {
        try (Arena arena = Arena.ofConfined()) {
            long iovecs = arena.allocate(DiskOp.IOVEC_ARRAY_SIZE, Long.BYTES).address();
            NativeFunction.Result result = switch (op.kind()) {
                case READ -> PREADV.call(op.fd(), iovecs, op.writeIovecs(iovecs), op.offset());
                case WRITE -> PWRITEV.call(op.fd(), iovecs, op.writeIovecs(iovecs), op.offset());
                case SYNC -> FDATASYNC.call(op.fd());
                case PUNCH_HOLE, ZERO_RANGE -> FALLOCATE.call(op.fd(), op.fallocateMode(), op.offset(), op.length());
                case DISCARD ->
                    IOCTL.call(
                            op.fd(),
                            libc_h.BLKDISCARD(),
                            arena.allocateFrom(ValueLayout.JAVA_LONG, op.offset(), op.length())
                                    .address());
                case SEEK_DATA -> LSEEK.call(op.fd(), op.offset(), libc_h.SEEK_DATA());
                case SEEK_HOLE -> LSEEK.call(op.fd(), op.offset(), libc_h.SEEK_HOLE());
                case DROP_PAGES -> MemoryMapping.dropPages(op.offset(), op.length());
                case ZERO_MEMORY -> MEMSET.call(op.offset(), 0, op.length());
            };
            return result.value() < 0 ? -result.errno() : result.value();
        }
    }
}
