package io.blockwire.tools.copy;

import io.blockwire.fabric.Resource;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/**
 * The source or destination of a copy: a local file or block device, or a volume. Implementations allow several threads
 * to use different ranges at once. Positions and lengths are in bytes.
 */
interface Disk extends Resource {
    /** Returns a key that is equal for two names of the same file, device or volume. */
    String identity();

    long size();

    /**
     * Returns the first offset at or after {@code position} that is not in a hole, or the disk's size if only holes
     * follow.
     */
    long nextData(long position);

    void read(long position, MemorySegment into) throws IOException;

    void write(long position, MemorySegment from) throws IOException;

    /** Makes a range read as zeroes, if possible without transferring data. */
    void zero(long position, long length) throws IOException;

    void flush() throws IOException;
}
