package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Resource;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;

/**
 * An eventfd(2), used to wake a thread that sleeps in epoll or poll. Any thread may call {@link #signal}, but no thread
 * may do so after {@link #close}.
 */
public final class EventFd implements Resource {
    private static final NativeFunction EVENTFD =
            NativeFunction.of("eventfd", libc_h.eventfd$address(), libc_h.eventfd$descriptor());
    private static final long ONE =
            Arena.global().allocateFrom(ValueLayout.JAVA_LONG, 1).address();
    /**
     * The address that {@link #clear} reads the counter into. The value is never used, so all instances and threads
     * share this one address.
     */
    private static final long SINK =
            Arena.global().allocate(ValueLayout.JAVA_LONG).address();

    private final int fd = (int) EVENTFD.checked(0, libc_h.EFD_CLOEXEC() | libc_h.EFD_NONBLOCK());

    public int fd() {
        return fd;
    }

    public void signal() {
        FileDescriptors.write(fd, ONE, Long.BYTES);
    }

    public void clear() {
        FileDescriptors.read(fd, SINK, Long.BYTES);
    }

    @Override
    public void close() {
        FileDescriptors.close(fd);
    }
}
