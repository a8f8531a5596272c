package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.inotify_event;
import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Resource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.function.IntConsumer;

/**
 * An inotify(7) instance whose watches each report the next change to one regular file, and then end. So a file that is
 * written constantly costs one event, not one for each write. The JDK's {@code WatchService} cannot do that, and
 * watches only folders. One thread at a time may use it.
 */
public final class Inotify implements Resource {
    private static final NativeFunction INIT =
            NativeFunction.of("inotify_init1", libc_h.inotify_init1$address(), libc_h.inotify_init1$descriptor());
    private static final NativeFunction ADD_WATCH = NativeFunction.of(
            "inotify_add_watch", libc_h.inotify_add_watch$address(), libc_h.inotify_add_watch$descriptor());
    private static final NativeFunction RM_WATCH = NativeFunction.of(
            "inotify_rm_watch", libc_h.inotify_rm_watch$address(), libc_h.inotify_rm_watch$descriptor());

    /** The event of a watched file carries no name, so all events have this size. */
    private static final long EVENT_BYTES = inotify_event.sizeof();

    private static final int EVENTS_PER_READ = 256;

    private final MemorySegment events = inotify_event.allocateArray(EVENTS_PER_READ, Arena.ofAuto());
    private final int fd = (int) INIT.checked(libc_h.IN_NONBLOCK() | libc_h.IN_CLOEXEC());
    private boolean closed;

    /**
     * Watches a regular file for a write, a truncation or the removal of a name, and returns the watch's id. Throws if
     * the kernel refuses, as at the limit {@code fs.inotify.max_user_watches}.
     */
    public int watchOnce(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            return (int) ADD_WATCH.checked(
                    fd,
                    arena.allocateFrom(file.toString()).address(),
                    libc_h.IN_MODIFY() | libc_h.IN_ATTRIB() | libc_h.IN_ONESHOT());
        }
    }

    /** Ends a watch, unless it has ended already. */
    public void cancel(int watch) {
        NativeFunction.Result _ = RM_WATCH.call(fd, watch);
    }

    /**
     * Passes the id of each watch that has ended to {@code ended}, possibly twice. It does not block. Returns false if
     * the kernel has dropped events, so that any watch may have ended.
     */
    public boolean poll(IntConsumer ended) {
        boolean complete = true;
        for (long bytes = read(); bytes > 0; bytes = read()) {
            for (long index = 0; index < bytes / EVENT_BYTES; index++) {
                MemorySegment event = inotify_event.asSlice(events, index);
                if ((inotify_event.mask(event) & libc_h.IN_Q_OVERFLOW()) != 0) {
                    complete = false;
                } else {
                    ended.accept(inotify_event.wd(event));
                }
            }
        }
        return complete;
    }

    private long read() {
        return FileDescriptors.read(fd, events.address(), events.byteSize());
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            FileDescriptors.close(fd);
        }
    }
}
