package io.blockwire.target.copy;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * A range in which new data differs from old data. Immutable.
 *
 * @param zeroes whether the new data is all zeroes
 */
public record ChangedExtent(Extent extent, boolean zeroes) {
    static final MemorySegment ZEROES = StructFields.zeroed(ImageIo.CHUNK_BYTES).asReadOnly();

    /** Returns the runs of pages that are not all zeroes, in data of at most {@link ImageIo#CHUNK_BYTES}. */
    public static List<Extent> nonZeroPages(MemorySegment data) {
        List<ChangedExtent> changes = new ArrayList<>();
        compare(ZEROES, data, 0, Memory.PAGE, changes);
        return changes.stream().map(ChangedExtent::extent).toList();
    }

    /**
     * Compares two chunks that begin at {@code offset}, in units of {@code unit} bytes, and adds the units that differ
     * to {@code changes}. Adjacent units of the same kind become one extent.
     */
    static void compare(MemorySegment old, MemorySegment next, long offset, int unit, List<ChangedExtent> changes) {
        for (long at = 0; at < next.byteSize(); at += unit) {
            long end = Math.min(at + unit, next.byteSize());
            if (MemorySegment.mismatch(old, at, end, next, at, end) >= 0) {
                boolean zeroes = MemorySegment.mismatch(ZEROES, at, end, next, at, end) < 0;
                boolean continues = !changes.isEmpty()
                        && changes.getLast().zeroes == zeroes
                        && changes.getLast().extent.end() == offset + at;
                long start = continues ? changes.removeLast().extent.offset() : offset + at;
                changes.add(new ChangedExtent(Extent.between(start, offset + end), zeroes));
            }
        }
    }
}
