package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.Sge;

/**
 * Scatter and gather copies between a list of SGEs and one contiguous buffer. The caller must already have checked the
 * lkeys and the lengths. Stateless.
 */
final class SgeList {
    private SgeList() {}

    static long length(long sges, int count) {
        long total = 0;
        for (int i = 0; i < count; i++) {
            total += Integer.toUnsignedLong(Sge.length(sges + i * Sge.SIZE));
        }
        return total;
    }

    /** Copies {@code length} bytes out of the buffers of an SGE list, starting {@code offset} bytes in. */
    static void gather(long sges, long offset, long to, long length) {
        copy(sges, offset, to, length, false);
    }

    /** Copies {@code length} bytes into the buffers of an SGE list, starting {@code offset} bytes in. */
    static void scatter(long from, long length, long sges, long offset) {
        copy(sges, offset, from, length, true);
    }

    private static void copy(long sges, long offset, long buffer, long length, boolean intoList) {
        long skip = offset;
        long done = 0;
        for (long sge = sges; done < length; sge += Sge.SIZE) {
            long count = Math.min(Sge.length(sge) - skip, length - done);
            if (count > 0) {
                long piece = Sge.address(sge) + skip;
                Memory.copy(intoList ? buffer + done : piece, intoList ? piece : buffer + done, count);
                done += count;
            }
            skip = Math.max(0, skip - Sge.length(sge));
        }
    }
}
