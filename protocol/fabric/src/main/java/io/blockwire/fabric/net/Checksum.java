package io.blockwire.fabric.net;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * CRC32C over native memory, for one thread. The JDK computes it with the CPU's own instruction, but only over a
 * ByteBuffer, so this keeps a view of each GiB of the address space that it has met.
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

    /** Of what the last call covered, and then these bytes. */
    public int followedBy(long address, int length) {
        update(address, length);
        return (int) crc.getValue();
    }

    /** Of the first {@code length} bytes of a chain that lie past {@code offset}. */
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
