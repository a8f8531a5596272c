package io.blockwire.fabric.disk;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.bindings.libc.statx;
import io.blockwire.fabric.linux.LibcCalls;
import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Checks an open file's size, for a poller thread, which must not block. The check allocates nothing. It uses the
 * kernel's cached size, and so never waits for a disk or a file server. One thread owns each instance.
 */
public final class FileSizeProbe {
    private static final MemorySegment STATX = libc_h.statx$address();
    private static final int FLAGS = libc_h.AT_EMPTY_PATH() | libc_h.AT_STATX_DONT_SYNC();
    private static final int STATX_MASK = libc_h.STATX_SIZE();
    private static final long LENGTH = statx.stx_size$offset();

    private final MemorySegment emptyPath = Arena.ofAuto().allocateFrom("");
    private final MemorySegment result = statx.allocate(Arena.ofAuto());

    /** Returns whether the file is shorter than {@code length} bytes. Returns false if the statx call fails. */
    public boolean isShorter(DiskFile file, long length) {
        return (int) LibcCalls.plain(STATX, file.fd(), emptyPath.address(), FLAGS, STATX_MASK, result.address()) == 0
                && Memory.getLong(result.address() + LENGTH) < length;
    }
}
