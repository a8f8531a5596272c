package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** System calls that apply to any file descriptor: open, read, write, fcntl and close. Stateless. */
public final class FileDescriptors {
    private static final MemorySegment READ = libc_h.read$address();
    private static final MemorySegment WRITE = libc_h.write$address();
    private static final MemorySegment CLOSE = libc_h.close$address();
    private static final NativeFunction FCNTL = NativeFunction.of(
            "fcntl", libc_h.fcntl.address(), libc_h.fcntl.BASE_DESC.appendArgumentLayouts(libc_h.C_INT));

    private static final NativeFunction OPEN =
            NativeFunction.of("open", libc_h.open.address(), libc_h.open.BASE_DESC.appendArgumentLayouts(libc_h.C_INT));

    private FileDescriptors() {}

    /** Opens a file with O_CLOEXEC added to {@code flags}, and returns the file descriptor. */
    public static int open(Path path, int flags, int mode) {
        try (Arena arena = Arena.ofConfined()) {
            return (int) OPEN.checked(arena.allocateFrom(path.toString()).address(), flags | libc_h.O_CLOEXEC(), mode);
        }
    }

    public static void makeNonBlocking(int fd) {
        FCNTL.checked(fd, libc_h.F_SETFL(), FCNTL.checked(fd, libc_h.F_GETFL(), 0) | libc_h.O_NONBLOCK());
    }

    /** Closes {@code fd} and ignores errors, because Linux frees the descriptor even when close(2) fails. */
    public static void close(int fd) {
        long _ = LibcCalls.plain(CLOSE, fd, 0, 0, 0, 0);
    }

    static long read(int fd, long address, long length) {
        return LibcCalls.plain(READ, fd, address, length, 0, 0);
    }

    static long write(int fd, long address, long length) {
        return LibcCalls.plain(WRITE, fd, address, length, 0, 0);
    }
}
