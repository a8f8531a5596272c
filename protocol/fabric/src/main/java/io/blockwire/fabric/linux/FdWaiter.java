package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.pollfd;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A poll(2) wait on one file descriptor and an optional wake-up descriptor. Waiting allocates nothing. One thread owns
 * each instance.
 */
public final class FdWaiter {
    public static final int NO_FD = -1;

    private static final long SIZE = pollfd.sizeof();
    private static final MemorySegment POLL = libc_h.poll$address();
    private static final long FD = pollfd.fd$offset();
    private static final long REVENTS = pollfd.revents$offset();
    private static final long EVENTS = pollfd.events$offset();

    private final MemorySegment pollFds = pollfd.allocateArray(2, Arena.ofAuto());

    /** Waits for up to {@code timeoutMs}. Returns whether {@code fd} became readable or reported an error. */
    public boolean awaitReadable(int fd, int timeoutMs) {
        return await(fd, false, timeoutMs);
    }

    /** Waits like {@link #awaitReadable}. With {@code orWritable}, also returns true when {@code fd} is writable. */
    public boolean await(int fd, boolean orWritable, int timeoutMs) {
        return await(fd, orWritable, NO_FD, timeoutMs);
    }

    /**
     * Waits for {@code fd} like the overload without {@code wakeFd}, but also ends the wait when {@code wakeFd} is
     * readable. The result still says only whether {@code fd} is ready.
     */
    public boolean await(int fd, boolean orWritable, int wakeFd, int timeoutMs) {
        pollFds.set(ValueLayout.JAVA_INT, SIZE + FD, wakeFd);
        pollFds.set(ValueLayout.JAVA_SHORT, SIZE + EVENTS, (short) libc_h.POLLIN());
        pollFds.set(ValueLayout.JAVA_INT, FD, fd);
        pollFds.set(ValueLayout.JAVA_SHORT, EVENTS, (short) (libc_h.POLLIN() | (orWritable ? libc_h.POLLOUT() : 0)));
        return (int) LibcCalls.plain(POLL, pollFds.address(), 2, timeoutMs, 0, 0) > 0
                && pollFds.get(ValueLayout.JAVA_SHORT, REVENTS) != 0;
    }
}
