package io.blockwire.fabric.net;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * A CRC32C calculator for native memory, used for NVMe/TCP and iSCSI digests and for the MPA CRC. Not thread-safe.
 *
 * <p>The JDK uses the CPU's CRC instruction on native memory only through a ByteBuffer. To avoid allocating a
 * ByteBuffer for each call, this class caches one for each GiB of the address space that it has read.
 */
public final class Checksum {
    private static final long WINDOW = 1L << 30;

    private final CRC32C crc = new CRC32C();
    private long[] starts = {};
    private ByteBuffer[] views = {};

    public int of(long address, int length) {
        crc.reset();
        update(address, length);
        return (int) crc.getValue();
    }

    /** Continues the previous call's CRC over {@code length} more bytes, and returns the CRC of all the bytes. */
    public int followedBy(long address, int length) {
        update(address, length);
        return (int) crc.getValue();
    }

    /** Returns the CRC of {@code length} bytes of a chain of buffer segments, starting {@code offset} bytes in. */
    public int of(Segment chain, int offset, int length) {
        crc.reset();
        int skip = offset;
        int left = length;
        for (Segment link = chain; link != null && left > 0; link = link.next()) {
            int count = Math.min(link.length() - skip, left);
            if (count > 0) {
                update(link.address() + skip, count);
                left -= count;
            }
            skip = Math.max(0, skip - link.length());
        }
        return (int) crc.getValue();
    }

    private void update(long address, int length) {
        for (long from = address; from < address + length; from = (from & -WINDOW) + WINDOW) {
            long start = from & -WINDOW;
            crc.update(view(start).clear().position((int) (from - start)).limit((int)
                    Math.min(WINDOW, address + length - start)));
        }
    }

    private ByteBuffer view(long start) {
        for (int i = 0; i < starts.length; i++) {
            if (starts[i] == start) {
                return views[i];
            }
        }
        starts = Arrays.copyOf(starts, starts.length + 1);
        views = Arrays.copyOf(views, starts.length);
        starts[starts.length - 1] = start;
        views[starts.length - 1] = Memory.view(start, WINDOW).asByteBuffer();
        return views[starts.length - 1];
    }
}
