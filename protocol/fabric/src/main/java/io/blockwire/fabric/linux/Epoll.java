package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Resource;
import java.lang.foreign.Arena;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.atomic.AtomicReferenceArray;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * An epoll(7) instance with a handler for each watched file descriptor. One thread polls. Any thread may add, change
 * and remove descriptors.
 */
@Contended
public final class Epoll implements Resource {
    private static final NativeFunction CREATE =
            NativeFunction.of("epoll_create1", libc_h.epoll_create1$address(), libc_h.epoll_create1$descriptor());
    private static final MemorySegment CONTROL = libc_h.epoll_ctl$address();
    private static final MemorySegment WAIT = libc_h.epoll_wait$address();
    private static final int MAX_EVENTS = 64;
    private static final GroupLayout EVENT = Abi.current().epollEvent();
    private static final long EVENT_SIZE = EVENT.byteSize();
    private static final long EVENTS = EVENT.byteOffset(PathElement.groupElement("events"));
    private static final long DATA = EVENT.byteOffset(PathElement.groupElement("data"));

    private final int epollFd = (int) CREATE.checked(libc_h.EPOLL_CLOEXEC());
    private final Arena arena = Arena.ofAuto();
    private final MemorySegment ready = arena.allocate(EVENT, MAX_EVENTS);
    private final MemorySegment controlEvent = arena.allocate(EVENT);
    private final MemorySegment callState = Downcalls.callState(arena);
    private volatile AtomicReferenceArray<@Nullable Runnable> handlers = new AtomicReferenceArray<>(0);

    /** The index in {@link #ready} of the event whose handler is running. */
    private int current;

    /**
     * Returns the epoll descriptor. It is readable while any watched descriptor is ready, so epoll sets can be nested.
     */
    public int fd() {
        return epollFd;
    }

    /**
     * Watches {@code fd}: {@link #poll} runs {@code handler} while the descriptor is readable. The handler must
     * tolerate spurious calls.
     */
    public synchronized void add(int fd, Runnable handler) {
        if (fd >= handlers.length()) {
            AtomicReferenceArray<@Nullable Runnable> larger = new AtomicReferenceArray<>(2 * fd + 1);
            for (int i = 0; i < handlers.length(); i++) {
                larger.set(i, handlers.get(i));
            }
            handlers = larger;
        }
        handlers.set(fd, handler);
        control(libc_h.EPOLL_CTL_ADD(), fd, libc_h.EPOLLIN());
    }

    /** Sets whether the handler of {@code fd} also runs while the descriptor is writable. */
    public synchronized void watchOutput(int fd, boolean watched) {
        control(libc_h.EPOLL_CTL_MOD(), fd, libc_h.EPOLLIN() | (watched ? libc_h.EPOLLOUT() : 0));
    }

    /**
     * Like {@link #watchOutput}, for a socket that is not being read: its handler does not run for input, but does run
     * once the peer has closed the connection. {@link #watchOutput} watches its input again.
     */
    public synchronized void ignoreInput(int fd, boolean watchOutput) {
        control(libc_h.EPOLL_CTL_MOD(), fd, libc_h.EPOLLRDHUP() | (watchOutput ? libc_h.EPOLLOUT() : 0));
    }

    /** Whether the socket whose handler is running has failed, or has been closed while its input was ignored. */
    public boolean isHungUp() {
        int events = ready.get(ValueLayout.JAVA_INT_UNALIGNED, current * EVENT_SIZE + EVENTS);
        return (events & (libc_h.EPOLLRDHUP() | libc_h.EPOLLHUP() | libc_h.EPOLLERR())) != 0;
    }

    /** Stops watching {@code fd}. Call this before closing the descriptor. */
    public synchronized void remove(int fd) {
        handlers.set(fd, null);
        control(libc_h.EPOLL_CTL_DEL(), fd, 0);
    }

    /**
     * Waits for up to {@code timeoutMs}, or without limit for -1, and runs the handlers of the ready descriptors.
     * Returns the number of ready descriptors.
     */
    public int poll(int timeoutMs) {
        int count = (int) LibcCalls.plain(WAIT, epollFd, ready.address(), MAX_EVENTS, timeoutMs, 0);
        for (int i = 0; i < count; i++) {
            Runnable handler = handlers.get(Memory.getInt(ready.address() + i * EVENT_SIZE + DATA));
            if (handler != null) {
                current = i;
                handler.run();
            }
        }
        return Math.max(count, 0); // with valid arguments, epoll_wait fails only with EINTR
    }

    private void control(int operation, int fd, int events) {
        controlEvent.set(ValueLayout.JAVA_INT_UNALIGNED, EVENTS, events);
        controlEvent.set(ValueLayout.JAVA_INT_UNALIGNED, DATA, fd);
        int result = (int) LibcCalls.withErrno(CONTROL, callState, epollFd, operation, fd, controlEvent.address(), 0);
        if (result != 0) {
            throw Errno.failure("epoll_ctl", Downcalls.errno(callState));
        }
    }

    @Override
    public void close() {
        FileDescriptors.close(epollFd);
    }
}
