package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/** System calls that apply to any file descriptor: open, read, write, fcntl and close. Stateless. */
public final class FileDescriptors {
    private static final MethodHandle READ = Downcalls.plain(libc_h.read$address(), libc_h.read$descriptor());
    private static final MethodHandle WRITE = Downcalls.plain(libc_h.write$address(), libc_h.write$descriptor());
    private static final MethodHandle CLOSE = Downcalls.plain(libc_h.close$address(), libc_h.close$descriptor());
    private static final NativeFunction FCNTL = NativeFunction.of(
            "fcntl",
            libc_h.fcntl.address(),
            libc_h.fcntl.makeInvoker(libc_h.C_INT).descriptor());

    private static final NativeFunction OPEN = NativeFunction.of(
            "open", libc_h.open.address(), libc_h.open.makeInvoker(libc_h.C_INT).descriptor());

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
        try {
            int _ = (int) CLOSE.invokeExact(fd);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }

    static long read(int fd, long address, long length) {
        try {
            return (long) READ.invokeExact(fd, address, length);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }

    static long write(int fd, long address, long length) {
        try {
            return (long) WRITE.invokeExact(fd, address, length);
        } catch (Throwable e) {
            throw Downcalls.unexpected(e);
        }
    }
}
