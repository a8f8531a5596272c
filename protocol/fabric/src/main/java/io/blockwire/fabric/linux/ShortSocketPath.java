package io.blockwire.fabric.linux;

import static java.util.Objects.requireNonNull;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Resource;
import java.nio.file.Path;

/**
 * A short alias, through /proc/self/fd, for a file in a folder whose path may be long. It is needed because the path of
 * a Unix domain socket is limited to 107 bytes. Immutable; the folder stays open until {@link #close}.
 */
public final class ShortSocketPath implements Resource {
    private final int fd;
    private final Path path;

    public ShortSocketPath(Path file) {
        fd = FileDescriptors.open(requireNonNull(file.getParent()), libc_h.O_PATH(), 0);
        path = Path.of("/proc/self/fd/" + fd).resolve(file.getFileName());
    }

    /** Returns the alias, which is valid only in this process and only until {@link #close}. */
    public Path path() {
        return path;
    }

    @Override
    public void close() {
        FileDescriptors.close(fd);
    }
}
